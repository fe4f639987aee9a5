package azure

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/ownership"
	"hcpkit/tools/internal/platform/azure/access"
)

// The tags that record ownership. Users' resources carry them, so they never change.
const (
	tagInfraID    = "hcpkit-infra-id"
	tagCluster    = "hcpkit-cluster"
	tagManagement = "hcpkit-management-cluster"
	tagShared     = "hcpkit-shared"
)

// tags are Azure's, whose names ignore case.
type tags map[string]*string

func (t tags) get(name string) string {
	for key, text := range t {
		if strings.EqualFold(key, name) {
			return value(text)
		}
	}
	return ""
}

// words writes the tags as az takes them.
func (t tags) words() []string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		words = append(words, name+"="+value(t[name]))
	}
	return words
}

// tenure says whose a resource may be.
type tenure int

const (
	// exclusive resources belong to one cluster, and another's is refused.
	exclusive tenure = iota
	// borrowable resources belong to one cluster, and another may use them.
	borrowable
	// shared resources belong to no cluster, and go when they are empty.
	shared
	// brought resources are the user's own, named by ID.
	brought
)

// marks are the tags that say whose a new resource is.
func (c *Cloud) marks(own tenure) tags {
	if own == shared {
		return tags{tagShared: new("true")}
	}
	marks := tags{tagInfraID: &c.infraID, tagCluster: new(c.Title())}
	if c.managementUID != "" {
		marks[tagManagement] = &c.managementUID
	}
	return marks
}

func (c *Cloud) tagsFor(own tenure) tags {
	all := c.marks(own)
	for name, text := range settings.Tags.Of(c.Settings) {
		all[name] = &text
	}
	return all
}

// owner is what the tags say of a resource's owner.
func (t tags) owner() ownership.Marks {
	return ownership.Marks{Shared: t.get(tagShared) != "", InfraID: t.get(tagInfraID), Cluster: t.get(tagCluster), Management: t.get(tagManagement)}
}

func (c *Cloud) verdict(own tenure, have tags) ownership.Verdict {
	marks, want := have.owner(), c.marks(own).owner()
	if want.Brought = own == brought; marks.InfraID == "" {
		marks.Cluster = "" // Removing the infra ID's tag is how a user keeps a resource for good.
	}
	return ownership.Judge(marks, want)
}

func (c *Cloud) owns(own tenure, have tags) bool { return c.verdict(own, have).Taken(false) }

// judge says whose an existing resource is, and which of the wanted tags it lacks.
func (c *Cloud) judge(title string, own tenure, have, want tags) graph.State {
	verdict := c.verdict(own, have)
	state := verdict.State(settings.Adopt.Of(c.Settings))
	if state.Foreign {
		if own == exclusive && verdict != ownership.Adoptable {
			state.Conflict = belongsElsewhere(title, have)
		}
		return state
	}
	if own == shared {
		want = c.marks(shared) // Its clusters may each have other TAGS.
	}
	state.Conflict = c.Settings.Override(c.hostedElsewhere(have))
	for _, name := range slices.Sorted(maps.Keys(want)) {
		state.Diffs = append(state.Diffs, graph.Compare(tagField+name, value(want[name]), have.get(name))...)
	}
	return state
}

const tagField = "tag "

func isTagDiff(d graph.Diff) bool { return strings.HasPrefix(d.Field, tagField) }

func belongsElsewhere(title string, have tags) error {
	if have.get(tagInfraID) == "" {
		return fault.New("%s is shared between clusters", title).Fix("Give this cluster a name of its own for it.")
	}
	return fault.New("%s belongs to another cluster, %s (infra ID %s)", title, have.get(tagCluster), have.get(tagInfraID)).
		Fix("Give this cluster its own PREFIX. If that is the cluster you mean, restore its CLUSTER_NAME, CLUSTER_NAMESPACE and INFRA_ID.")
}

func (c *Cloud) hostedElsewhere(have tags) error {
	if c.verdict(exclusive, have) != ownership.AnotherManagements {
		return nil
	}
	return ownership.HostedElsewhere("cluster "+c.Name, have.get(tagManagement), c.managementUID+" at "+c.Mgmt.Address())
}

// addTags leaves the resource and its other tags as they are.
func (a *Account) addTags(ctx context.Context, id string, more tags) error {
	_, err := access.Complete(ctx, func() (*runtime.Poller[armresources.TagsClientUpdateAtScopeResponse], error) {
		return a.resources.NewTagsClient().BeginUpdateAtScope(ctx, strings.TrimPrefix(id, "/"), armresources.TagsPatchResource{
			Operation: new(armresources.TagsPatchOperationMerge), Properties: &armresources.Tags{Tags: more},
		}, nil)
	})
	return err
}
