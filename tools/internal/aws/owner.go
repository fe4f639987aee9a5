package aws

import (
	"context"
	"maps"

	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/settings"
)

// The tags that record ownership. Both are set in the creating request.
const (
	infraTag      = "hcpkit-infra-id"
	managementTag = "hcpkit-management-cluster"
)

// owner makes resources in the name of a cluster, or of a management cluster's External DNS.
type owner struct {
	values *settings.Values
	// id is the infra ID, and management the management cluster's UID if it could be read.
	id, management string
	commonTags     map[string]string
	// unusable stops every step.
	unusable  error
	resources []*resource
}

func (o *owner) owns(f found) bool { return f.ours || f.tags[infraTag] == o.id }

// tagsFor is all that the resource should carry.
func (o *owner) tagsFor(r *resource) map[string]string {
	tags := o.ownership()
	maps.Copy(tags, o.commonTags)
	maps.Copy(tags, settings.Tags.Of(o.values))
	maps.Copy(tags, r.tags)
	return tags
}

// ownership is the tags that say whose a resource is. A document carries them as metadata.
func (o *owner) ownership() map[string]string {
	marks := map[string]string{infraTag: o.id}
	if o.management != "" {
		marks[managementTag] = o.management
	}
	return marks
}

func (o *owner) hostedHere(title string, f found) error {
	host := f.tags[managementTag]
	if host == "" || host == o.management {
		return nil
	}
	here := "this one is " + o.management
	if o.management == "" {
		here = "this one cannot be reached"
	}
	return fault.New("%s belongs to a cluster on management cluster %s, and %s", title, host, here).
		Fix("Point MGMT_KUBECONFIG at the cluster whose kube-system namespace has that UID. If it is gone for good, add FORCE=1.")
}

// mayRemove is Guard for each resource, since a cluster may have roles or an issuer but no VPC.
func (o *owner) mayRemove(title string, f *found) error {
	if f == nil || settings.Force.Of(o.values) {
		return nil
	}
	return o.hostedHere(title, *f)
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
