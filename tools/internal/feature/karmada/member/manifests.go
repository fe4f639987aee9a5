package member

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

// The names are those of `karmadactl join` and `register`, so that Karmada's own tools know our members.
const (
	agentAccount = "karmada-agent-sa"
	agentSecret  = "karmada-kubeconfig"
	impersonator = "karmada-impersonator"
	systemLabel  = "karmada.io/system"
)

// besidePlane is the agent's namespace in a cluster whose karmada-system holds a control plane.
// Helm's has a Secret karmada-kubeconfig of its own there, which is the administrator's.
const besidePlane = "karmada-agent"

const (
	// memberLabel names the member that an object was made for. On a namespace it is sharedByMembers.
	memberLabel                = "hcpkit/karmada-member"
	sharedByMembers memberName = "Any" // No member's name has a capital.
)

// memberName yields the objects of one member.
type memberName string

func (n memberName) check() error {
	if n == "" {
		return fault.New("the kubeconfig's context gives no name for the member").Fix("Set KARMADA_MEMBER_NAME.")
	}
	return karmada.CheckMemberName(string(n))
}

func madeForKarmada(obj metav1.Object) bool { return obj.GetLabels()[systemLabel] == "true" }

func (n memberName) owns(obj metav1.Object) bool {
	label := memberName(obj.GetLabels()[memberLabel])
	return kube.Owned(obj) && (label == n || label == sharedByMembers)
}

func (n memberName) meta(namespace, name string) metav1.ObjectMeta {
	meta := kube.Meta(namespace, name)
	meta.Labels[systemLabel] = "true"
	meta.Labels[memberLabel] = string(n)
	return meta
}

func sharedNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: sharedByMembers.meta("", name)}
}

func (n memberName) account() string       { return "karmada-" + string(n) }
func (n memberName) workNamespace() string { return karmada.WorkNamespacePrefix + string(n) }
func (n memberName) agentUser() string     { return "system:karmada:agent:" + string(n) }

// role is a role and its binding. Without a namespace they are the cluster's.
func (n memberName) role(namespace, name string, subject rbacv1.Subject, rules ...rbacv1.PolicyRule) []client.Object {
	subjects := []rbacv1.Subject{subject}
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name}
	if namespace != "" {
		return []client.Object{
			&rbacv1.Role{ObjectMeta: n.meta(namespace, name), Rules: rules},
			&rbacv1.RoleBinding{ObjectMeta: n.meta(namespace, name), Subjects: subjects, RoleRef: ref},
		}
	}
	ref.Kind = "ClusterRole"
	return []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: n.meta("", name), Rules: rules},
		&rbacv1.ClusterRoleBinding{ObjectMeta: n.meta("", name), Subjects: subjects, RoleRef: ref},
	}
}

// allow takes verbs and resources that are parted by spaces.
func allow(verbs, group, resources string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		Verbs:         strings.Fields(verbs),
		APIGroups:     []string{group},
		Resources:     strings.Fields(resources),
		ResourceNames: names,
	}
}

func (n memberName) administrator(role, namespace, account string) []client.Object {
	subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account}
	return n.role("", role, subject, allow("*", "*", "*"), rbacv1.PolicyRule{Verbs: []string{"get"}, NonResourceURLs: []string{"*"}})
}

// accessObjects are how the control plane signs in to the member.
func (n memberName) accessObjects() []client.Object {
	const namespace = karmada.CredentialsNamespace
	objects := []client.Object{sharedNamespace(namespace)}
	for _, account := range []string{impersonator, n.account()} {
		token := &corev1.Secret{ObjectMeta: n.meta(namespace, account), Type: corev1.SecretTypeServiceAccountToken}
		token.Annotations = map[string]string{corev1.ServiceAccountNameKey: account}
		objects = append(objects, &corev1.ServiceAccount{ObjectMeta: n.meta(namespace, account)}, token)
	}
	return append(objects, n.administrator("karmada-controller-manager:"+n.account(), namespace, n.account())...)
}

// tokenCopies are the control plane's Secrets for the member's tokens, still empty.
func (n memberName) tokenCopies() (admin, impersonating *corev1.Secret) {
	admin = &corev1.Secret{ObjectMeta: n.meta(karmada.CredentialsNamespace, string(n))}
	impersonating = &corev1.Secret{ObjectMeta: n.meta(karmada.CredentialsNamespace, string(n)+"-impersonator")}
	return admin, impersonating
}

func (n memberName) credentialObjects() []client.Object {
	admin, impersonating := n.tokenCopies()
	return []client.Object{sharedNamespace(karmada.CredentialsNamespace), admin, impersonating}
}

func (n memberName) agentRole(namespace, suffix string, rules ...rbacv1.PolicyRule) []client.Object {
	agent := rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: n.agentUser()}
	return n.role(namespace, "system:karmada:"+string(n)+":"+suffix, agent, rules...)
}

func (n memberName) agentClusterRole() []client.Object {
	group := karmada.ClusterKind.Group
	return n.agentRole("", "agent",
		allow("get delete", group, "clusters", string(n)),
		allow("create list watch", group, "clusters"),
		allow("update", group, "clusters/status", string(n)),
		allow("get list watch", "config.karmada.io", "resourceinterpreterwebhookconfigurations resourceinterpretercustomizations"),
		allow("get", "", "namespaces"),
		allow("get create update", "coordination.k8s.io", "leases"),
		allow("get create", "certificates.k8s.io", "certificatesigningrequests"),
		allow("list watch", "", "services"),
		allow("create patch update", "", "events"))
}

// agentRoles are all that a Pull member's agent may do on the control plane.
func (n memberName) agentRoles() []client.Object {
	return slices.Concat(
		[]client.Object{&corev1.Namespace{ObjectMeta: n.meta("", n.workNamespace())}},
		n.agentClusterRole(),
		n.agentRole(karmada.CredentialsNamespace, "agent-secret",
			allow("get patch", "", "secrets", string(n), string(n)+"-impersonator"),
			allow("create", "", "secrets")),
		n.agentRole(n.workNamespace(), "agent-work",
			allow("get list watch create update delete", karmada.WorkKind.Group, "works"),
			allow("patch update", karmada.WorkKind.Group, "works/status")),
	)
}

// agentAccess is what the agent needs in the member, apart from its kubeconfig.
func (n memberName) agentAccess(namespace string) []client.Object {
	objects := []client.Object{sharedNamespace(namespace), &corev1.ServiceAccount{ObjectMeta: n.meta(namespace, agentAccount)}}
	return append(objects, n.administrator(karmada.AgentName, namespace, agentAccount)...)
}

// agentObjects names all that every agent has in the member.
func (n memberName) agentObjects(namespace string) []client.Object {
	return append(n.agentAccess(namespace),
		&corev1.Secret{ObjectMeta: n.meta(namespace, agentSecret)},
		&appsv1.Deployment{ObjectMeta: n.meta(namespace, karmada.AgentName)})
}

func (n memberName) pullSecret(namespace string, content []byte) *corev1.Secret {
	secret := karmada.NewPullSecret(namespace, content)
	secret.ObjectMeta = n.meta(namespace, secret.Name)
	return secret
}

// objectsInMember names all that a join may have made there. An agent in either namespace has the same ClusterRole.
func (n memberName) objectsInMember() (objects []client.Object) {
	all := n.accessObjects()
	for _, namespace := range []string{karmada.AgentNamespace, besidePlane} {
		all = slices.Concat(all, n.agentObjects(namespace), []client.Object{n.pullSecret(namespace, nil)})
	}
	for _, obj := range all {
		if !slices.ContainsFunc(objects, func(earlier client.Object) bool { return kube.Title(earlier) == kube.Title(obj) }) {
			objects = append(objects, obj)
		}
	}
	return objects
}

// objectsInPlane names all that a join may have made in the control plane, apart from the Cluster.
func (n memberName) objectsInPlane() []client.Object {
	return append(slices.Concat(n.credentialObjects(), n.agentRoles()), n.signingRequest())
}
