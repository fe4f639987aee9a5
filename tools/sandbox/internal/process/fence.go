package process

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"sync"
)

// Fence is a proxy on loopback that never dials out. It refuses every request but those for its routes,
// and notes where each refused one was going.
type Fence struct {
	*httptest.Server

	routes map[string]netip.AddrPort

	mu    sync.Mutex
	hosts []string
}

// NewFence has no routes, and listens until Close.
func NewFence() *Fence { return startFence(nil) }

// NewRoutingFence joins the HTTPS connections for each host name in routes to a server on loopback,
// which must have a certificate for that name.
func NewRoutingFence(routes map[string]string) (*Fence, error) {
	checked := map[string]netip.AddrPort{}
	for host, address := range routes {
		server, err := netip.ParseAddrPort(address)
		if err != nil || !server.Addr().IsLoopback() {
			return nil, fmt.Errorf("the route for %s must lead to a port on a loopback address, and leads to %q", host, address)
		}
		checked[net.JoinHostPort(host, "443")] = server
	}
	return startFence(checked), nil
}

func startFence(routes map[string]netip.AddrPort) *Fence {
	f := &Fence{routes: routes}
	f.Server = httptest.NewServer(http.HandlerFunc(f.serve))
	return f
}

func (f *Fence) serve(w http.ResponseWriter, r *http.Request) {
	if server, routed := f.routes[r.Host]; routed && r.Method == http.MethodConnect {
		Tunnel(w, r, server.String())
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hosts = append(f.hosts, r.Host)
	http.Error(w, "only the sandbox may be reached", http.StatusForbidden)
}

// Tunnel answers a proxy's CONNECT request by joining the client to a server.
func Tunnel(w http.ResponseWriter, r *http.Request, server string) {
	inner, err := new(net.Dialer).DialContext(r.Context(), "tcp", server)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer inner.Close()
	// A client waits for the reply before it sends more, so the server's buffer holds nothing.
	outer, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer outer.Close()
	if _, err := io.WriteString(outer, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		slog.Debug("the client left before its tunnel was open", "error", err)
		return
	}
	Join(outer, inner)
}

// Environ sends a program's requests to the fence, except those for loopback.
func (f *Fence) Environ() []string {
	return []string{"HTTPS_PROXY=" + f.URL, "HTTP_PROXY=" + f.URL, "NO_PROXY=127.0.0.1"}
}

// Refused lists the hosts that were asked for in vain.
func (f *Fence) Refused() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.hosts)
}
