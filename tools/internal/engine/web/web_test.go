package web

import (
	"context"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// gateway joins clients to a server in memory. It can forget a connection without telling either end.
type gateway struct {
	accepted chan net.Conn
	closing  sync.Once
	// dialled counts the connections, of which the first forgotten carry nothing more.
	dialled, forgotten atomic.Int64
}

func (g *gateway) Addr() net.Addr { return &net.TCPAddr{} }

func (g *gateway) Close() error {
	g.closing.Do(func() { close(g.accepted) })
	return nil
}

func (g *gateway) Accept() (net.Conn, error) {
	if conn, open := <-g.accepted; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (g *gateway) dial(context.Context, string, string) (net.Conn, error) {
	number := g.dialled.Add(1)
	client, front := net.Pipe()
	back, server := net.Pipe()
	relay := func(to, from net.Conn) {
		defer to.Close()
		for buffer := make([]byte, 1<<16); ; {
			n, err := from.Read(buffer)
			if err == nil && number > g.forgotten.Load() {
				_, err = to.Write(buffer[:n])
			}
			if err != nil {
				return
			}
		}
	}
	go relay(back, front)
	go relay(front, back)
	g.accepted <- server
	return client, nil
}

// The clock here is synctest's, so the wait costs nothing.
func TestASilentlyDroppedConnectionIsNotUsedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gateway{accepted: make(chan net.Conn)}
		server := &httptest.Server{Listener: g, EnableHTTP2: true, Config: &http.Server{Handler: http.NotFoundHandler()}}
		server.StartTLS()
		defer server.Close()
		transport, err := Transport("")
		require.NoError(t, err)
		defer transport.CloseIdleConnections()
		transport.Proxy, transport.DialContext, transport.TLSClientConfig.RootCAs = nil, g.dial, x509.NewCertPool()
		transport.TLSClientConfig.RootCAs.AddCert(server.Certificate())
		get := func() {
			resp, err := (&http.Client{Transport: transport}).Get("https://127.0.0.1/")
			require.NoError(t, err)
			defer resp.Body.Close()
			_, err = io.Copy(io.Discard, resp.Body)
			require.NoError(t, err)
			require.Equal(t, 2, resp.ProtoMajor)
		}

		get()
		time.Sleep(30 * time.Second)
		get()
		require.EqualValues(t, 1, g.dialled.Load(), "a connection that answers is kept")
		g.forgotten.Store(1)
		time.Sleep(30 * time.Second)
		get()
		require.EqualValues(t, 2, g.dialled.Load())
	})
}
