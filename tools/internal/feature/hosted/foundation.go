package hosted

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// recordsPhase is selected only by the tasks that take everything, or as another step's need.
const recordsPhase = "records"

// Use says which kind of job a Foundation is part of.
type Use int

// The jobs that have a Foundation.
const (
	ForSetup Use = iota
	ForPhases
	ForRemoval
)

// Foundation is all that a cluster stands on: the cloud's steps, and those that AddFoundation puts before them.
type Foundation struct {
	platform.Foundation
	// Steps holds all of them, less the cloud's shared steps that an earlier cluster has added.
	Steps []graph.Node

	namespace graph.Node
}

// AddFoundation adds the key pair and the cloud's steps, after what keeps them from getting lost:
// the folder's owner, the record of where they are, and the signing key's copy on the management cluster.
func AddFoundation(b *graph.Builder, c *platform.Cluster, account platform.Account, cloud platform.Cloud, use Use) Foundation {
	b = b.For(c.Name)
	if c.Imported {
		return addImportedFoundation(b, c, account, cloud, use)
	}
	// A setup that cannot reach the management cluster is refused by its checks, and so needs no other steps.
	withManagement := c.Unknown == nil || use == ForSetup
	// Only a setup compares the settings with an existing cluster, so no single phase may change its record.
	withRecord := withManagement && (use != ForPhases || c.Existing == nil)

	var namespace, record graph.Node
	if withManagement {
		namespace = addNamespace(b, c)
	}
	first := len(b.Steps())
	owner := addFolderOwner(b.In(recordsPhase), c)
	if withRecord {
		record = recorder{c, account, cloud}.add(b.In(recordsPhase), namespace)
	}
	key := c.Keys.Add(b)
	if withManagement {
		key.Copy = signingSecret(c, key).add(b.In(platform.PhaseOIDC), c, key.Private, namespace)
	}
	inCloud := cloud.Add(b.RecordedIn(owner, record), key)
	return Foundation{
		Foundation: inCloud,
		Steps:      append([]graph.Node{namespace}, graph.Nodes(b.Steps()[first:]...)...),
		namespace:  namespace,
	}
}

// addNamespace adds the namespace, in which other clusters may live. So it is never removed, and explained only while missing.
func addNamespace(b *graph.Builder, c *platform.Cluster) graph.Node {
	want := &corev1.Namespace{ObjectMeta: kube.Meta("", c.Namespace)}
	spec := kube.CreateOnce(c.Mgmt, "cluster/namespace/"+c.Namespace, want)
	spec.Remove = nil
	spec.Explain = func(_ context.Context, seen graph.Seen[*corev1.Namespace]) []string {
		if seen.Exists {
			return nil
		}
		return kube.ExplainCreate(want)
	}
	return graph.Add(b.Shared().In("namespace"), spec)
}
