package graph

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"

	"hcpkit/tools/internal/engine/files"
)

// DerivedFile describes a step that keeps a local file equal to content, which returns
// nil while the needs do not exist yet. The file goes when they do.
// If they exist before the run, writing the file only recovers it.
func DerivedFile(id, path string, content func(context.Context) ([]byte, error), needs ...Node) Spec[[]byte] {
	return Spec[[]byte]{
		ID: id, Title: "file " + files.Display(path), Kind: File, Needs: needs,
		Look: func(ctx context.Context) ([]byte, State, error) {
			want, err := content(ctx)
			if err != nil {
				return nil, State{}, err
			}
			have, err := os.ReadFile(path)
			if errors.Is(err, fs.ErrNotExist) {
				return want, State{Recovers: want != nil}, nil
			}
			stale := !bytes.Equal(want, have)
			return want, State{Exists: true, Unfinished: want == nil || stale, Recovers: want != nil && stale}, err
		},
		Apply: func(_ context.Context, want Seen[[]byte]) ([]byte, error) {
			if want.Value == nil {
				return nil, errors.New("its content is not available yet")
			}
			return want.Value, files.Write(path, want.Value)
		},
		Remove: func(context.Context, Seen[[]byte]) error { return files.Remove(path) },
	}
}
