package runlog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"hcpkit/tools/internal/engine/files"
)

// A log is pruned once it is beyond either limit.
const (
	mostLogs = 100
	longest  = 30 * 24 * time.Hour
)

var (
	// ownName matches what fileName gives. Nothing else in the folder is ever read or removed.
	ownName     = regexp.MustCompile(`^\d{8}T\d{6}Z-[a-z0-9-]*-[0-9a-f]{8}\.jsonl$`)
	unfitInName = regexp.MustCompile(`[^a-z0-9]+`)
)

func fileName(started time.Time, task, id string) string {
	task = unfitInName.ReplaceAllString(strings.ToLower(task), "-")
	return fmt.Sprintf("%s-%s-%s.jsonl", started.UTC().Format("20060102T150405Z"), task, id)
}

func (l *Log) folder() (string, error) {
	cache, err := l.cacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache folder: %w", err)
	}
	return filepath.Join(cache, "hcpkit", "logs"), nil
}

// logsIn lists our logs, the last one written first.
func logsIn(dir string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var logs []fs.FileInfo
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !ownName.MatchString(entry.Name()) {
			continue
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue // Another run has just pruned it.
		} else if err != nil {
			return nil, err
		}
		logs = append(logs, info)
	}
	slices.SortFunc(logs, func(a, b fs.FileInfo) int {
		return cmp.Or(b.ModTime().Compare(a.ModTime()), strings.Compare(b.Name(), a.Name()))
	})
	return logs, nil
}

// prune goes on after a failure, and returns the first.
func prune(dir string) error {
	logs, err := logsIn(dir)
	for i, log := range logs {
		if i >= mostLogs || time.Since(log.ModTime()) > longest {
			err = cmp.Or(err, removeUnused(filepath.Join(dir, log.Name())))
		}
	}
	return err
}

// removeUnused leaves the log of a run that still goes on. A killed run's lock file is there, but free.
func removeUnused(path string) error {
	if !files.Exists(path + lockSuffix) {
		return files.Remove(path)
	}
	lock := flock.New(path + lockSuffix)
	if free, err := lock.TryLock(); !free {
		return err
	}
	return errors.Join(files.Remove(path), release(lock))
}
