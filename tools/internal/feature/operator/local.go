package operator

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

// local runs the program named by HYPERSHIFT_CLI.
type local struct {
	program, folder, kubeconfig string
}

// localProgram is a name to look up in PATH, or a path that starts where other settings' paths do.
func (o *Operator) localProgram() string {
	name := settings.HypershiftCLI.Of(o.settings)
	if filepath.Base(name) == name || name == "" {
		return name
	}
	asPath := *settings.HypershiftCLI.Setting
	asPath.Path = true
	return o.settings.Text(&asPath)
}

func (o *Operator) findLocalProgram() (string, error) {
	program, err := exec.LookPath(o.localProgram())
	if err != nil {
		return "", fault.New("%s cannot be run: %w", settings.HypershiftCLI.Name, err).
			Fix("Set it to the hypershift program, or unset it to run the installer as a Job.")
	}
	return program, nil
}

// localPattern names the folders of local runs against one management cluster.
func localPattern(clusterUID string) string { return "hcpkit-installer-" + clusterUID + "-*" }

func (o *Operator) newLocal(ctx context.Context) (*local, error) {
	program, err := o.findLocalProgram()
	if err != nil {
		return nil, err
	}
	pattern := "hcpkit-render-*" // Without the lock it is given only placeholders, and needs no cluster.
	if locked(ctx) {
		uid, err := o.client.UID(ctx)
		if err != nil {
			return nil, err
		}
		pattern = localPattern(uid)
	}
	folder, err := os.MkdirTemp("", pattern)
	if err != nil {
		return nil, err
	}
	// The first file to name a current context decides it, so no credential need be copied.
	chooser := filepath.Join(folder, "context")
	if err := clientcmd.WriteToFile(clientcmdapi.Config{CurrentContext: settings.MgmtContext.Of(o.settings)}, chooser); err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	_, paths := kube.ManagementFiles(o.settings)
	return &local{program, folder, strings.Join(append([]string{chooser}, paths...), string(filepath.ListSeparator))}, nil
}

func (l *local) dir() string { return filepath.ToSlash(l.folder) }

func (l *local) close(context.Context) error { return os.RemoveAll(l.folder) }

func (l *local) run(ctx context.Context, c call) (string, error) {
	for name, content := range c.files {
		if err := files.Write(filepath.Join(l.folder, name), content); err != nil {
			return "", err
		}
	}
	wait.Progress(ctx, "running hypershift %s", c.purpose)
	var output, complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, l.program, c.args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+l.kubeconfig)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &complaints, 500*time.Millisecond
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", c.failure(err.Error(), output.String()+complaints.String())
	}
	return output.String(), nil
}

// clearLocalLeftovers removes the secret files of this user's killed runs.
func clearLocalLeftovers(clusterUID string) error {
	folders, err := filepath.Glob(filepath.Join(os.TempDir(), localPattern(clusterUID)))
	for _, folder := range folders {
		if removal := os.RemoveAll(folder); !errors.Is(removal, os.ErrPermission) {
			err = errors.Join(err, removal)
		}
	}
	return err
}
