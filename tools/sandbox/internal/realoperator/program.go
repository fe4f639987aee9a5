package realoperator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubelet"
	"hcpkit/tools/sandbox/internal/process"
	"hcpkit/tools/sandbox/internal/stage"
)

const restartDelay = 2 * time.Second

// program is one of upstream's operators.
type program struct {
	stage *stage.Stage
	fence *process.Fence
	// path is the user's copy of what the image holds at command.
	path, command string
	// lease is the name of the Lease by which its Pods elect a leader.
	lease string
	// flags and env come after the Pod's own, and so override them.
	flags, env []string

	// leaders holds a lock for each namespace. Only the Pod that has it gets a process.
	leaders sync.Map
}

// run keeps the program running until the Pod is gone.
func (p *program) run(ctx context.Context, pod *corev1.Pod, podLog io.Writer) error {
	logPath := filepath.Join(p.stage.Folder.Path(stage.OperatorLogFolder), pod.Namespace+".log")
	fmt.Fprintf(podLog, "The sandbox runs %s for this Pod. Its log is %s.\n", p.path, logPath)

	entry, _ := p.leaders.LoadOrStore(pod.Namespace, &sync.Mutex{})
	leader := entry.(*sync.Mutex)
	leader.Lock()
	defer leader.Unlock()

	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := p.runOnce(ctx, pod, log); ctx.Err() == nil {
			fmt.Fprintf(podLog, "It has ended, and starts again: %v\n", err)
		}
	}, restartDelay)
	return log.Close()
}

func (p *program) runOnce(ctx context.Context, pod *corev1.Pod, log *os.File) (err error) {
	// The last leader was killed, and its successor would wait a minute for this to run out.
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: p.lease}}
	if err := p.stage.Management.Client.Delete(ctx, lease); client.IgnoreNotFound(err) != nil {
		return err
	}
	kubeconfig, err := p.stage.Management.PodKubeconfig(ctx, pod)
	if err != nil {
		return err
	}
	home, err := os.MkdirTemp(string(p.stage.Folder), "pod-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home)) }()
	kubeconfigPath := filepath.Join(home, "kubeconfig")
	if err := os.WriteFile(kubeconfigPath, kubeconfig, 0o600); err != nil {
		return err
	}

	words, env := kubelet.Command(pod, pod.Spec.Containers[0])
	cmd := exec.CommandContext(ctx, p.path, slices.Concat(words[1:], p.flags)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = home, log, log
	cmd.Env = slices.Concat(env, p.env, p.fence.Environ(), []string{
		"HOME=" + home, "KUBECONFIG=" + kubeconfigPath, "AWS_EC2_METADATA_DISABLED=true",
		"SSL_CERT_FILE=" + p.stage.Folder.Path(stage.CABundleFile),
	})
	running, err := process.Start(cmd)
	if err != nil {
		return err
	}
	return running.Wait()
}
