package karmadatools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/stage"
)

// RunKarmadactl plays init and deinit, with init's refusals.
func RunKarmadactl(ctx context.Context, folder stage.Folder, args []string, out io.Writer) error {
	if len(args) == 0 || !slices.Contains([]string{"init", "deinit"}, args[0]) {
		return errors.New("the stand-in has only init and deinit")
	}
	fmt.Fprintln(out, "karmadactl (simulated)", args[0])
	flags := pflag.NewFlagSet("karmadactl", pflag.ContinueOnError)
	kubeconfig := flags.String("kubeconfig", "", "")
	namespace := flags.StringP("namespace", "n", "karmada-system", "")
	run := deinitFlags(flags)
	if args[0] == "init" {
		run = initFlags(flags)
	}
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	c, err := connect(folder, *kubeconfig)
	if err != nil {
		return err
	}
	return run(ctx, c, *namespace)
}

type action func(ctx context.Context, c client.Client, namespace string) error

func deinitFlags(flags *pflag.FlagSet) action {
	force := flags.BoolP("force", "f", false, "")
	return func(ctx context.Context, c client.Client, namespace string) error {
		if err := c.Get(ctx, client.ObjectKey{Name: namespace}, &corev1.Namespace{}); err != nil || !*force {
			return err // Unconfirmed, the real one does nothing and succeeds.
		}
		return Karmadactl.Remove(ctx, c, namespace)
	}
}

func initFlags(flags *pflag.FlagSet) action {
	plan := Plan{Installer: Karmadactl}
	names := []string{
		"etcd",
		APIServer,
		"karmada-aggregated-apiserver",
		"karmada-kube-controller-manager",
		"karmada-controller-manager",
		"karmada-scheduler",
		"karmada-webhook",
	}
	plan.Parts = make([]Part, len(names))
	for i, name := range names {
		plan.Parts[i].Name = strings.Replace(name, "karmada-kube-", "kube-", 1)
		flags.StringVar(&plan.Parts[i].Image, name+"-image", "docker.io/karmada/"+name+":latest", "")
		flags.Int32Var(&plan.Parts[i].Replicas, name+"-replicas", 1, "")
	}
	flags.StringVar(&plan.StorageClass, "storage-classes-name", "", "")
	flags.StringVar(&plan.Size, "etcd-pvc-size", "5Gi", "")
	mode := flags.String("etcd-storage-mode", "hostPath", "")
	port := flags.Int32P("port", "p", 32443, "")
	data := flags.StringP("karmada-data", "d", "/etc/karmada", "")
	pki := flags.String("karmada-pki", "/etc/karmada/pki", "")
	crds := flags.String("crds", "https://", "")
	limit := flags.Int("wait-component-ready-timeout", 120, "")
	flags.IP("karmada-apiserver-advertise-address", nil, "")
	flags.IPSlice("cert-external-ip", []net.IP{}, "")
	flags.String("cert-external-dns", "", "")
	flags.Duration("cert-validity-period", 0, "")
	return func(ctx context.Context, c client.Client, namespace string) error {
		plan.Namespace = namespace
		// The real one would delete the folder, whatever it holds.
		if held, _ := os.ReadDir(*data); len(held) > 0 || strings.HasPrefix(*data, "/etc/") || strings.HasPrefix(*pki, "/etc/") {
			return fmt.Errorf("%s is not empty, or it or %s needs root", *data, *pki)
		}
		if _, err := os.Stat(*crds); err != nil && !strings.HasPrefix(*crds, "http") {
			return fmt.Errorf("inValid crd tar, err: %w", err)
		}
		if *mode != "PVC" {
			return errors.New("the sandbox, like OpenShift, runs etcd only with --etcd-storage-mode PVC")
		}
		// A second run fails here, on the port that the first took.
		if err := c.Create(ctx, &corev1.Service{ObjectMeta: Karmadactl.Meta(namespace, APIServer), Spec: corev1.ServiceSpec{
			Type:     corev1.ServiceTypeNodePort,
			Selector: map[string]string{"app": APIServer},
			Ports:    []corev1.ServicePort{{Port: 5443, NodePort: *port}},
		}}); err != nil {
			return fmt.Errorf("nodePort of karmada apiserver %d already exist: %w", *port, err)
		}
		if err := plan.Apply(ctx, c); err != nil {
			return err
		}
		return plan.await(ctx, c, time.Duration(*limit)*time.Second)
	}
}
