package runlog

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"

	"hcpkit/tools/internal/engine/files"
)

// lockSuffix names the file that a run holds for as long as it writes its log, so that no
// other run prunes that. The log itself cannot be the lock, since Windows would refuse writes to it.
const lockSuffix = ".lock"

type logFile struct {
	*os.File
	// lock is nil for a LOG_FILE, which is never pruned.
	lock *flock.Flock
}

// appendTo lets runs share a file, since each line is one write at its end.
func appendTo(path string) (*logFile, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Without O_NONBLOCK, a named pipe that nobody reads would hold up the run.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, err
	}
	return &logFile{File: file}, nil
}

func createIn(dir, name string) (*logFile, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, name)
	lock := flock.New(path + lockSuffix)
	// Where a file system has no locks, the lock file alone keeps other runs away: see removeUnused.
	_, _ = lock.TryLock()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, errors.Join(err, release(lock))
	}
	return &logFile{file, lock}, nil
}

func (f *logFile) close() error {
	if f.lock == nil {
		return f.Close()
	}
	return errors.Join(f.Close(), release(f.lock))
}

func release(lock *flock.Flock) error { return errors.Join(lock.Close(), files.Remove(lock.Path())) }
