package karmadatools

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/stage"
)

// connect refuses any cluster other than the sandbox's management cluster.
func connect(folder stage.Folder, kubeconfig string) (client.Client, error) {
	loaded, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("the stand-in needs --kubeconfig: %w", err)
	}
	config, err := folder.OwnCluster("--kubeconfig", loaded)
	if err != nil {
		return nil, err
	}
	return kubeapi.SignIn(config)
}

// connectAny accepts each of the sandbox's API servers, which it knows by their authorities. It also gives the address.
func connectAny(folder stage.Folder, kubeconfig string) (client.Client, string, error) {
	loaded, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, "", fmt.Errorf("the stand-in needs a kubeconfig: %w", err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*loaded, nil).ClientConfig()
	if err != nil {
		return nil, "", err
	}
	c, err := signInToOwn(folder, config)
	return c, config.Host, err
}

func signInToOwn(folder stage.Folder, config *rest.Config) (client.Client, error) {
	authorities, err := fs.Glob(os.DirFS(string(folder)), "kubernetes/*/ca.crt")
	if err != nil {
		return nil, err
	}
	for _, path := range authorities {
		authority, err := os.ReadFile(folder.Path(path))
		if err != nil {
			return nil, err
		}
		if bytes.Equal(authority, config.CAData) {
			return kubeapi.SignIn(config)
		}
	}
	return nil, fmt.Errorf("the stand-in serves only its own sandbox, and %s is not part of it", config.Host)
}

func await(ctx context.Context, what string, limit time.Duration, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, limit, true, done); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
