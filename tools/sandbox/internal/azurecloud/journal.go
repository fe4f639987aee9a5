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

func (s Service) journaled() bool { return s == ARM || s == Blob || s == AWS }

// journal is requests.jsonl. A nil journal records nothing.
type journal struct {
	mu     sync.Mutex
	file   *os.File
	failed error
}

func openJournal(path string) (*journal, error) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the request log: %w", err)
	}
	return &journal{file: file}, nil
}

func (j *journal) record(arrived time.Time, request *http.Request, status int) {
	if j == nil {
		return
	}
	line := toJSON(struct {
		Time   time.Time `json:"time"`
		Method string    `json:"method"`
		Path   string    `json:"path"`
		Status int       `json:"status"`
	}{arrived.UTC(), request.Method, request.URL.Path, status})
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, err := j.file.Write(append(line, '\n')); err != nil && j.failed == nil {
		j.failed = fmt.Errorf("write the request log: %w", err)
		slog.Error("cannot write the request log", "error", err)
	}
}

func (j *journal) close() error {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := errors.Join(j.failed, j.file.Close()); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}
