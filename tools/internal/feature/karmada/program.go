package karmada

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

// findProgram returns the path of the installer that the method runs.
func findProgram(v *settings.Values, in *installation) (string, error) {
	setting, names := settings.KarmadaHelm, []string{"helm"}
	how := "Install Helm (https://helm.sh/docs/intro/install/)"
	if in.Method == karmadactl {
		setting, names = settings.KarmadaCtl, []string{"karmadactl", "kubectl-karmada"}
		how = "Unpack " + in.releaseAsset("karmadactl-<os>-<arch>.tgz") + " onto your PATH"
	}
	if path := setting.Of(v); path != "" {
		if _, err := exec.LookPath(path); err != nil {
			return "", fault.New("%s cannot be run: %w", setting.Name, err).Fix("Set it to the path of %s, or unset it to search PATH.", names[0])
		}
		return path, nil
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fault.New("METHOD=%s needs the program %s, which is not on PATH", in.Method, strings.Join(names, " or ")).
		Fix("%s, or set %s to its path.", how, setting.Name)
}

// workshop runs an installer against the host cluster, from a new private folder.
type workshop struct {
	program, dir string
	host         *kube.Client
	namespace    string
}

func (i *installer) inWorkshop(use func(workshop) error) (err error) {
	w := workshop{host: i.host, namespace: i.want.Namespace}
	if w.program, err = findProgram(i.settings, i.want); err != nil {
		return err
	}
	kubeconfig, err := kubeconfigOf("host", i.host.Config)
	if err != nil {
		return err
	}
	if w.dir, err = os.MkdirTemp("", "hcpkit-karmada-*"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(w.dir)) }()
	if err := files.Write(w.path("kubeconfig"), kubeconfig); err != nil {
		return err
	}
	return use(w)
}

func (w workshop) path(name string) string { return filepath.Join(w.dir, name) }

func (w workshop) run(ctx context.Context, args ...string) error {
	doing := filepath.Base(w.program) + " " + args[0]
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, w.program, append(args, "--kubeconfig", w.path("kubeconfig"))...)
	// These variables outrank the kubeconfig, or hide the release from us.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "HELM_KUBE") || strings.HasPrefix(entry, "HELM_DRIVER")
	})
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, 500*time.Millisecond
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for trouble := ""; ; {
		wait.Progress(ctx, "%s", strings.TrimSuffix("running "+doing+": "+trouble, ": "))
		select {
		case <-time.After(3 * time.Second):
			trouble, _ = podTrouble(ctx, w.host, w.namespace) // It only adds to a message.
		case err := <-ended:
			if err == nil || ctx.Err() != nil {
				return ctx.Err()
			}
			lines := strings.Split(strings.TrimSpace(output.String()+"\n"+trouble), "\n")
			return fault.New("%s failed (%w):\n%s", doing, err, strings.Join(lines[max(0, len(lines)-12):], "\n")).
				Fix("Mend that, and run the task again. `oc get pods --namespace %s` shows Karmada's pods.", w.namespace)
		}
	}
}
