// Package kubeapi starts real Kubernetes API servers on loopback, all on one etcd.
package kubeapi

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"hcpkit/tools/sandbox/internal/pki"
	"hcpkit/tools/sandbox/internal/process"
	"hcpkit/tools/sandbox/internal/programs"
)

// Host runs the etcd that its servers share, each under a prefix of its own.
type Host struct {
	programs programs.Set
	dir      string
	etcd     *process.Process
	etcdURL  string

	mu      sync.Mutex
	servers []*Server
}

// StartHost starts etcd. Its data, and each server's files and logs, go under dir.
func StartHost(ctx context.Context, set programs.Set, dir string) (*Host, error) {
	h := &Host{programs: set, dir: dir}
	ca, err := pki.NewCA("etcd-ca")
	if err != nil {
		return nil, err
	}
	pair, err := ca.Issue("etcd")
	if err != nil {
		return nil, err
	}
	certificates := map[string][]byte{"ca.crt": ca.CertPEM, "tls.crt": pair.CertPEM, "tls.key": pair.KeyPEM}
	if err := writeFiles(h.etcdFile(""), certificates); err != nil {
		return nil, err
	}
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		RootCAs: ca.Pool(), Certificates: []tls.Certificate{pair.TLS}, MinVersion: tls.VersionTLS12,
	}}}
	return h, process.Retry(func() error { return h.startEtcd(ctx, client) })
}

func (h *Host) startEtcd(ctx context.Context, client *http.Client) (err error) {
	var peerURL string
	h.etcdURL, err = freeURL(ctx)
	if err != nil {
		return err
	}
	peerURL, err = freeURL(ctx)
	if err != nil {
		return err
	}
	args := []string{
		"--data-dir=" + h.etcdFile("data"), "--unsafe-no-fsync", "--logger=zap", "--log-level=error",
		"--listen-client-urls=" + h.etcdURL, "--advertise-client-urls=" + h.etcdURL,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=default=" + peerURL,
	}
	for _, side := range []string{"--", "--peer-"} {
		args = append(args, side+"client-cert-auth", side+"trusted-ca-file="+h.etcdFile("ca.crt"),
			side+"cert-file="+h.etcdFile("tls.crt"), side+"key-file="+h.etcdFile("tls.key"))
	}
	h.etcd, err = process.Server{
		Path: h.programs.Etcd, Args: args, Log: h.etcdFile("etcd.log"),
		Env:   []string{"ETCD_UNSUPPORTED_ARCH=arm64"}, // etcd 3.4 asks for this on Arm.
		Ready: func(ctx context.Context) error { return get(ctx, client, h.etcdURL+"/health") },
	}.Start(ctx)
	return err
}

// Stop ends every server, then etcd.
func (h *Host) Stop() {
	h.mu.Lock()
	servers := slices.Clone(h.servers)
	h.mu.Unlock()
	for _, server := range servers {
		server.Stop()
	}
	h.etcd.Stop()
}

func (h *Host) etcdFile(name string) string { return filepath.Join(h.dir, "etcd", name) }

func freeURL(ctx context.Context) (string, error) {
	port, err := process.FreePort(ctx)
	return fmt.Sprintf("https://127.0.0.1:%d", port), err
}

func get(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return nil
}

func writeFiles(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}
