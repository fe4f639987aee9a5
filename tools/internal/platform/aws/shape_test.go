package aws

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/signing"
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
func upstreamsCluster(t *testing.T) *cloud {
	v := values(t.TempDir(), "PLATFORM=aws", "PREFIX=demo", "INFRA_ID=demo-hc-bcdfg", "PARENT_DNS_ZONE=example.com", "RELEASE_IMAGE=4.21.0")
	region := &clients{region: "us-east-1"}
	c := &cloud{
		Cluster: &platform.Cluster{Settings: v, Name: "demo-hc", Namespace: "clusters", Keys: signing.NewPair(v)},
		clients: region, account: &account{}, caller: arn.ARN{Partition: "aws", AccountID: "123456789012"},
		owner: owner{values: v, id: settings.InfraID.Of(v)}, baseDomain: "example.com", cidr: settings.VPCCIDR.Of(v), publicZone: "ZPUBLIC",
		bucket: &bucket{clients: region, name: "demo-oidc"}, zones: []*zone{{name: "us-east-1a", pooled: true}},
	}
	c.infraSteps()
	for r, id := range map[*resource]string{
		c.vpc: "vpc-00000000000000001", c.zones[0].private: "subnet-00000000000000001", c.privateZone: "ZPRIVATE", c.localZone: "ZLOCAL",
	} {
		r.seen = []found{{id: id}}
	}
	return c
}

func TestFilesEqualUpstreams(t *testing.T) {
	c := upstreamsCluster(t)
	assert.JSONEq(t, upstream(t, "infra.json"), compact(c.infra()))
	assert.JSONEq(t, upstream(t, "iam.json"), compact(c.iamOutput()))
}

func TestObjectsEqualUpstreamsButForTheListedDifferences(t *testing.T) {
	documents := strings.Split(upstream(t, "cluster.yaml"), "---\n")[1:3]
	c := upstreamsCluster(t)
	manifests, err := hosted.Build(c.Cluster, c)
	require.NoError(t, err)
	require.Len(t, manifests.Objects(), len(documents))
	for i, object := range manifests.Objects() {
		var want, have unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(documents[i]), &want))
		require.NoError(t, have.UnmarshalJSON([]byte(compact(object))))
		unstructured.RemoveNestedField(want.Object, "status")

		// docs/aws.md lists these.
		unstructured.RemoveNestedField(have.Object, "metadata", "labels")
		unstructured.RemoveNestedField(want.Object, "spec", "etcd", "managed", "storage", "persistentVolume", "storageClassName")
		unstructured.RemoveNestedField(have.Object, "spec", "serviceAccountSigningKey")
		assert.Empty(t, cmp.Diff(want.Object, have.Object))
	}
	assert.NotNil(t, manifests.Cluster.Typed.Spec.ServiceAccountSigningKey)
}
