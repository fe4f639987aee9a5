package azurecloud

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"
)

func (s Service) logged() bool { return s == ARM || s == Blob || s == AWS }

// requestLog is requests.jsonl. A nil requestLog records nothing.
type requestLog struct {
	mu     sync.Mutex
	file   *os.File
	failed error
}

func openRequestLog(path string) (*requestLog, error) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the request log: %w", err)
	}
	return &requestLog{file: file}, nil
}

func (l *requestLog) record(arrived time.Time, request *http.Request, status int) {
	if l == nil {
		return
	}
	line := toJSON(struct {
		Time   time.Time `json:"time"`
		Method string    `json:"method"`
		Path   string    `json:"path"`
		Status int       `json:"status"`
	}{arrived.UTC(), request.Method, request.URL.Path, status})
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, err := l.file.Write(append(line, '\n')); err != nil && l.failed == nil {
		l.failed = fmt.Errorf("write the request log: %w", err)
		slog.Error("cannot write the request log", "error", err)
	}
}

func (l *requestLog) close() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := errors.Join(l.failed, l.file.Close()); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}
