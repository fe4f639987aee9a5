package realkarmada

import (
	"context"
	"crypto/tls"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"

	"hcpkit/tools/sandbox/internal/pki"
)

// releaseHost is where the installers download Karmada's releases from.
const releaseHost = "github.com"

// releaseFiles are the patterns of those downloads' names.
var releaseFiles = []string{"karmada-chart-*.tgz", "karmada-operator-chart-*.tgz", "crds.tar.gz"}

func findOne(folder, pattern string) (string, error) {
	names, err := fs.Glob(os.DirFS(folder), pattern)
	if err != nil {
		return "", err
	}
	if len(names) == 0 {
		return "", fs.ErrNotExist
	}
	return filepath.Join(folder, names[0]), nil
}

// releases answers for the release host on loopback, with the user's files whichever version is asked for.
type releases struct {
	address string
	// ca is its own, so that the sandbox's authority never vouches for a public name.
	ca *pki.CA
}

func serveReleases(ctx context.Context, files Programs) (*releases, error) {
	ca, err := pki.NewCA("hcpkit sandbox releases")
	if err != nil {
		return nil, err
	}
	pair, err := ca.IssueHost(releaseHost)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /karmada-io/karmada/releases/download/{version}/{file}", func(w http.ResponseWriter, r *http.Request) {
		for _, pattern := range releaseFiles {
			if matches, _ := path.Match(pattern, r.PathValue("file")); matches { // The patterns are well formed.
				http.ServeFile(w, r, files[pattern])
				return
			}
		}
		http.NotFound(w, r)
	})
	server := httptest.NewUnstartedServer(mux)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair.TLS}, MinVersion: tls.VersionTLS12}
	server.StartTLS()
	context.AfterFunc(ctx, server.Close)
	return &releases{address: server.Listener.Addr().String(), ca: ca}, nil
}
