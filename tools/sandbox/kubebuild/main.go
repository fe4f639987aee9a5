// Kubebuild is etcd, kube-apiserver and kube-controller-manager in one program,
// chosen by the name it is started under. The sandbox builds it on machines that
// have none of the three. It is a module of its own, so that Kubernetes's
// dependencies stay out of hcpkit's.
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/etcdmain"
	"k8s.io/component-base/cli"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"
)

func main() {
	switch name := filepath.Base(os.Args[0]); name {
	case "etcd":
		etcdmain.Main(os.Args)
	case "kube-apiserver":
		os.Exit(cli.Run(apiserver.NewAPIServerCommand()))
	case "kube-controller-manager":
		os.Exit(cli.Run(controllermanager.NewControllerManagerCommand()))
	default:
		fmt.Fprintf(os.Stderr, "started as %q: link this program as etcd, kube-apiserver or kube-controller-manager\n", name)
		os.Exit(1)
	}
}
