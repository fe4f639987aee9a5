package hosted

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/signing"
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

// Foundation is the cloud's steps and the key pair, after what keeps them from getting lost:
// the folder's owner, the record of where they are, and the signing key's copy on the management cluster.
func Foundation(c *platform.Cluster, account platform.Account, cloud platform.Cloud, use Use) []*graph.Step {
	// A setup that cannot reach the management cluster is refused by its checks, and so needs no other steps.
	withManagement := c.Unknown == nil || use == ForSetup
	own := slices.DeleteFunc(slices.Clone(cloud.Steps()), func(step *graph.Step) bool { return step.Cluster == "" })
	names := graph.Names(own)
	first := graph.For(c.Name, recordsPhase, ownerStep(c))
	var signingKey []*graph.Step
	if withManagement {
		// Only a setup compares the settings with an existing cluster, so no single phase may change its record.
		if use != ForPhases || c.Existing == nil {
			first = append(first, graph.For(c.Name, recordsPhase, recording{c, account, cloud}.step())...)
		}
		signingKey = keepKeyBefore(c, own)
	}
	for _, step := range first {
		step.Records = names
	}
	for _, step := range own {
		if !slices.ContainsFunc(step.Needs, func(need string) bool { return slices.Contains(names, need) }) {
			step.Needs = slices.Concat(step.Needs, graph.Names(first))
		}
	}
	if withManagement {
		first = append(graph.For("", "namespace", sharedNamespace(c)), first...)
	}
	return slices.Concat(first, c.Keys.Steps(), signingKey, cloud.Steps())
}

// sharedNamespace is never removed, and explained only while it is missing, since other clusters may live in it.
func sharedNamespace(c *platform.Cluster) *graph.Step {
	step := c.Mgmt.ObjectStep(namespaceStep(c), &corev1.Namespace{ObjectMeta: kube.Meta("", c.Namespace)})
	look, explain := step.Look, step.Explain
	var seen graph.State
	step.Look = func(ctx context.Context) (_ graph.State, err error) {
		seen, err = look(ctx)
		return seen, err
	}
	step.Explain = func() []string {
		if seen.Exists {
			return nil
		}
		return explain()
	}
	step.Remove = nil
	return step
}

// keepKeyBefore puts the signing key's Secret before the issuer, which is the first step to need the key, and in its phase.
func keepKeyBefore(c *platform.Cluster, steps []*graph.Step) []*graph.Step {
	name := secretNamesOf(c).signing
	at := slices.IndexFunc(steps, func(step *graph.Step) bool { return slices.Contains(step.Needs, signing.KeyStep) })
	if name == "" || at < 0 {
		return nil
	}
	issuer, secret := steps[at], signingSecret(c, name).asStep(c)
	issuer.Needs = append(slices.Clip(issuer.Needs), secret.Name)
	secret.Records = append([]string{issuer.Name}, slices.DeleteFunc(slices.Clone(issuer.Needs), func(need string) bool {
		return need == secret.Name || !slices.Contains(graph.Names(steps), need)
	})...)
	return graph.For(c.Name, issuer.Phase, secret)
}
