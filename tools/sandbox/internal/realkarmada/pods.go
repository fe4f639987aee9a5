package realkarmada

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"hcpkit/tools/sandbox/internal/kubelet"
	"hcpkit/tools/sandbox/internal/stage"
)

const restartDelay = time.Second

// node runs Karmada's Pods of one cluster.
type node struct {
	cluster  *stage.Cluster
	network  *network
	releases *releases
	programs Programs
	folder   stage.Folder

	// started holds the UIDs of the Pods whose main container runs.
	started sync.Map
}

// imageName is an image's last path element, with no tag or digest.
func imageName(image string) string {
	name, _, _ := strings.Cut(path.Base(image), ":")
	return strings.TrimSuffix(name, "@sha256")
}

func isKarmadas(pod *corev1.Pod) bool {
	name := imageName(pod.Spec.Containers[0].Image)
	_, isServer := servers[name]
	return isServer || name == "kubectl"
}

// run keeps a Pod's containers running until the Pod is gone, or runs a Job's once.
func (n *node) run(ctx context.Context, pod *corev1.Pod, _ map[string][]byte, podLog io.Writer) (err error) {
	logPath := filepath.Join(n.folder.Path(logFolder), n.cluster.Name+"-"+pod.Name+".log")
	logFile, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp(string(n.folder), "pod-")
	if err != nil {
		return errors.Join(err, logFile.Close())
	}
	defer func() { err = errors.Join(err, logFile.Close(), os.RemoveAll(root)) }()

	pod.Status.PodIP = kubelet.LoopbackOf(pod.UID)
	b := &box{node: n, pod: pod, root: root, log: io.MultiWriter(logFile, podLog)}
	if pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		return b.runContainers(ctx)
	}
	var hosts sync.WaitGroup
	defer hosts.Wait()
	if pod.Spec.Subdomain != "" {
		hosts.Go(func() { wait.UntilWithContext(ctx, b.followDNS, restartDelay) })
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := b.runContainers(ctx); ctx.Err() == nil {
			fmt.Fprintf(b.log, "It has ended, and starts again: %v\n", err)
		}
	}, restartDelay)
	return nil
}

func (b *box) runContainers(ctx context.Context) error {
	for _, container := range b.pod.Spec.InitContainers {
		if err := b.run(ctx, container); err != nil {
			return fmt.Errorf("init container %s: %w", container.Name, err)
		}
	}
	b.started.Store(b.pod.UID, true)
	defer b.started.Delete(b.pod.UID)
	return b.run(ctx, b.pod.Spec.Containers[0])
}

func (b *box) followDNS(ctx context.Context) {
	if err := b.write(hostsFile, b.network.hosts(ctx, b.pod)); err != nil {
		slog.Warn("write a Pod's hosts", "pod", b.pod.Name, "error", err)
	}
}

// prober checks no certificate, as a kubelet does not.
var prober = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{
	TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // It asks a Pod on loopback, and sends nothing.
	IdleConnTimeout: time.Minute,
}}

// ready asks the Pod's own readiness probe.
func (n *node) ready(ctx context.Context, pod *corev1.Pod) bool {
	_, started := n.started.Load(pod.UID)
	probe := pod.Spec.Containers[0].ReadinessProbe
	if !started || probe == nil || probe.HTTPGet == nil {
		return started
	}
	get := probe.HTTPGet
	url := strings.ToLower(string(get.Scheme)) + "://" + podAddress(kubelet.LoopbackOf(pod.UID), get.Port.IntVal) + get.Path
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := prober.Do(request)
	if err != nil {
		// A kubelet bears with a slow answer many times over, and here all Pods share a few processors.
		return os.IsTimeout(err) && kubelet.Ready(pod)
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
