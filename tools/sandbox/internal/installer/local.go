package installer

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"hcpkit/tools/internal/shell"
	"hcpkit/tools/sandbox/internal/stage"
)

// RunLocal is the installer as a program on the user's machine. Like the real one it follows
// KUBECONFIG, but it refuses any cluster other than the sandbox's.
func RunLocal(ctx context.Context, folder stage.Folder, args []string, out io.Writer) error {
	connect := func() (*rest.Config, error) {
		own, err := clientcmd.BuildConfigFromFlags("", folder.Path(stage.KubeconfigFile))
		if err != nil {
			return nil, err
		}
		rules := &clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(os.Getenv("KUBECONFIG"))}
		loaded, err := rules.Load()
		if err != nil {
			return nil, err
		}
		config, err := clientcmd.NewDefaultClientConfig(*loaded, nil).ClientConfig()
		if err != nil || config.Host != own.Host {
			return nil, fmt.Errorf("the simulated installer serves only its own sandbox: KUBECONFIG must select %s", own.Host)
		}
		return config, nil
	}
	return machine{folder: folder, out: out, readFile: os.ReadFile, writeFile: os.WriteFile, connect: connect}.run(ctx, args)
}

// writeWrapper puts RunLocal in the sandbox's folder, under the real program's name.
func writeWrapper(folder stage.Folder) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	script := "#!/bin/sh\nexec " + shell.Line(self, "hypershift", string(folder)) + " \"$@\"\n"
	return os.WriteFile(folder.Path(stage.InstallerFile), []byte(script), 0o700)
}
