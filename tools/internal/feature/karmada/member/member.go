// Package member joins hosted clusters to Karmada, and takes them out again.
package member

import (
	"context"
	"encoding/json"
	"fmt"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// The steps that joining and leaving both have.
const (
	membershipStep  = "karmada/membership"
	accessStep      = "karmada/access"
	credentialsStep = "karmada/credentials"
	clusterStep     = "karmada/cluster"
)

// membershipAnnotation is on the HostedCluster from before the first write of a join until after the last of an unjoin.
const membershipAnnotation = "hcpkit/karmada"

// membership is the annotation's content.
type membership struct {
	Name memberName   `json:"name"`
	Mode karmada.Mode `json:"mode"`
	// ID and Plane are the UIDs of kube-system in the member and in the control plane.
	ID     string `json:"id"`
	Plane  string `json:"plane"`
	Server string `json:"server"`
}

// member is what is known of a cluster before any step has looked.
type member struct {
	cluster *platform.Cluster
	plane   *karmada.Plane
	// name is the recorded one, or else that of the settings. askedName is empty unless the user has set one.
	name, askedName memberName
	// recorded is nil unless the HostedCluster bore a membership when the run began.
	recorded *membership
	// err says why it is not known whether the cluster has joined.
	err error
}

// sides are the two API servers of a membership. Each is nil if it has not been reached.
type sides struct {
	plane  *karmada.Client
	hosted *kube.Client
	// id is the hosted cluster's, as in membership.
	id string
}

func newMember(c *platform.Cluster, plane *karmada.Plane) member {
	m := member{cluster: c, plane: plane, name: memberName(settings.KarmadaMemberName.Of(c.Settings)), err: c.Unknown}
	if c.Settings.IsSet(settings.KarmadaMemberName) {
		m.askedName = m.name
	}
	if c.Existing == nil || c.Existing.Annotations[membershipAnnotation] == "" {
		return m
	}
	m.recorded = &membership{}
	if json.Unmarshal([]byte(c.Existing.Annotations[membershipAnnotation]), m.recorded) != nil || m.recorded.Name == "" {
		m.err = fault.New("annotation %s of HostedCluster %s is not as hcpkit wrote it", membershipAnnotation, c.Name).
			Fix("Remove it with `%s`, and run `%s`.", m.explainForget(), tasks.KarmadaJoin)
		return m
	}
	m.name = m.recorded.Name
	return m
}

// modes maps the words of KARMADA_MEMBER and MODE. It has none for "none".
var modes = map[string]karmada.Mode{"push": karmada.Push, "pull": karmada.Pull}

// askedMode is the mode that the cluster's KARMADA_MEMBER asks for, or "".
func askedMode(c *platform.Cluster) karmada.Mode { return modes[settings.KarmadaMember.Of(c.Settings)] }

// connectPlane refuses a control plane other than the one that the cluster joined.
func (m member) connectPlane(ctx context.Context) (*karmada.Client, error) {
	plane, err := m.plane.Connect(ctx)
	if err != nil || m.recorded == nil || m.recorded.Plane == plane.ID {
		return plane, err
	}
	const another = "the cluster joined a Karmada at %s, and the settings lead to another, at %s"
	return nil, fault.New(another, m.recorded.Server, plane.Config.Host).
		Fix("Point KARMADA_KUBECONFIG or KARMADA_HOST_KUBECONFIG at the first. If it is gone, run `%s`.",
			tasks.KarmadaUnjoin.With("FORCE=1"))
}

// connectHosted sets s.hosted and s.id if the cluster is available. It returns the HostedCluster, or nil if there is none.
func (s *sides) connectHosted(ctx context.Context, c *platform.Cluster) (*hyperv1.HostedCluster, error) {
	hc := &hyperv1.HostedCluster{}
	if found, err := c.Mgmt.Find(ctx, c.Namespace, c.Name, hc); !found {
		return nil, err
	}
	if hc.Status.KubeConfig == nil || !readiness.Available(hc) {
		return hc, nil
	}
	connected, err := hosted.Connect(ctx, c.Mgmt, hc)
	if err == nil {
		s.id, err = connected.UID(ctx)
	}
	if err != nil {
		return hc, fault.New("hosted cluster %s: %w", c.Name, err).
			Fix("This machine must be able to reach its API server. `%s` looks for the cause.", tasks.Doctor)
	}
	s.hosted = connected
	return hc, nil
}

// findCluster returns Karmada's Cluster of the member's name, or nil.
func (m member) findCluster(ctx context.Context, s sides) (*karmada.Cluster, error) {
	return kube.FindAs[karmada.Cluster](ctx, s.plane.Client, karmada.ClusterKind, "", string(m.name))
}

func (m member) membershipTitle() string {
	return "record of Karmada membership on HostedCluster " + m.cluster.Name
}

func (m member) hostedCluster() *hyperv1.HostedCluster {
	return &hyperv1.HostedCluster{ObjectMeta: metav1.ObjectMeta{Namespace: m.cluster.Namespace, Name: m.cluster.Name}}
}

// annotate sets the membership's annotation, or with nil removes it.
func (m member) annotate(ctx context.Context, text *string) error {
	value, err := json.Marshal(text)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, membershipAnnotation, value)
	return m.cluster.Mgmt.Patch(ctx, m.hostedCluster(), client.RawPatch(types.MergePatchType, patch))
}

// explainForget is the command that removes the annotation.
func (m member) explainForget() string {
	return kube.OC(m.hostedCluster(), "annotate", membershipAnnotation+"-")
}

var planeNote = shell.Comment(string(karmada.OnPlane) + " must hold the path of Karmada's kubeconfig, which " +
	tasks.KarmadaKubeconfig.Name + " prints.")

// explainKubeconfigs opens a script's part on Karmada.
func (m member) explainKubeconfigs() []string {
	const variable = string(karmada.OnMember)
	secret := "secret/" + m.cluster.Name + "-admin-kubeconfig"
	extract := shell.Cmd("oc", "extract", secret, "--namespace", m.cluster.Namespace, "--keys", "kubeconfig", "--to", "-")
	return []string{planeNote, shell.Capture(variable, "mktemp"), extract + " > " + shell.Quote(shell.Var(variable))}
}
