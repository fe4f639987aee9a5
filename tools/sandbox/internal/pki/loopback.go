package pki

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
)

// LoopbackHost refuses any host but loopback. It decides by the host as written, so that not even
// a name lookup leaves the machine.
func LoopbackHost(host string) (string, error) {
	if host == "localhost" {
		return "127.0.0.1", nil
	}
	if !net.ParseIP(host).IsLoopback() {
		return "", fmt.Errorf("the sandbox connects to loopback addresses only, not to %s", host)
	}
	return host, nil
}

// Transport trusts this authority alone and reaches loopback only, wherever a redirect leads.
func (ca *CA) Transport() *http.Transport {
	return &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: ca.Pool(), MinVersion: tls.VersionTLS12},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			host, port, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			if host, err = LoopbackHost(host); err != nil {
				return nil, err
			}
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(host, port))
		},
	}
}
