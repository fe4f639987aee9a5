package hosted

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/claim"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/platform"
)

// claimsOf lists what is known of a neighbour's claims. Resource groups count only within account.
func claimsOf(n platform.Neighbour, account string) []claim.Claim {
	given := func(s *settings.Setting, text string) settings.Given {
		return settings.Given{Name: s.Name, Text: text, Origin: FromCluster}
	}
	v := settings.New("", given(settings.ClusterName.Setting, n.Name), given(settings.ClusterNamespace.Setting, n.Namespace))
	in := ""
	if n.Record != nil {
		v, in = v.With(given(settings.Platform.Setting, n.Record.Platform)).At(n.Record.Placements[0], fromRecord), n.Record.Account
	}
	if hc := n.Hosted; hc != nil {
		v = v.With(given(settings.InfraID.Setting, hc.Spec.InfraID), given(settings.IssuerURL.Setting, hc.Spec.IssuerURL))
		if azure := hc.Spec.Platform.Azure; azure != nil {
			v, in = v.With(given(settings.ManagedGroup.Setting, azure.ResourceGroupName)), azure.SubscriptionID
		}
	}
	return slices.DeleteFunc(claim.Of(v), func(c claim.Claim) bool {
		guessed := n.Record == nil && !v.IsSet(c)
		return c.Local || guessed || c.Setting == settings.KarmadaMemberName.Setting || c.What == claim.Group && !strings.EqualFold(in, account)
	})
}

// clash is the first thing that the cluster would share with a neighbour. One that cannot work comes first.
func clash(c *platform.Cluster, n platform.Neighbour, account string) error {
	var first error
	theirs := claimsOf(n, account)
	for _, wanted := range claim.Of(c.Settings) {
		if !slices.ContainsFunc(theirs, wanted.Clashes) {
			continue
		}
		problem := fault.New("cluster %s would share %s %s with cluster %s", c.Title(), wanted.What, wanted.Value, n.Title())
		if wanted.Workable {
			problem = problem.Unless(fault.Force, "shares it on purpose")
		}
		err := problem.Fix("Give it its own %s. If that is the cluster you mean, restore its CLUSTER_NAME and CLUSTER_NAMESPACE.", wanted.Setting.Name)
		if !wanted.Workable {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// Clashes refuses a cluster that does not exist yet and would share with another what a fleet's clusters may not.
// In a removal, such settings are a slip that would hit the other cluster.
func (h *Neighbourhood) Clashes(ctx context.Context, c *platform.Cluster, account string, removal bool) error {
	if c.Existing != nil || c.Unknown != nil || removal && c.Record != nil {
		return nil //nolint:nilerr // The management cluster's own check reports Unknown.
	}
	others, err := c.Neighbours(ctx)
	key, _ := c.Keys.Read() // The key's step reports a failure.
	faults := []error{err}
	for _, n := range others {
		shared := clash(c, n, account)
		if shared == nil && key != nil && !removal {
			shared = h.sharedKey(ctx, c, key, n)
		}
		faults = append(faults, shared)
	}
	return c.Settings.Override(errors.Join(faults...))
}

func (h *Neighbourhood) sharedKey(ctx context.Context, c *platform.Cluster, key *rsa.PrivateKey, n platform.Neighbour) error {
	theirs, err := h.keyOf(ctx, n)
	if theirs == nil || !theirs.Equal(key) {
		return err
	}
	return fault.New("cluster %s would share the signing key %s with cluster %s", c.Title(), files.Display(c.Keys.PrivatePath), n.Title()).
		Unless(fault.Force, "shares it on purpose").Fix("Give it its own %s, or leave that unset.", settings.SigningKeyPath.Name)
}

// takenPools refuses the names of first pools that another cluster's pools bear.
func (s *submission) takenPools(ctx context.Context, want Manifests) error {
	var faults []error
	for _, pool := range want.Pools {
		var live hyperv1.NodePool
		found, err := s.c.Mgmt.Find(ctx, s.c.Namespace, pool.Typed.Name, &live)
		if found && live.Spec.ClusterName != s.c.Name {
			err = fault.New("node pool %s already belongs to cluster %s", live.Name, live.Spec.ClusterName).Fix("Choose another PREFIX or CLUSTER_NAME.")
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}
