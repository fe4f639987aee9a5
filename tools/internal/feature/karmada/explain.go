package karmada

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

// The variables that an explaining script expects to hold the kubeconfigs' paths.
const (
	planeVar  = "KARMADA_KUBECONFIG"
	memberVar = "MEMBER_KUBECONFIG"
)

var planeNote = shell.Comment(planeVar + " must hold the path of Karmada's kubeconfig, which karmada:kubeconfig prints.")

func onPlane(command string) string {
	return command + " --kubeconfig " + shell.Quote(shell.Var(planeVar))
}

func onMember(command string) string {
	return command + " --kubeconfig " + shell.Quote(shell.Var(memberVar))
}

func explainCreate(on func(string) string, objects ...client.Object) string {
	text, err := kube.YAML(objects...)
	if err != nil {
		return shell.Unshowable(err)
	}
	return shell.Pipe(text, on("oc apply --filename -"))
}

func explainDelete(on func(string) string, objects []client.Object) []string {
	commands := make([]string, len(objects))
	for i, obj := range objects {
		commands[i] = on(kube.OC(obj, "delete", "--ignore-not-found"))
	}
	return commands
}
