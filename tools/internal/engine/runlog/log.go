// Package runlog keeps a record of each run that sends a request, as JSON Lines.
// It holds no body and no secret, and a log that cannot be written stops nothing.
package runlog

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/version"
)

// Run is what a log says first.
type Run struct {
	Task string
	// File is LOG_FILE. Without one, the log goes to the user's cache folder.
	File     string
	Settings []Setting
}

// Setting is a value that is safe to show, and where it was given.
type Setting struct {
	Name, Value, Origin string
	// Cluster is set where a fleet's cluster has a value of its own.
	Cluster string
}

// Log is safe for concurrent use. It touches no file until the first request.
type Log struct {
	cacheDir func() (string, error)
	id       string
	started  time.Time

	mu      sync.Mutex
	run     Run
	file    *logFile
	handler slog.Handler
	// opened is also true when that failed, so that it is tried once.
	opened, ended bool
	writeErr      error
	pruneErr      error
}

// New prepares a log. cacheDir finds the user's cache folder; with nil, only LOG_FILE is written.
func New(cacheDir func() (string, error)) *Log {
	id := make([]byte, 4)
	_, _ = rand.Read(id) // It never fails.
	return &Log{cacheDir: cacheDir, id: hex.EncodeToString(id), started: time.Now()}
}

// Begin describes the run, before its first request.
func (l *Log) Begin(run Run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.run = run
}

// End records the exit code and closes the log. It returns the log's path, which
// is empty if none was written, and a warning for whatever went wrong with it.
func (l *Log) End(exitCode int) (path string, warning error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil && !l.ended {
		l.write(slog.LevelInfo, "end", slog.Int("exitCode", exitCode), seconds(time.Since(l.started)))
		l.writeErr = errors.Join(l.writeErr, l.file.close())
	}
	l.ended = true
	if l.writeErr != nil {
		return "", fault.Warn("the log of this run could not be written: %w", l.writeErr).
			Fix("Set LOG_FILE to a file that you can write, or to %s for no log.", os.DevNull)
	}
	if l.pruneErr != nil {
		warning = fault.Warn("old logs could not be pruned: %w", l.pruneErr).Fix("Delete them yourself.")
	}
	if l.file != nil && l.file.Name() != os.DevNull {
		path = l.file.Name()
	}
	return path, warning
}

// record writes a line, and before the first one the run's description.
func (l *Log) record(level slog.Level, message string, attrs ...slog.Attr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return
	}
	if !l.opened {
		l.opened = true
		l.open()
	}
	l.write(level, message, attrs...)
}

func (l *Log) open() {
	switch {
	case l.run.File != "":
		l.file, l.writeErr = appendTo(l.run.File)
	case l.cacheDir != nil:
		l.openInCache()
	}
	if l.file == nil {
		return
	}
	// Runs that share a LOG_FILE are told apart by their ID.
	l.handler = slog.NewJSONHandler(l.file, &slog.HandlerOptions{ReplaceAttr: withoutSecrets}).
		WithAttrs([]slog.Attr{slog.String("run", l.id)})
	build := version.Current()
	l.write(slog.LevelInfo, "start", slog.String("task", l.run.Task),
		slog.String("version", build.Version), slog.String("platform", build.Platform), slog.String("go", build.Go))
	for _, s := range l.run.Settings {
		l.write(slog.LevelInfo, "setting", slog.String("name", s.Name), slog.String("value", s.Value),
			slog.String("origin", s.Origin), optional("cluster", s.Cluster))
	}
}

func (l *Log) openInCache() {
	dir, err := l.folder()
	if err == nil {
		l.file, err = createIn(dir, fileName(l.started, l.run.Task, l.id))
	}
	l.writeErr = err
	if err == nil {
		l.pruneErr = prune(dir)
	}
}

// write gives up after the first failure. The caller holds the lock.
func (l *Log) write(level slog.Level, message string, attrs ...slog.Attr) {
	if l.handler == nil || l.writeErr != nil {
		return
	}
	line := slog.NewRecord(time.Now().UTC(), level, message, 0)
	line.AddAttrs(attrs...)
	l.writeErr = l.handler.Handle(context.Background(), line)
}

// optional is left out of its line when it is empty.
func optional(key, text string) slog.Attr {
	if text == "" {
		return slog.Attr{}
	}
	return slog.String(key, text)
}

func seconds(d time.Duration) slog.Attr {
	return slog.Float64("seconds", float64(d.Microseconds())/1e6)
}
