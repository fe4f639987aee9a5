package installer

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"hcpkit/tools/sandbox/internal/kubelet"
	"hcpkit/tools/sandbox/internal/process"
	"hcpkit/tools/sandbox/internal/stage"
)

// Simulate plays the operator image's entrypoint in Pods whose arguments start with "install" or "--version",
// and offers it as a local program.
func Simulate(_ context.Context, s *stage.Stage) error {
	s.Management.Kubelet.Handle(kubelet.Program{
		ImageRunsAsRoot: true,
		Matches: func(pod *corev1.Pod) bool {
			container := pod.Spec.Containers[0]
			if len(container.Command) > 0 || len(container.Args) == 0 {
				return false
			}
			return container.Args[0] == "install" || container.Args[0] == "--version"
		},
		Run: func(ctx context.Context, pod *corev1.Pod, files map[string][]byte, log io.Writer) error {
			kubeconfig, err := s.Management.PodKubeconfig(ctx, pod)
			if err != nil {
				return err
			}
			args := pod.Spec.Containers[0].Args
			if s.Hypershift != "" {
				return runReal(ctx, s, args, kubeconfig, files, log)
			}
			return machine{
				folder: s.Folder, out: log, image: pod.Spec.Containers[0].Image,
				readFile: func(name string) ([]byte, error) {
					if data, found := files[path.Clean(name)]; found {
						return data, nil
					}
					return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
				},
				writeFile: func(string, []byte, os.FileMode) error { return nil }, // It would go with the Pod.
				connect:   func() (*rest.Config, error) { return clientcmd.RESTConfigFromKubeConfig(kubeconfig) },
			}.run(ctx, args)
		},
	})
	return s.Folder.WriteProgram(stage.InstallerFile)
}

// runReal runs SANDBOX_HYPERSHIFT, with the mounted files in a folder of its own.
func runReal(
	ctx context.Context, s *stage.Stage, args []string, kubeconfig []byte, files map[string][]byte, log io.Writer,
) (err error) {
	dir, err := os.MkdirTemp(string(s.Folder), "pod-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	var local []string
	for i, arg := range args {
		mounted := arg[strings.Index(arg, "=")+1:]
		if data, found := files[path.Clean(mounted)]; found {
			file := filepath.Join(dir, strconv.Itoa(i))
			if err := os.WriteFile(file, data, 0o600); err != nil {
				return err
			}
			arg = strings.TrimSuffix(arg, mounted) + file
		}
		local = append(local, arg)
	}
	if err := os.WriteFile(filepath.Join(dir, "kubeconfig"), kubeconfig, 0o600); err != nil {
		return err
	}
	fence := process.NewFence()
	defer fence.Close()
	cmd := exec.CommandContext(ctx, s.Hypershift, local...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = append(fence.Environ(), "HOME="+dir, "KUBECONFIG="+filepath.Join(dir, "kubeconfig"))
	running, err := process.Start(cmd)
	if err != nil {
		return err
	}
	return running.Wait()
}
