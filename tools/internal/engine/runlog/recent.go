package runlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

var runID = regexp.MustCompile(`^[0-9a-f]{8}$`)

// Excerpt is the end of a log.
type Excerpt struct{ Name, Text string }

// Recent reads up to count logs from where this run's goes, and up to size bytes from the
// end of each. With an error it still returns those that it could read.
func (l *Log) Recent(count int, size int64) (excerpts []Excerpt, err error) {
	paths, err := l.recentPaths(count)
	for _, path := range paths {
		text, readErr := ownLines(path, size)
		if text != "" {
			excerpts = append(excerpts, Excerpt{filepath.Base(path), text})
		}
		if !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		}
	}
	return excerpts, err
}

func (l *Log) recentPaths(count int) (paths []string, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.run.File != "" {
		return []string{l.run.File}, nil
	}
	if l.cacheDir == nil {
		return nil, nil
	}
	dir, err := l.folder()
	if err != nil {
		return nil, err
	}
	logs, err := logsIn(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, log := range logs[:min(count, len(logs))] {
		paths = append(paths, filepath.Join(dir, log.Name()))
	}
	return paths, err
}

// ownLines leaves out a line that is cut off, and whatever another program wrote to a shared LOG_FILE.
func ownLines(path string, size int64) (string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-size), size))
	var own bytes.Buffer
	for line := range bytes.Lines(content) {
		var fields struct{ Run, Msg string }
		if json.Unmarshal(line, &fields) == nil && runID.MatchString(fields.Run) && fields.Msg != "" {
			own.Write(line)
		}
	}
	return own.String(), err
}
