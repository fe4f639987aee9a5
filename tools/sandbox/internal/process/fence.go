package process

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
)

// Fence is a proxy on loopback that refuses every request, and notes where each was going.
type Fence struct {
	*httptest.Server

	mu    sync.Mutex
	hosts []string
}

// NewFence listens until Close.
func NewFence() *Fence {
	f := &Fence{}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.hosts = append(f.hosts, r.Host)
		http.Error(w, "only the sandbox may be reached", http.StatusForbidden)
	}))
	return f
}

// Environ sends a program's requests to the fence, except those for loopback.
func (f *Fence) Environ() []string {
	return []string{"HTTPS_PROXY=" + f.URL, "HTTP_PROXY=" + f.URL, "NO_PROXY=127.0.0.1"}
}

// Refused lists the hosts that were asked for.
func (f *Fence) Refused() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.hosts)
}

// Output runs cmd to its end, as Start does. A failure holds the end of what it said.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	p, err := Start(cmd)
	if err == nil {
		err = p.Wait()
	}
	if err != nil {
		const shown = 3000
		err = fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, stderr.Bytes()[max(0, stderr.Len()-shown):])
	}
	return stdout.String(), err
}
