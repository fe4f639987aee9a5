package pki

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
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

// ClientTrusting trusts the authorities of a PEM bundle, and no others.
func ClientTrusting(bundle []byte) (*http.Client, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, errors.New("the CA bundle holds no certificate")
	}
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}, nil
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
			host, err = LoopbackHost(host)
			if err != nil {
				return nil, err
			}
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(host, port))
		},
	}
}
