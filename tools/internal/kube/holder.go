package kube

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/rand"

	"hcpkit/tools/internal/engine/files"
)

// holder is a run as a Lease names it. It keeps a file locked while it lives, so
// that the next run on the same machine knows of its death without waiting.
type holder struct {
	id   string
	file *flock.Flock
}

func holderPath(id string) string {
	return filepath.Join(os.TempDir(), "hcpkit-run-"+filepath.Base(id))
}

func newHolder() (holder, error) {
	id := rand.String(12)
	h := holder{id, flock.New(holderPath(id))}
	return h, h.file.Lock()
}

func (h holder) retire() error { return errors.Join(files.Remove(h.file.Path()), h.file.Close()) }

// diedHere is false whenever it cannot tell, as for a run on another machine.
// It leaves the file, since the dead run may hold further Leases.
func diedHere(id string) bool {
	file := flock.New(holderPath(id), flock.SetFlag(os.O_RDONLY))
	defer file.Close()
	free, _ := file.TryRLock()
	return free
}
