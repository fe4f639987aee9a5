package installer

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"hcpkit/tools/sandbox/internal/stage"
)

// RunLocal is the installer as a program on the user's machine. Like the real one it follows
// KUBECONFIG, but it refuses any cluster other than the sandbox's.
func RunLocal(ctx context.Context, folder stage.Folder, args []string, out io.Writer) error {
	connect := func() (*rest.Config, error) {
		rules := &clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(os.Getenv("KUBECONFIG"))}
		loaded, err := rules.Load()
		if err != nil {
			return nil, err
		}
		return folder.OwnCluster("KUBECONFIG", loaded)
	}
	return machine{folder: folder, out: out, readFile: os.ReadFile, writeFile: os.WriteFile, connect: connect}.run(ctx, args)
}
