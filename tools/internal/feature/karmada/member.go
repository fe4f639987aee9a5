package karmada

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// Phase holds the steps of joining and leaving.
const Phase = "karmada"

// membershipAnnotation is on the HostedCluster from before the first write of a join until after the last of an unjoin.
const membershipAnnotation = "hcpkit/karmada"

type membership struct {
	Name memberName `json:"name"`
	Mode Mode       `json:"mode"`
	// ID and Plane are the UIDs of kube-system in the member and in the control plane.
	ID     string `json:"id"`
	Plane  string `json:"plane"`
	Server string `json:"server"`
}

// Joined reports whether hcpkit has joined the cluster, or begun to. It costs no request.
func Joined(c *platform.Cluster) bool {
	return c.Existing != nil && c.Existing.Annotations[membershipAnnotation] != ""
}

// asked returns the mode that the cluster's KARMADA_MEMBER asks for, or "".
func asked(v *settings.Values) Mode { return modeOf(settings.KarmadaMember.Of(v)) }

func modeOf(text string) Mode { return map[string]Mode{"push": Push, "pull": Pull}[text] }

// member is what a hosted cluster's steps share. They run one after another.
type member struct {
	cluster *platform.Cluster
	karmada *Plane
	name    memberName
	// recorded is nil unless the HostedCluster bears a membership.
	recorded *membership
	faulty   error

	plane *connection
	// hosted is nil while the cluster's API server is not up.
	hosted *kube.Client
	id     string
}

func newMember(c *platform.Cluster, p *Plane) *member {
	m := &member{cluster: c, karmada: p, name: memberName(settings.KarmadaMemberName.Of(c.Settings)), faulty: c.Unknown}
	if Joined(c) {
		m.recorded = &membership{}
		if err := json.Unmarshal([]byte(c.Existing.Annotations[membershipAnnotation]), m.recorded); err != nil || m.recorded.Name == "" {
			m.faulty = fault.New("annotation %s of HostedCluster %s is not as hcpkit wrote it", membershipAnnotation, c.Name).
				Fix("Remove it with `%s`, and run `%s`.", kube.OC(c.Existing, "annotate", membershipAnnotation+"-"), tasks.KarmadaJoin)
		} else {
			m.name = m.recorded.Name
		}
	}
	return m
}

// reachPlane refuses a control plane other than the one that the cluster joined.
func (m *member) reachPlane(ctx context.Context) error {
	plane, err := m.karmada.connect(ctx)
	if err != nil {
		return err
	}
	if m.recorded != nil && m.recorded.Plane != plane.uid {
		return fault.New("the cluster joined a Karmada at %s, and the settings lead to another, at %s", m.recorded.Server, plane.Config.Host).
			Fix("Point KARMADA_KUBECONFIG or KARMADA_HOST_KUBECONFIG at the first. If it is gone, run `%s`.", tasks.KarmadaUnjoin.With("FORCE=1"))
	}
	m.plane = plane
	return nil
}

// reachHosted leaves m.hosted nil, without an error, while the cluster is not available.
func (m *member) reachHosted(ctx context.Context) (*hyperv1.HostedCluster, error) {
	c := m.cluster
	var hc hyperv1.HostedCluster
	if found, err := c.Mgmt.Find(ctx, c.Namespace, c.Name, &hc); !found {
		return nil, err
	}
	if hc.Status.KubeConfig == nil || !readiness.Available(&hc) {
		return &hc, nil
	}
	hosted, err := hosted.Hosted(ctx, c.Mgmt, &hc)
	if err == nil {
		m.id, err = hosted.UID(ctx)
	}
	if err != nil {
		return &hc, fault.New("hosted cluster %s: %w", c.Name, err).Fix("This machine must be able to reach its API server. `%s` looks for the cause.", tasks.Doctor)
	}
	m.hosted = hosted
	return &hc, nil
}

func (m *member) hostedCluster() *hyperv1.HostedCluster {
	return &hyperv1.HostedCluster{ObjectMeta: metav1.ObjectMeta{Namespace: m.cluster.Namespace, Name: m.cluster.Name}}
}

// record writes the membership, or with nil removes it.
func (m *member) record(ctx context.Context, record *membership) error {
	var value *string
	if record != nil {
		text, err := json.Marshal(record)
		if err != nil {
			return err
		}
		value = new(string(text))
	}
	quoted, err := json.Marshal(value)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, membershipAnnotation, quoted)
	if err := m.cluster.Mgmt.Patch(ctx, m.hostedCluster(), client.RawPatch(types.MergePatchType, patch)); err != nil {
		return err
	}
	m.recorded = record
	return nil
}

func (m *member) registration(ctx context.Context) (*registration, error) {
	return find[registration](ctx, m.plane.Client, clusterKind, "", string(m.name))
}

// explainKubeconfigs opens a script's part on Karmada.
func (m *member) explainKubeconfigs() []string {
	c := m.cluster
	return []string{
		planeNote,
		shell.Capture(memberVar, "mktemp"),
		shell.Cmd("oc", "extract", "secret/"+c.Name+"-admin-kubeconfig", "--namespace", c.Namespace, "--keys", "kubeconfig", "--to", "-") +
			" > " + shell.Quote(shell.Var(memberVar)),
	}
}

// check refuses names that Karmada would, or that would clash with the impersonator's objects.
func (n memberName) check() error {
	var err error
	switch {
	case len(n) > 48:
		err = errors.New("is longer than 48 characters")
	case n == "impersonator" || strings.HasSuffix(string(n), "-impersonator"):
		err = errors.New(`ends in "impersonator", which Karmada adds to the names of its own Secrets`)
	default:
		return nil
	}
	return fault.New("the member name %s %w", n, err).Fix("Set KARMADA_MEMBER_NAME to another name.")
}

// locate says where a cluster runs, in the terms of the nodes' own topology labels.
// A pool on AWS names only its subnet, so zones also come from the nodes.
func locate(hc *hyperv1.HostedCluster, pools []hyperv1.NodePool, nodes []corev1.Node) (provider, region string, zones []string) {
	switch p := hc.Spec.Platform; {
	case p.Azure != nil:
		region = p.Azure.Location
	case p.AWS != nil:
		region = p.AWS.Region
		if config := p.AWS.CloudProviderConfig; config != nil && config.Zone != "" {
			zones = append(zones, config.Zone)
		}
	}
	for _, pool := range pools {
		if azure := pool.Spec.Platform.Azure; azure != nil && azure.AvailabilityZone != "" {
			zones = append(zones, region+"-"+azure.AvailabilityZone)
		}
	}
	for _, node := range nodes {
		// An Azure node outside any zone has the number of its fault domain here.
		if zone := node.Labels[corev1.LabelTopologyZone]; zone != "" && hc.Spec.Platform.Azure == nil {
			zones = append(zones, zone)
		}
	}
	slices.Sort(zones)
	return strings.ToLower(string(hc.Spec.Platform.Type)), region, slices.Compact(zones)
}
