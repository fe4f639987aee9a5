package aws

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/pending"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/applied"
)

func upstream(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("HCPKIT_UPSTREAM")
	if dir == "" {
		t.Skip("HCPKIT_UPSTREAM is not set, so there is no upstream data to compare with")
	}
	text, err := os.ReadFile(filepath.Join(dir, "aws", name))
	require.NoError(t, err)
	return string(text)
}

// upstreamsCluster has seen the resources that upstream's files name.
func upstreamsCluster(t *testing.T) *foundation {
	b := graph.NewBuilder()
	existing := func(id string) handle {
		look := func(context.Context) (listing, graph.State, error) {
			return listing{existing: []found{{id: id}}}, graph.State{Exists: true}, nil
		}
		return handle{Out: graph.Add(b, graph.Spec[listing]{ID: id, Look: look})}
	}
	f := &foundation{
		cloud:          demoCloud(t, nil),
		publicZone:     existing("ZPUBLIC"),
		vpc:            existing("vpc-00000000000000001"),
		privateZone:    existing("ZPRIVATE"),
		localZone:      existing("ZLOCAL"),
		privateSubnets: map[string]handle{"us-east-1a": existing("subnet-00000000000000001")},
	}
	g, err := b.Graph()
	require.NoError(t, err)
	g.Survey(t.Context())
	return f
}

func TestASubnetThatIsNotMadeYetHasTheFormThatTheCRDDemands(t *testing.T) {
	f := &foundation{cloud: demoCloud(t, nil)}
	manifests, err := hosted.Build(t.Context(), f.Cluster, f, pending.Text.OrStandIn)
	require.NoError(t, err)
	assert.False(t, manifests.Complete)
	assert.Regexp(t, "^subnet-", *manifests.Pools[0].Typed.Spec.Platform.AWS.Subnet.ID)
}

func TestFilesEqualUpstreams(t *testing.T) {
	f := upstreamsCluster(t)
	assert.JSONEq(t, upstream(t, "infra.json"), compact(f.infraFile(t.Context(), pending.Text.OrEmpty)))
	assert.JSONEq(t, upstream(t, "iam.json"), compact(f.iamFile(t.Context(), pending.Text.OrEmpty)))
}

func TestObjectsEqualUpstreamsButForTheListedDifferences(t *testing.T) {
	documents := strings.Split(upstream(t, "cluster.yaml"), "---\n")[1:3]
	f := upstreamsCluster(t)
	manifests, err := hosted.BuildComplete(t.Context(), f.Cluster, f)
	require.NoError(t, err)
	require.Len(t, manifests.Objects(), len(documents))
	for i, object := range manifests.Objects() {
		var want, have unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(documents[i]), &want))
		require.NoError(t, have.UnmarshalJSON([]byte(compact(object))))
		unstructured.RemoveNestedField(want.Object, "status")

		// docs/aws.md lists these.
		unstructured.RemoveNestedField(have.Object, "metadata", "labels")
		applied.Forget(&have)
		unstructured.RemoveNestedField(want.Object, "spec", "etcd", "managed", "storage", "persistentVolume", "storageClassName")
		unstructured.RemoveNestedField(have.Object, "spec", "serviceAccountSigningKey")
		assert.Empty(t, cmp.Diff(want.Object, have.Object))
	}
	assert.NotNil(t, manifests.Cluster.Typed.Spec.ServiceAccountSigningKey)
}
