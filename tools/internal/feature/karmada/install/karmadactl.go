package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"

	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

// initArgs take a data folder that does not exist yet: init deletes it first.
// To finish, init itself connects to ip, at the address's port.
func (i installer) initArgs(ip, data string) []string {
	at := parseAddress(i.Address)
	certificateFlag := "--cert-external-dns"
	if net.ParseIP(at.host) != nil || at.host == ip {
		certificateFlag = "--cert-external-ip"
	}
	replicas := fmt.Sprint(i.APIServerReplicas)
	image := func(component string) string { return i.ImageOf(component).Image }
	args := []string{
		"init",
		"--namespace", i.Namespace,
		"--karmada-data", data,
		"--karmada-pki", filepath.Join(data, "pki"),
		"--crds", cmp.Or(i.crdsPath, i.crdsURL()),
		"--karmada-apiserver-advertise-address", ip,
		"--port", fmt.Sprint(at.port),
		certificateFlag, at.host,
		"--cert-validity-period", "43800h", // As the chart's: nothing renews these certificates.
		"--etcd-storage-mode", "PVC",
		"--storage-classes-name", i.StorageClass,
		"--etcd-pvc-size", etcdSize,
		"--etcd-replicas", fmt.Sprint(i.EtcdReplicas),
		"--karmada-apiserver-replicas", replicas,
		"--karmada-aggregated-apiserver-replicas", replicas,
		"--karmada-webhook-replicas", replicas,
		"--etcd-image", image("etcd"),
		"--karmada-apiserver-image", image("kube-apiserver"),
		"--karmada-aggregated-apiserver-image", image("karmada-aggregated-apiserver"),
		"--karmada-kube-controller-manager-image", image("kube-controller-manager"),
		"--karmada-controller-manager-image", image("karmada-controller-manager"),
		"--karmada-scheduler-image", image("karmada-scheduler"),
		"--karmada-webhook-image", image("karmada-webhook"),
		"--wait-component-ready-timeout", fmt.Sprint(int(i.timeout.Seconds())),
	}
	if i.PullSecret {
		args = append(args, "--image-pull-secrets", karmada.PullSecretName)
	}
	return args
}

func (i installer) deinitArgs() []string {
	return []string{"deinit", "--namespace", i.Namespace, "--force"}
}

// runKarmadactl starts afresh after an interrupted init, which cannot run twice.
func (i installer) runKarmadactl(ctx context.Context, dir string) error {
	if i.startsAfresh() {
		if err := i.run(ctx, dir, i.deinitArgs()...); err != nil {
			return err
		}
		if err := i.discardEtcd(ctx); err != nil {
			return err
		}
	}
	ip, err := awaitIP(ctx, parseAddress(i.Address).host)
	if err != nil {
		return err
	}
	err = i.run(ctx, dir, i.initArgs(ip, filepath.Join(dir, "data"))...)
	tidying, cancel := kube.Afterwards(ctx)
	defer cancel()
	return errors.Join(err, i.restoreMarks(tidying))
}

// awaitIP prefers IPv4. It waits since a new load balancer's name takes a while to resolve.
func awaitIP(ctx context.Context, host string) (ip string, err error) {
	err = wait.Until(ctx, func() error {
		found, err := net.DefaultResolver.LookupIP(ctx, "ip", host)
		if err != nil {
			return wait.NotYet("karmadactl needs an IP address: %v", err)
		}
		for _, candidate := range found {
			if ip == "" || candidate.To4() != nil {
				ip = candidate.String()
			}
		}
		return nil
	})
	return ip, err
}

// explainKarmadactl resolves the address's host only if it is known to be a name.
func (i installer) explainKarmadactl(ctx context.Context, hostKnown bool) (commands []string) {
	if i.startsAfresh() {
		commands = append([]string{commandLine("karmadactl", i.deinitArgs())}, karmada.OnHost.Delete(i.etcdLeftovers()...)...)
	}
	commands = append(commands, shell.Capture("KARMADA_DATA", "mktemp -d"))
	host := parseAddress(i.Address).host
	ip := host
	if hostKnown && net.ParseIP(host) == nil {
		commands = append(commands, shell.Capture("KARMADA_IP", shell.Line("dig", "+short", host)+" | tail -n 1"))
		ip = shell.Var("KARMADA_IP")
	}
	return append(commands, commandLine("karmadactl", i.initArgs(ip, shell.Var("KARMADA_DATA"))), i.explainRestoreMarks(ctx))
}
