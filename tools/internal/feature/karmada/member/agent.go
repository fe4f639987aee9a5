package member

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/karmada"
)

// kubeconfigAnnotation restarts the agent when its kubeconfig changes.
const kubeconfigAnnotation = "hcpkit/kubeconfig-sha256"

func (j joiner) agentRights() joinStep {
	return joinStep{
		id:    "karmada/agent-rights",
		title: fmt.Sprintf("rights of %s's agent in the control plane", j.name),
		look: func(ctx context.Context, s joining) (graph.State, error) {
			return karmada.LookAtAll(ctx, s.plane.Client, j.name.agentRoles(), j.name.owns)
		},
		apply:   func(ctx context.Context, s joining) error { return ensureAll(ctx, s.plane.Client, j.name.agentRoles()) },
		explain: func(joining) []string { return []string{karmada.OnPlane.Apply(j.name.agentRoles()...)} },
	}
}

func (j joiner) agent() joinStep {
	return joinStep{
		id:      "karmada/agent",
		title:   "Karmada's agent in " + j.cluster.Name,
		look:    j.lookAtAgent,
		apply:   j.deployAgent,
		explain: j.explainAgent,
	}
}

func (j joiner) lookAtAgent(ctx context.Context, s joining) (graph.State, error) {
	state, err := karmada.LookAtAll(ctx, s.hosted, j.name.agentObjects(), j.name.owns)
	if err != nil || !state.Settled() {
		return state, err
	}
	kubeconfig, flaw, err := j.readAgentKubeconfig(ctx, s.sides)
	if err != nil {
		return state, err
	}
	if flaw != "" {
		state.Diffs = []graph.Diff{{Field: "its certificate", Want: "current", Have: flaw}}
	}
	var live appsv1.Deployment
	if found, err := s.hosted.Find(ctx, karmada.AgentNamespace, karmada.AgentName, &live); !found {
		return graph.State{}, err
	}
	state.Unfinished = live.Spec.Template.Annotations[kubeconfigAnnotation] != hash(kubeconfig)
	want := j.agentContainer(s, s.hosted.Config.Host)
	have := live.Spec.Template.Spec.Containers[0]
	state.Diffs = slices.Concat(
		state.Diffs,
		graph.Compare("image", want.Image, have.Image),
		graph.Compare("command", strings.Join(want.Command, " "), strings.Join(have.Command, " ")),
	)
	return state, nil
}

func hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// readAgentKubeconfig returns the one in the member, and why it must be replaced, if it must.
func (j joiner) readAgentKubeconfig(ctx context.Context, s sides) (content []byte, flaw string, err error) {
	var secret corev1.Secret
	_, err = s.hosted.Find(ctx, karmada.AgentNamespace, agentSecret, &secret)
	content = secret.Data[agentSecret]
	return content, kubeconfigFlaw(content, s.plane.Config.Host, j.name.agentUser(), time.Now()), err
}

func (j joiner) deployAgent(ctx context.Context, s joining) error {
	if err := ensureAll(ctx, s.hosted, j.name.agentAccess()); err != nil {
		return err
	}
	kubeconfig, flaw, err := j.readAgentKubeconfig(ctx, s.sides)
	if err == nil && flaw != "" {
		kubeconfig, err = j.name.issueKubeconfig(ctx, s.plane.Client)
	}
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: j.name.meta(karmada.AgentNamespace, agentSecret),
		Data:       map[string][]byte{agentSecret: kubeconfig},
	}
	deployment := j.name.agentDeployment(j.agentContainer(s, s.hosted.Config.Host), hash(kubeconfig))
	return s.hosted.ApplyAll(ctx, secret, deployment)
}

func (j joiner) explainAgent(s joining) []string {
	folder := shell.Var("AGENT")
	kubeconfig := folder + "/" + agentSecret
	deployment := j.name.agentDeployment(j.agentContainer(s, shell.Var(apiVariable)), "")
	return slices.Concat([]string{shell.Capture("AGENT", "mktemp -d")}, j.name.explainKubeconfig(folder, kubeconfig), []string{
		karmada.OnMember.Apply(append(j.name.agentAccess(), deployment)...),
		karmada.OnMember.OC("create", "secret", "generic", agentSecret,
			"--namespace", karmada.AgentNamespace, "--from-file", kubeconfig),
		shell.Line("rm", "-r", folder),
	})
}

// agentContainer has its flags in the command, where `karmadactl unregister` looks for them.
// It is told no zones: they follow the node pools, and it would fail on a Cluster that differs.
func (j joiner) agentContainer(s joining, endpoint string) corev1.Container {
	// The image follows the control plane's version and registry, where hcpkit installed it.
	var installed *karmada.Installation
	if s.plane != nil {
		installed = s.plane.Installed
	}
	return corev1.Container{
		Name:  karmada.AgentName,
		Image: karmada.Wanted(j.cluster.Settings, installed).ImageOf(karmada.AgentName).Image,
		Command: []string{
			"/bin/karmada-agent",
			"--karmada-kubeconfig=/etc/kubeconfig/" + agentSecret,
			"--cluster-name=" + string(j.name),
			"--cluster-api-endpoint=" + endpoint,
			"--cluster-provider=" + s.location.provider,
			"--cluster-region=" + s.location.region,
			"--cluster-namespace=" + karmada.CredentialsNamespace,
			"--leader-elect-resource-namespace=" + karmada.AgentNamespace,
			"--controllers=*",
			"--cluster-status-update-frequency=10s",
			"--metrics-bind-address=:8080",
			"--health-probe-bind-address=0.0.0.0:10357",
			"--v=2",
		},
		Ports:        []corev1.ContainerPort{{Name: "metrics", ContainerPort: 8080, Protocol: corev1.ProtocolTCP}},
		VolumeMounts: []corev1.VolumeMount{{Name: "kubeconfig", MountPath: "/etc/kubeconfig"}},
	}
}

func (n memberName) agentDeployment(container corev1.Container, kubeconfigHash string) *appsv1.Deployment {
	labels := map[string]string{"app": karmada.AgentName}
	volume := corev1.Volume{Name: "kubeconfig"}
	volume.Secret = &corev1.SecretVolumeSource{SecretName: agentSecret}
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{kubeconfigAnnotation: kubeconfigHash}},
		Spec: corev1.PodSpec{
			ServiceAccountName: agentAccount,
			Tolerations:        []corev1.Toleration{{Key: "node-role.kubernetes.io/master", Operator: corev1.TolerationOpExists}},
			Volumes:            []corev1.Volume{volume},
			Containers:         []corev1.Container{container},
		},
	}
	return &appsv1.Deployment{
		ObjectMeta: n.meta(karmada.AgentNamespace, karmada.AgentName),
		Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: pod},
	}
}
