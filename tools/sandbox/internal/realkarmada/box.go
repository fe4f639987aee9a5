package realkarmada

import (
	"context"
	"io"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/sandbox/internal/kubelet"
	"hcpkit/tools/sandbox/internal/process"
)

// Paths inside a box.
const (
	hostsFile     = "/etc/hosts"
	releaseCAFile = "/etc/release-ca.pem"
	accountFolder = "/var/run/secrets/kubernetes.io/serviceaccount"
	programFolder = "/programs"
)

// box is what a Pod's containers see of the machine: a root folder of their own that holds the Pod's volumes,
// and the system's programs, read-only. bubblewrap makes it, so the chart's scripts run as they are.
type box struct {
	*node
	pod  *corev1.Pod
	root string
	log  io.Writer
}

// run runs one container to its end.
func (b *box) run(ctx context.Context, container corev1.Container) error {
	if err := b.fill(ctx, container); err != nil {
		return err
	}
	mounts, err := b.mounts(ctx, container)
	if err != nil {
		return err
	}
	links, err := b.network.serviceLinks(ctx, b.pod.Namespace)
	if err != nil {
		return err
	}
	api, err := url.Parse(b.cluster.URL)
	if err != nil {
		return err
	}
	words, env := command(b.pod, container)
	cmd := exec.CommandContext(ctx, b.programs["bwrap"], slices.Concat(mounts, []string{"--"}, words)...)
	cmd.Stdout, cmd.Stderr = b.log, b.log
	cmd.Env = slices.Concat(links, env, []string{
		"PATH=" + programFolder + ":/usr/bin:/bin", "HOME=/", "SSL_CERT_FILE=" + releaseCAFile,
		"KUBERNETES_SERVICE_HOST=" + api.Hostname(), "KUBERNETES_SERVICE_PORT=" + api.Port(),
	})
	if imageName(container.Image) != "etcd" { // Its members find one another in their hosts files.
		cmd.Env = append(cmd.Env, b.network.environ()...)
	}
	running, err := process.Start(cmd)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, running.Stop)()
	return running.Wait()
}

// command is the container's own, with a server kept on its Pod's loopback address.
func command(pod *corev1.Pod, container corev1.Container) (words, env []string) {
	words, env = kubelet.Command(pod, container)
	name := imageName(container.Image)
	flags, isServer := servers[name]
	if !isServer {
		return words, env
	}
	onPod := strings.NewReplacer(
		podIP, pod.Status.PodIP,
		"0.0.0.0", pod.Status.PodIP,
		",http://127.0.0.1:2379", "", // karmadactl's etcd also listens inside its Pod, and here that is the machine.
	)
	moved := []string{path.Join(programFolder, name)}
	for _, word := range slices.Concat(words[min(1, len(words)):], flags) {
		moved = append(moved, onPod.Replace(word))
	}
	return moved, env
}

// fill writes the Secrets and ConfigMaps that the container mounts, and what a kubelet adds.
func (b *box) fill(ctx context.Context, container corev1.Container) error {
	spec := corev1.PodSpec{Volumes: b.pod.Spec.Volumes, Containers: []corev1.Container{container}}
	content, err := b.cluster.Kubelet.Files(ctx, b.pod.Namespace, spec)
	if err != nil {
		return err
	}
	token, err := b.cluster.PodToken(ctx, b.pod)
	if err != nil {
		return err
	}
	maps.Copy(content, map[string][]byte{
		accountFolder + "/token":     []byte(token),
		accountFolder + "/ca.crt":    b.cluster.CA.CertPEM,
		accountFolder + "/namespace": []byte(b.pod.Namespace),
		releaseCAFile:                b.releases.ca.CertPEM,
		hostsFile:                    b.network.hosts(ctx, b.pod),
		"/etc/nsswitch.conf":         []byte("hosts: files\n"), // No name is asked of the machine's resolver.
		"/.curlrc":                   []byte("proxytunnel\n"),  // The proxy only makes tunnels.
	})
	for name, data := range content {
		if err := b.write(name, data); err != nil {
			return err
		}
	}
	return nil
}

func (b *box) write(name string, data []byte) error {
	return files.Write(filepath.Join(b.root, path.Clean("/"+name)), data)
}

// mounts are bubblewrap's arguments. Only a claim's folder outlives the Pod.
func (b *box) mounts(ctx context.Context, container corev1.Container) ([]string, error) {
	args := []string{"--bind", b.root, "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--chdir", "/"}
	for _, system := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc/ssl", "/etc/pki", "/etc/alternatives"} {
		args = append(args, "--ro-bind-try", system, system)
	}
	for name, file := range b.programs {
		args = append(args, "--ro-bind", file, path.Join(programFolder, name))
	}
	for _, mount := range container.VolumeMounts {
		at := slices.IndexFunc(b.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		source := b.pod.Spec.Volumes[at].PersistentVolumeClaim
		if source == nil {
			continue
		}
		var claim corev1.PersistentVolumeClaim
		if err := b.cluster.Client.Get(ctx, client.ObjectKey{Namespace: b.pod.Namespace, Name: source.ClaimName}, &claim); err != nil {
			return nil, err
		}
		volume := filepath.Join(b.folder.Path(logFolder), "volumes", string(claim.UID))
		if err := os.MkdirAll(volume, 0o700); err != nil {
			return nil, err
		}
		args = append(args, "--bind", volume, mount.MountPath)
	}
	return args, nil
}
