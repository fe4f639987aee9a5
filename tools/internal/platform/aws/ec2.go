package aws

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"hcpkit/tools/internal/engine/graph"
)

// owned is the value of the cluster's tag.
const owned = "owned"

// clusterTag is how Kubernetes's controllers and the hypershift CLI mark, and find, what belongs to a cluster.
func (c *cloud) clusterTag() string { return "kubernetes.io/cluster/" + c.InfraID }

// clusterFilter selects the cluster's resources. Callers check the tag again with hasClusterTag, since a deletion may follow.
func (c *cloud) clusterFilter() types.Filter { return filter("tag:"+c.clusterTag(), owned) }

func (c *cloud) hasClusterTag(f found) bool { return f.tags[c.clusterTag()] == owned }

// clientToken is the same for each request of a run that makes one thing, so that EC2 makes it once though a reply was lost.
// Another run needs another, or it would be handed what has since been deleted.
func (c *cloud) clientToken(name string) *string {
	return new(fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.tokenSeed+name))))
}

// ec2Resource describes a part of the network, which is found by the cluster's tag and its Name.
// The fields without a comment are those of resource.
type ec2Resource struct {
	// noun and name make the title. name is the Name tag.
	stepID, noun, name, variable string

	kind types.ResourceType
	// nameless kinds have no Name tag when the hypershift CLI makes them.
	nameless bool
	needs    []graph.Node
	tags     tagSet
	values   []graph.Value

	// list may return others of the kind too.
	list   findFunc
	create func(context.Context, []types.TagSpecification) error
	remove removeFunc
	notes  func(context.Context) ([]string, error)

	// explain is given the value of --tag-specifications.
	explain       func(ctx context.Context, id, tags string) []string
	explainRemove func(ctx context.Context, id string) []string
}

func (f *foundation) addEC2(b *graph.Builder, r ec2Resource) handle {
	tags := tagSet{"Name": r.name, f.clusterTag(): owned}
	maps.Copy(tags, r.tags)
	specification := func(tags tagSet) []types.TagSpecification {
		return []types.TagSpecification{{ResourceType: r.kind, Tags: ec2Tags(tags)}}
	}
	return f.add(b, resource{
		stepID:   r.stepID,
		title:    r.noun + " " + r.name,
		kind:     "ec2:" + string(r.kind),
		rights:   []graph.Right{networkRight},
		needs:    r.needs,
		variable: r.variable,
		tags:     tags,
		values:   r.values,
		find: func(ctx context.Context) ([]found, error) {
			list, err := r.list(ctx)
			return slices.DeleteFunc(list, func(have found) bool {
				return !f.hasClusterTag(have) || !r.nameless && have.tags["Name"] != r.name
			}), err
		},
		create: func(ctx context.Context, tags tagSet) error { return r.create(ctx, specification(tags)) },
		tag: func(ctx context.Context, id string, tags tagSet) error {
			return errOf(f.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: ec2Tags(tags)}))
		},
		remove: r.remove,
		explain: func(ctx context.Context, id string, tags tagSet) []string {
			return r.explain(ctx, id, compact(specification(tags)))
		},
		explainRemove: r.explainRemove,

		spare: f.spareNetwork,
		notes: r.notes,
		guard: f.requireNoTenants,
	})
}

// createCommand is the command for an ec2Resource that prints its ID, which query selects.
func (c *clients) createCommand(tags, query, line string, values ...string) string {
	return c.command("ec2 "+line, append(values, "--tag-specifications", tags, "--query", query, "--output", "text")...)
}

func ec2Tags(tags tagSet) []types.Tag {
	return tagList(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}
