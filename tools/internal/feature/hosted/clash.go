package hosted

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"slices"
	"strings"

	"hcpkit/tools/internal/config/claim"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/clouds"
)

// claimsOf lists what is known of a neighbour's claims. Some count only if it is in that account.
func claimsOf(n platform.Neighbour, account string) []claim.Claim {
	v := settings.New("",
		fromCluster(settings.ClusterName.Setting, n.Name),
		fromCluster(settings.ClusterNamespace.Setting, n.Namespace))
	var theirAccount string
	if n.Record != nil {
		v = v.With(fromCluster(settings.Platform.Setting, n.Record.Platform)).At(n.Record.Placements[0], fromRecord)
		theirAccount = n.Record.Account
	}
	if hc := n.Hosted; hc != nil {
		v = v.With(fromCluster(settings.InfraID.Setting, hc.Spec.InfraID), fromCluster(settings.IssuerURL.Setting, hc.Spec.IssuerURL))
		inCloud := clouds.Describe(hc)
		for setting, value := range inCloud.Claimed {
			v = v.With(fromCluster(setting, value))
		}
		theirAccount = cmp.Or(inCloud.Account, theirAccount)
	}
	return slices.DeleteFunc(claim.Of(v), func(c claim.Claim) bool {
		guessed := n.Record == nil && !v.IsSet(c.Setting)
		elsewhere := c.InAccount && !strings.EqualFold(theirAccount, account)
		return c.Local || guessed || elsewhere || c.InFleetOnly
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
		shared := fault.New("cluster %s would share %s %s with cluster %s", c.Title(), wanted.What, wanted.Value, n.Title())
		if wanted.Workable {
			shared = shared.Unless(fault.Force, "shares it on purpose")
		}
		err := shared.Fix("Give it its own %s. If that is the cluster you mean, restore its CLUSTER_NAME and CLUSTER_NAMESPACE.",
			wanted.Setting.Name)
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
	if c.Imported && (removal || c.Adopt) { // It may well share its issuer, key or network, which their own steps then spare.
		return infraReused(ctx, c)
	}
	if c.Existing != nil || c.Imported || c.Unknown != nil || removal && c.Record != nil {
		return nil //nolint:nilerr // The management cluster's own check reports Unknown.
	}
	others, errs := c.Neighbours(ctx)
	key, _ := c.Keys.Read() // The key's step reports a failure.
	for _, n := range others {
		shared := clash(c, n, account)
		if shared == nil && key != nil && !removal {
			shared = h.sharedKey(ctx, c, key, n)
		}
		errs = errors.Join(errs, shared)
	}
	return c.Override(errs)
}

func (h *Neighbourhood) sharedKey(ctx context.Context, c *platform.Cluster, key *rsa.PrivateKey, n platform.Neighbour) error {
	theirs, err := h.keys.Get(n.Title(), func() (*rsa.PrivateKey, error) {
		_, key, err := readSigningSecret(ctx, h.Mgmt, n)
		return key, err
	})
	if theirs == nil || !theirs.Equal(key) {
		return err
	}
	return fault.New("cluster %s would share the signing key %s with cluster %s",
		c.Title(), files.Display(c.Keys.PrivatePath), n.Title()).
		Unless(fault.Force, "shares it on purpose").
		Fix("Give it its own %s, or leave that unset.", settings.SigningKeyPath.Name)
}
