package process

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// countingServer is a server of the test's own, with the number of connections that it has had.
func countingServer(t *testing.T) (*httptest.Server, *atomic.Int32) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "served as "+r.Host)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, &connections
}

func TestAFenceJoinsItsRoutesAndDialsNothingElse(t *testing.T) {
	routed, routedConnections := countingServer(t)
	other, otherConnections := countingServer(t)
	fence, err := NewRoutingFence(map[string]string{"localhost": routed.Listener.Addr().String()})
	require.NoError(t, err)
	defer fence.Close()
	transport := routed.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.ServerName = "127.0.0.1"
	transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(fence.URL) }
	get := func(address string) string {
		response, err := routed.Client().Get(address)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(body)
	}

	require.Equal(t, "served as localhost", get("https://localhost/"))
	require.Empty(t, fence.Refused())

	address := other.Listener.Addr().String()
	_, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	require.Contains(t, get("https://"+address), "Forbidden")
	require.Contains(t, get("http://"+address), "only the sandbox may be reached")
	require.Contains(t, get("https://localhost:"+port), "Forbidden", "a route is for one port")
	require.Equal(t, []string{address, address, "localhost:" + port}, fence.Refused())
	require.Zero(t, otherConnections.Load())
	require.EqualValues(t, 1, routedConnections.Load())
}

// No fence is started for these, so nothing is dialled.
func TestARouteMustLeadToLoopback(t *testing.T) {
	for _, address := range []string{"", "127.0.0.1", "localhost:443", "0.0.0.0:443"} {
		_, err := NewRoutingFence(map[string]string{"localhost": address})
		require.ErrorContains(t, err, "must lead to a port on a loopback address", address)
	}
}
