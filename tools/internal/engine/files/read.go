// Package files reads the text files that people write, and writes private ones safely.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hcpkit/tools/internal/engine/fault"
)

// MaxSize bounds what is read: no settings file or credential comes near it.
const MaxSize = 1 << 20

// ErrNotText lets the reader of a key or certificate say how to convert its binary form.
var ErrNotText = errors.New("is not text in UTF-8, or in UTF-16 with a byte order mark")

// ReadText returns a file as UTF-8 with LF line ends, whatever editor saved it.
// Errors name the setting that chose the file, and wrap fs.ErrNotExist where that is the cause.
func ReadText(setting, path string) (string, error) { return ReadLongText(setting, path, MaxSize) }

// ReadLongText is ReadText with another limit, in bytes.
func ReadLongText(setting, path string, limit int) (string, error) {
	raw, err := readLimited(path, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.New("%s: %s: %w", setting, path, fs.ErrNotExist).
			Fix("Put the file there, or set %s to its path.", setting)
	}
	if err != nil {
		return "", fault.New("%s: %w", setting, err).Fix("Set %s to the path of a file that you can read.", setting)
	}
	if len(raw) > limit {
		return "", fault.New("%s: %s is larger than %d MB, so it cannot be the right file", setting, path, limit>>20).
			Fix("Check the path in %s.", setting)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	if err != nil || strings.ContainsRune(text, 0) {
		return "", fault.New("%s: %s %w", setting, path, ErrNotText).Fix("Save it as UTF-8.")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

func readLimited(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	raw, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if err != nil {
		err = fmt.Errorf("reading %s: %w", path, err)
	}
	return raw, errors.Join(err, f.Close())
}

// Exists reports whether anything lies at path. A path that cannot be examined
// counts as present, so that the read that follows reports why.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Display shortens a path below the current folder, for messages.
func Display(path string) string {
	if dir, err := os.Getwd(); err == nil {
		return strings.TrimPrefix(path, dir+string(os.PathSeparator))
	}
	return path
}
