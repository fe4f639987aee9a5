package azure

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"hcpkit/tools/internal/azure/access"
	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/settings"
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

// ownership says whose a resource may be.
type ownership int

const (
	// exclusive resources belong to one cluster, and another's is refused.
	exclusive ownership = iota
	// borrowable resources belong to one cluster, and another may use them.
	borrowable
	// shared resources belong to no cluster, and go when they are empty.
	shared
	// brought resources are the user's own, named by ID.
	brought
)

// marks are the tags that say whose a new resource is.
func (c *Cloud) marks(own ownership) tags {
	if own == shared {
		return tags{tagShared: new("true")}
	}
	marks := tags{tagInfraID: &c.infraID, tagCluster: new(c.Namespace + "/" + c.Name)}
	if c.managementUID != "" {
		marks[tagManagement] = &c.managementUID
	}
	return marks
}

func (c *Cloud) tagsFor(own ownership) tags {
	all := c.marks(own)
	for name, text := range settings.Tags.Of(c.Settings) {
		all[name] = &text
	}
	return all
}

func (c *Cloud) owns(own ownership, have tags) bool {
	if own == shared {
		return have.get(tagShared) != ""
	}
	return own != brought && have.get(tagInfraID) == c.infraID
}

// judge says whose an existing resource is, and which of the wanted tags it lacks.
func (c *Cloud) judge(title string, own ownership, have, want tags) graph.State {
	state := graph.State{Exists: true}
	other := have.get(tagInfraID)
	adopting := settings.Adopt.Of(c.Settings) && own != brought && other == "" && have.get(tagShared) == ""
	if state.Foreign = !c.owns(own, have) && !adopting; state.Foreign {
		if own == exclusive && (other != "" || have.get(tagShared) != "") {
			state.Conflict = belongsElsewhere(title, have)
		}
		return state
	}
	if own == shared {
		want = c.marks(shared) // Its clusters may each have other TAGS.
	} else if !settings.Force.Of(c.Settings) {
		state.Conflict = c.hostedElsewhere(have)
	}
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
	host := have.get(tagManagement)
	if host == "" || c.managementUID == "" || host == c.managementUID {
		return nil
	}
	return fault.New("the Azure resources of %s belong to management cluster %s, but the kubeconfig is for another, %s at %s",
		c.Name, host, c.managementUID, c.Mgmt.Config.Host).
		Fix("Point MGMT_KUBECONFIG at the cluster that hosts it. If that one is gone for good, add FORCE=1.")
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
