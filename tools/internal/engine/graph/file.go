package graph

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"

	"hcpkit/tools/internal/engine/files"
)

// DerivedFile is a step that keeps a local file equal to content, which returns
// nil while the needs do not exist yet. The file goes when they do.
func DerivedFile(name, path string, needs []string, content func(context.Context) ([]byte, error)) *Step {
	var want []byte
	return &Step{
		Name: name, Title: "file " + files.Display(path), Kind: File, Needs: needs,
		Look: func(ctx context.Context) (state State, err error) {
			if want, err = content(ctx); err != nil {
				return State{}, err
			}
			have, err := os.ReadFile(path)
			if errors.Is(err, fs.ErrNotExist) {
				return State{}, nil
			}
			return State{Exists: true, Unfinished: want == nil || !bytes.Equal(want, have)}, err
		},
		Apply: func(context.Context, State) error {
			if want == nil {
				return errors.New("its content is not available yet")
			}
			return files.Write(path, want)
		},
		Remove: func(context.Context) error { return files.Remove(path) },
	}
}
