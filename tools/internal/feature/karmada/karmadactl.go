package karmada

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
)

// initArgs take a data folder that does not exist yet: init deletes it first.
// init connects to ip and the door's port itself, to finish.
func (in *installation) initArgs(v *settings.Values, d door, ip, data string) []string {
	certificateFlag := "--cert-external-dns"
	if net.ParseIP(d.host) != nil || d.host == ip {
		certificateFlag = "--cert-external-ip"
	}
	replicas := fmt.Sprint(in.APIServerReplicas)
	return []string{
		"init", "--namespace", in.Namespace,
		"--karmada-data", data, "--karmada-pki", filepath.Join(data, "pki"),
		"--crds", cmp.Or(settings.KarmadaCRDs.Of(v), in.crdsURL()),
		"--karmada-apiserver-advertise-address", ip, "--port", fmt.Sprint(d.port), certificateFlag, d.host,
		"--cert-validity-period", "43800h", // As the chart's: nothing renews these certificates.
		"--etcd-storage-mode", "PVC", "--storage-classes-name", in.StorageClass, "--etcd-pvc-size", etcdSize,
		"--etcd-replicas", fmt.Sprint(in.EtcdReplicas),
		"--karmada-apiserver-replicas", replicas, "--karmada-aggregated-apiserver-replicas", replicas, "--karmada-webhook-replicas", replicas,
		"--etcd-image", in.image("etcd").Image,
		"--karmada-apiserver-image", in.image("kube-apiserver").Image,
		"--karmada-aggregated-apiserver-image", in.image("karmada-aggregated-apiserver").Image,
		"--karmada-kube-controller-manager-image", in.image("kube-controller-manager").Image,
		"--karmada-controller-manager-image", in.image("karmada-controller-manager").Image,
		"--karmada-scheduler-image", in.image("karmada-scheduler").Image,
		"--karmada-webhook-image", in.image("karmada-webhook").Image,
		"--wait-component-ready-timeout", fmt.Sprint(int(settings.Timeout.Of(v).Seconds())),
	}
}

func (in *installation) deinitArgs() []string {
	return []string{"deinit", "--namespace", in.Namespace, "--force"}
}

// runKarmadactl starts afresh after an interrupted init, which cannot run twice.
func (i *installer) runKarmadactl(ctx context.Context, w workshop) error {
	if i.earlier != nil {
		if err := w.run(ctx, i.want.deinitArgs()...); err != nil {
			return err
		}
		if err := i.discardVolumes(ctx); err != nil {
			return err
		}
	}
	var ip string
	// A new load balancer's name takes a while to resolve.
	err := graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		found, err := net.DefaultResolver.LookupIP(ctx, "ip", i.door.host)
		if err != nil {
			wait.Progress(ctx, "karmadactl needs an IP address: %v", err)
		}
		for _, address := range found {
			if ip == "" || address.To4() != nil {
				ip = address.String()
			}
		}
		return ip != "", nil
	})
	if err != nil {
		return err
	}
	return w.run(ctx, i.want.initArgs(i.settings, i.door, ip, w.path("data"))...)
}

func (i *installer) explainKarmadactl(d door) []string {
	commands, ip := []string{shell.Capture("KARMADA_DATA", "mktemp -d")}, d.host
	if net.ParseIP(ip) == nil && i.door.host != "" {
		ip = shell.Var("KARMADA_IP")
		commands = append(commands, shell.Capture("KARMADA_IP", shell.Line("dig", "+short", d.host)+" | tail -n 1"))
	}
	return append(commands, shell.Cmd(append([]string{"karmadactl"}, i.want.initArgs(i.settings, d, ip, shell.Var("KARMADA_DATA"))...)...))
}
