package process

import (
	"net/http"
	"net/http/httptest"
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
