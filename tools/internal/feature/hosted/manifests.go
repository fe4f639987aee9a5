package hosted

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// Manifest is an object to submit. Sent keeps the fields that a patch sets and our API types do not know.
type Manifest[T client.Object] struct {
	Typed T
	Sent  *unstructured.Unstructured
}

// Manifests are a new cluster's objects, with the user's patches applied.
type Manifests struct {
	Cluster Manifest[*hyperv1.HostedCluster]
	Pools   []Manifest[*hyperv1.NodePool]
}

// Build makes the objects from the settings and from what the cloud has seen so far.
func Build(c *platform.Cluster, cloud platform.Cloud) (Manifests, error) {
	hc := NewHostedCluster(c)
	pools := cloud.Shape(hc, NewPool(c, c.Name))
	var m Manifests
	var clusterErr, poolErr error
	m.Cluster, clusterErr = Patched(c.Settings, settings.ClusterPatch.Setting, hc, &hyperv1.HostedCluster{})
	m.Pools = make([]Manifest[*hyperv1.NodePool], len(pools))
	for i := 0; i < len(pools) && poolErr == nil; i++ {
		m.Pools[i], poolErr = Patched(c.Settings, settings.NodePoolPatch.Setting, pools[i], &hyperv1.NodePool{})
	}
	return m, errors.Join(clusterErr, poolErr)
}

// Patched applies the merge patch in a setting to obj, and decodes the result into the empty object.
func Patched[T client.Object](v *settings.Values, s *settings.Setting, obj, empty T) (Manifest[T], error) {
	sent, err := kube.Manifest(obj)
	if err != nil {
		return Manifest[T]{}, err
	}
	patch, err := v.TextOrFile(s)
	if err != nil || strings.TrimSpace(patch) == "" {
		return Manifest[T]{obj, sent}, err
	}
	if err := merge(sent, patch, empty); err != nil {
		return Manifest[T]{}, fault.New("%s: %w", s.Name, err).Fix("Write it as YAML that starts at the top of the object, such as {spec: {fips: true}}.")
	}
	if empty.GetName() != obj.GetName() || empty.GetNamespace() != obj.GetNamespace() || !kube.Owned(empty) {
		return Manifest[T]{}, fault.New("%s changes the name, namespace or ownership label", s.Name).Fix("Use CLUSTER_NAME and CLUSTER_NAMESPACE instead.")
	}
	return Manifest[T]{empty, sent}, nil
}

func merge(sent *unstructured.Unstructured, patchYAML string, typed client.Object) error {
	patch, err := yaml.YAMLToJSONStrict([]byte(patchYAML))
	if err != nil {
		return err
	}
	var top map[string]json.RawMessage
	if json.Unmarshal(patch, &top) != nil {
		return errors.New("it is not a YAML mapping")
	}
	for field := range top {
		if field != "spec" && field != "metadata" && field != "apiVersion" && field != "kind" {
			return fmt.Errorf("%s is not a top-level field", field)
		}
	}
	original, err := sent.MarshalJSON()
	if err != nil {
		return err
	}
	merged, err := jsonpatch.MergePatch(original, patch)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(merged, typed); err != nil {
		return err
	}
	return sent.UnmarshalJSON(merged)
}

// Objects lists what is sent.
func (m Manifests) Objects() []client.Object {
	objects := []client.Object{m.Cluster.Sent}
	for _, pool := range m.Pools {
		objects = append(objects, pool.Sent)
	}
	return objects
}

// StandIns replaces values that are not known yet with ones of the right form.
func StandIns(text string) string {
	return shell.Fill(text, func(name string) string {
		if name == "ISSUER" {
			return "https://issuer.invalid/pending"
		}
		return "00000000-0000-0000-0000-000000000000"
	})
}
