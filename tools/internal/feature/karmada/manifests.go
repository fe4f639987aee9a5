package karmada

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/kube"
)

// The names are those of `karmadactl join` and `register`, so that Karmada's own tools know our members.
const (
	credentialsNamespace = "karmada-cluster"
	agentNamespace       = "karmada-system"
	agentName            = "karmada-agent"
	agentAccount         = "karmada-agent-sa"
	agentSecret          = "karmada-kubeconfig"
	impersonator         = "karmada-impersonator"
	systemLabel          = "karmada.io/system"

	// memberLabel names the member that an object was made for. On a namespace it is sharedByMembers.
	memberLabel     = "hcpkit/karmada-member"
	sharedByMembers = "Any" // No member's name has a capital.
)

// memberName yields the objects of one member.
type memberName string

func madeForKarmada(obj metav1.Object) bool { return obj.GetLabels()[systemLabel] == "true" }

func (n memberName) owns(obj metav1.Object) bool {
	label := obj.GetLabels()[memberLabel]
	return kube.Owned(obj) && (label == string(n) || label == sharedByMembers)
}

func (n memberName) meta(namespace, name string) metav1.ObjectMeta {
	meta := kube.Meta(namespace, name)
	meta.Labels[systemLabel], meta.Labels[memberLabel] = "true", string(n)
	return meta
}

func sharedNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: memberName(sharedByMembers).meta("", name)}
}

func (n memberName) account() string        { return "karmada-" + string(n) }
func (n memberName) executionSpace() string { return "karmada-es-" + string(n) }
func (n memberName) agentUser() string      { return "system:karmada:agent:" + string(n) }

func (n memberName) clusterRole(name string, subject rbacv1.Subject, rules ...rbacv1.PolicyRule) []client.Object {
	return []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: n.meta("", name), Rules: rules},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: n.meta("", name), Subjects: []rbacv1.Subject{subject},
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
		},
	}
}

func (n memberName) role(namespace, name string, subject rbacv1.Subject, rules ...rbacv1.PolicyRule) []client.Object {
	return []client.Object{
		&rbacv1.Role{ObjectMeta: n.meta(namespace, name), Rules: rules},
		&rbacv1.RoleBinding{
			ObjectMeta: n.meta(namespace, name), Subjects: []rbacv1.Subject{subject},
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
		},
	}
}

func allow(verbs, group, resources string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources), ResourceNames: names}
}

func (n memberName) administrator(role, namespace, account string) []client.Object {
	return n.clusterRole(role, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account},
		allow("*", "*", "*"), rbacv1.PolicyRule{Verbs: []string{"get"}, NonResourceURLs: []string{"*"}})
}

// access is how the control plane signs in to the member.
func (n memberName) access() []client.Object {
	objects := []client.Object{sharedNamespace(credentialsNamespace)}
	for _, account := range []string{impersonator, n.account()} {
		token := &corev1.Secret{ObjectMeta: n.meta(credentialsNamespace, account), Type: corev1.SecretTypeServiceAccountToken}
		token.Annotations = map[string]string{corev1.ServiceAccountNameKey: account}
		objects = append(objects, &corev1.ServiceAccount{ObjectMeta: n.meta(credentialsNamespace, account)}, token)
	}
	return append(objects, n.administrator("karmada-controller-manager:"+n.account(), credentialsNamespace, n.account())...)
}

// credentials are the control plane's copies of the member's tokens, still empty.
func (n memberName) credentials() (admin, impersonating *corev1.Secret) {
	return &corev1.Secret{ObjectMeta: n.meta(credentialsNamespace, string(n))},
		&corev1.Secret{ObjectMeta: n.meta(credentialsNamespace, string(n)+"-impersonator")}
}

func (n memberName) credentialObjects() []client.Object {
	admin, impersonating := n.credentials()
	return []client.Object{sharedNamespace(credentialsNamespace), admin, impersonating}
}

func (n memberName) agentSubject() rbacv1.Subject {
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: n.agentUser()}
}

func (n memberName) agentClusterRole() []client.Object {
	name := string(n)
	return n.clusterRole("system:karmada:"+name+":agent", n.agentSubject(),
		allow("get delete", clusterKind.Group, "clusters", name),
		allow("create list watch", clusterKind.Group, "clusters"),
		allow("update", clusterKind.Group, "clusters/status", name),
		allow("get list watch", "config.karmada.io", "resourceinterpreterwebhookconfigurations resourceinterpretercustomizations"),
		allow("get", "", "namespaces"),
		allow("get create update", "coordination.k8s.io", "leases"),
		allow("get create", "certificates.k8s.io", "certificatesigningrequests"),
		allow("list watch", "", "services"),
		allow("create patch update", "", "events"))
}

// agentRights is all that a Pull member's agent may do on the control plane.
func (n memberName) agentRights() []client.Object {
	name, prefix, agent := string(n), "system:karmada:"+string(n), n.agentSubject()
	objects := append([]client.Object{&corev1.Namespace{ObjectMeta: n.meta("", n.executionSpace())}}, n.agentClusterRole()...)
	objects = append(objects, n.role(credentialsNamespace, prefix+":agent-secret", agent,
		allow("get patch", "", "secrets", name, name+"-impersonator"),
		allow("create", "", "secrets"))...)
	return append(objects, n.role(n.executionSpace(), prefix+":agent-work", agent,
		allow("get list watch create update delete", workKind.Group, "works"),
		allow("patch update", workKind.Group, "works/status"))...)
}

// agentAccess is what the agent needs in the member, apart from its kubeconfig.
func (n memberName) agentAccess() []client.Object {
	objects := []client.Object{sharedNamespace(agentNamespace), &corev1.ServiceAccount{ObjectMeta: n.meta(agentNamespace, agentAccount)}}
	return append(objects, n.administrator(agentName, agentNamespace, agentAccount)...)
}

func (n memberName) agentObjects() []client.Object {
	return append(n.agentAccess(), &corev1.Secret{ObjectMeta: n.meta(agentNamespace, agentSecret)},
		&appsv1.Deployment{ObjectMeta: n.meta(agentNamespace, agentName)})
}

// credentialAnnotation restarts the agent when its kubeconfig changes.
const credentialAnnotation = "hcpkit/kubeconfig-sha256"

// agent has its flags in the command, where `karmadactl unregister` looks for them.
// It is told no zones: they follow the node pools, and it would fail on a Cluster that differs.
func (n memberName) agent(image string, spec registrationSpec, credentialHash string) *appsv1.Deployment {
	labels := map[string]string{"app": agentName}
	return &appsv1.Deployment{ObjectMeta: n.meta(agentNamespace, agentName), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{credentialAnnotation: credentialHash}},
			Spec: corev1.PodSpec{
				ServiceAccountName: agentAccount,
				Tolerations:        []corev1.Toleration{{Key: "node-role.kubernetes.io/master", Operator: corev1.TolerationOpExists}},
				Volumes:            []corev1.Volume{{Name: "kubeconfig", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: agentSecret}}}},
				Containers: []corev1.Container{{
					Name: agentName, Image: image,
					Command: []string{
						"/bin/karmada-agent",
						"--karmada-kubeconfig=/etc/kubeconfig/" + agentSecret,
						"--cluster-name=" + string(n),
						"--cluster-api-endpoint=" + spec.APIEndpoint,
						"--cluster-provider=" + spec.Provider,
						"--cluster-region=" + spec.Region,
						"--cluster-namespace=" + credentialsNamespace,
						"--leader-elect-resource-namespace=" + agentNamespace,
						"--controllers=*",
						"--cluster-status-update-frequency=10s",
						"--metrics-bind-address=:8080",
						"--health-probe-bind-address=0.0.0.0:10357",
						"--v=2",
					},
					Ports:        []corev1.ContainerPort{{Name: "metrics", ContainerPort: 8080, Protocol: corev1.ProtocolTCP}},
					VolumeMounts: []corev1.VolumeMount{{Name: "kubeconfig", MountPath: "/etc/kubeconfig"}},
				}},
			},
		},
	}}
}
