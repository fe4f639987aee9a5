package aws

import (
	"cmp"
	"context"
	"maps"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/ownership"
)

// The tags that record ownership. They are set in the creating request.
const (
	// clusterTitleTag holds "namespace/name". Older resources lack it, and are not given it.
	clusterTitleTag = "hcpkit-cluster"
	infraTag        = "hcpkit-infra-id"
	managementTag   = "hcpkit-management-cluster"
)

// dnsOwnerPrefix starts what stands for an infra ID on the resources of External DNS.
const dnsOwnerPrefix = "external-dns-"

// owner makes resources in the name of a cluster, or of a management cluster's External DNS.
type owner struct {
	values *settings.Values
	// id is the infra ID, and management the management cluster's UID if it could be read.
	id, management string
	// title is the cluster's "namespace/name".
	title      string
	commonTags map[string]string
	// unusable stops every step.
	unusable  error
	resources []*resource
}

func (o *owner) verdict(f found) ownership.Verdict {
	have := ownership.Marks{Made: f.ours, InfraID: f.tags[infraTag], Management: f.tags[managementTag]}
	if have.InfraID != "" {
		have.Cluster = f.tags[clusterTitleTag]
	}
	return ownership.Judge(have, ownership.Marks{InfraID: o.id, Cluster: o.title, Management: o.management})
}

func (o *owner) owns(f found) bool { return o.verdict(f).Taken(false) }

// takes is owns, or what ADOPT=1 makes ours. Even that takes nothing from another cluster.
func (o *owner) takes(f found) bool { return o.verdict(f).Taken(settings.Adopt.Of(o.values)) }

// tagsFor is all that the resource should carry.
func (o *owner) tagsFor(r *resource) map[string]string {
	tags := o.marks()
	maps.Copy(tags, o.commonTags)
	maps.Copy(tags, settings.Tags.Of(o.values))
	maps.Copy(tags, r.tags)
	return tags
}

// marks are the tags that say whose a resource is. A document carries them as metadata.
func (o *owner) marks() map[string]string {
	marks := map[string]string{infraTag: o.id}
	if o.title != "" {
		marks[clusterTitleTag] = o.title
	}
	if o.management != "" {
		marks[managementTag] = o.management
	}
	return marks
}

// hostedHere refuses what records another management cluster, or one that cannot be reached.
func (o *owner) hostedHere(f found) error {
	host := f.tags[managementTag]
	if host == "" || host == o.management || !o.owns(f) {
		return nil
	}
	return ownership.HostedElsewhere(cmp.Or(o.title, o.id), host, cmp.Or(o.management, "one that cannot be reached"))
}

// mayRemove is Guard for each resource, since a cluster may have roles or an issuer but no VPC.
func (o *owner) mayRemove(f *found) error {
	if f == nil || settings.Force.Of(o.values) {
		return nil
	}
	return o.hostedHere(*f)
}

// mayMove says what is at stake when another management cluster hosts the resource, and which switch allows the move.
// On AWS, ADOPT=1 allows it too.
func (o *owner) mayMove(f found) (fault.Switch, error) {
	err := o.hostedHere(f)
	if settings.Adopt.Of(o.values) && !settings.Force.Of(o.values) {
		return fault.Adopt, fault.Warn("%s overrides this refusal: %s. Nothing brings over the cluster's data, and its machines lose their control plane", fault.Adopt.On(), err.Error())
	}
	return fault.Force, o.values.Override(err)
}

type look = func(context.Context) (graph.State, error)

func (o *owner) ifUsable(next look) look {
	return func(ctx context.Context) (graph.State, error) {
		if o.unusable != nil {
			return graph.State{}, o.unusable
		}
		return next(ctx)
	}
}
