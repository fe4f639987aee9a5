package planfile

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
)

// namesContent reports a setting of which a plan keeps a digest: its path differs between machines,
// and its content may be secret.
func namesContent(s *settings.Setting) bool { return s.Path || isPatch(s) }

func isPatch(s *settings.Setting) bool {
	return s.In(settings.ClusterPatch, settings.NodePoolPatch, settings.ImportedPools)
}

// contentOf is what the setting's patch, file or folder says. It is nil if there is none.
func contentOf(v *settings.Values, s *settings.Setting) ([]byte, error) {
	path := v.Text(s)
	if path == "" || v.Fault(s) != nil {
		return nil, nil //nolint:nilerr // The checks report a faulty setting.
	}
	var content []byte
	var err error
	if isPatch(s) {
		var text string
		text, err = v.TextOrFile(s)
		content = meaningOf(text)
	} else {
		content, err = readPath(s.Name, path)
	}
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return content, err
	case v.IsSet(s):
		return []byte("no file"), nil // It may be the word none. If the task needs the file, its checks say so.
	}
	return nil, nil
}

// readPath reads a file, or all the files in a folder such as a chart's.
func readPath(setting, path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", setting, err)
	case info.Mode().IsRegular():
		return readFile(setting, path, info.Size())
	case !info.IsDir():
		return nil, fault.New("%s: %s is not a file that can be read twice, so a plan cannot vouch for it", setting, path).
			Fix("Save its content in a file, and name that.")
	}
	var all []byte
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", setting, err)
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		}
		file := filepath.Join(path, name)
		info, err := os.Stat(file)
		// A plan that is saved in the folder is no part of what it vouches for.
		if err != nil || !info.Mode().IsRegular() || entry.Name() == ".git" || Holds(file) {
			return nil //nolint:nilerr // A broken link has no content.
		}
		content, err := readFile(setting, file, info.Size())
		all = fmt.Appendf(all, "%q %x\n", name, sha256.Sum256(content))
		return err
	})
	return all, err
}

// readFile gives the meaning of a text file, and the hash of any other.
func readFile(setting, path string, size int64) ([]byte, error) {
	if size <= files.MaxSize {
		if text, err := files.ReadText(setting, path); !errors.Is(err, files.ErrNotText) {
			return meaningOf(text), err
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hash.Sum(nil), errors.Join(err, f.Close())
}

// meaningOf leaves out the comments and the layout of YAML or JSON objects. Other text counts as it stands.
func meaningOf(text string) []byte {
	plain := []byte("text " + strings.TrimSpace(text))
	var documents []map[string]any
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document map[string]any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return plain
		}
		documents = append(documents, document)
	}
	meaning, err := json.Marshal(documents)
	if err != nil {
		return plain
	}
	return meaning
}
