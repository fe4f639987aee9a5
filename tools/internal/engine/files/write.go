package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces path atomically with a file of mode 0600.
func Write(path string, data []byte) error {
	return publish(path, data, os.Rename)
}

// Create is Write for a file that must never be replaced, such as a key.
// Of two concurrent callers one wins, and the other gets fs.ErrExist.
func Create(path string, data []byte) error {
	return publish(path, data, os.Link)
}

// Remove deletes a file that may already be gone.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func publish(path string, data []byte, place func(from, to string) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	_, err = temp.Write(data)
	err = errors.Join(err, temp.Sync(), temp.Close())
	if err == nil {
		err = place(temp.Name(), path)
	}
	err = errors.Join(err, Remove(temp.Name()))
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
