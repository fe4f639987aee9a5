package kubeapi

import (
	"net/url"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/pki"
)

var sharedScheme = sync.OnceValue(NewScheme)

// OnLoopback refuses a URL that leads off this machine.
func OnLoopback(address string) error {
	parsed, err := url.Parse(address)
	if err == nil {
		_, err = pki.LoopbackHost(parsed.Hostname())
	}
	return err
}

// SignIn makes a client from credentials that a user stored, and refuses to follow them off this machine.
func SignIn(config *rest.Config) (client.Client, error) {
	if err := OnLoopback(config.Host); err != nil {
		return nil, err
	}
	config.QPS = -1
	config.Timeout = time.Minute
	config.WarningHandler = rest.NoWarnings{}
	return client.New(config, client.Options{Scheme: sharedScheme()})
}
