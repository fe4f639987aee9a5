package day2

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

const oldAPIVersion = "hypershift.openshift.io/v1alpha1"

// renamed lists the fields below spec that moved after v1alpha1.
var renamed = [][2]string{
	{"nodeCount", "replicas"},
	{"nodePoolManagement", "management"},
	{"platform.azure.vmsize", "platform.azure.vmSize"},
	{"platform.azure.imageID", "platform.azure.image.imageID"},
	{"platform.azure.diskSizeGB", "platform.azure.osDisk.sizeGiB"},
	{"platform.azure.diskStorageAccountType", "platform.azure.osDisk.diskStorageAccountType"},
	{"platform.azure.diskEncryptionSetID", "platform.azure.osDisk.encryptionSetID"},
}

// alternatives are fields below spec of which a pool may have only one.
var alternatives = [][2]string{
	{"replicas", "autoScaling"},
	{"platform.azure.image.imageID", "platform.azure.image.azureMarketplace"},
	{"platform.aws.subnet.id", "platform.aws.subnet.filters"},
}

// manifest is a NodePool as the user wrote it. It stays untyped, since it may hold newer fields than our types.
type manifest struct {
	*unstructured.Unstructured
	converted bool
}

func inSpec(path string) []string { return strings.Split("spec."+path, ".") }

func (m manifest) has(path string) bool {
	value, _, _ := unstructured.NestedFieldNoCopy(m.Object, inSpec(path)...) // A path through a scalar holds nothing.
	return value != nil
}

func (m manifest) text(path string) string {
	value, _, _ := unstructured.NestedString(m.Object, inSpec(path)...) // Decoding reports a value of the wrong kind.
	return value
}

func (m manifest) set(path string, value any) error {
	return unstructured.SetNestedField(m.Object, value, inSpec(path)...)
}

func parseManifests(text string) ([]manifest, error) {
	var all []manifest
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		if err != nil {
			return nil, fmt.Errorf("is not valid YAML: %w", err)
		}
		if string(document) == "null" {
			continue
		}
		m := manifest{Unstructured: &unstructured.Unstructured{}}
		if m.UnmarshalJSON(document) != nil || m.GetKind() != "NodePool" {
			return nil, errors.New("holds a document that is not of kind NodePool")
		}
		if m.GetName() == "" || slices.ContainsFunc(all, func(other manifest) bool { return other.GetName() == m.GetName() }) {
			return nil, errors.New("must give each NodePool a metadata.name of its own")
		}
		if err := m.normalise(); err != nil {
			return nil, fmt.Errorf("has a fault in NodePool %s: %w", m.GetName(), err)
		}
		all = append(all, m)
	}
	if len(all) == 0 {
		return nil, errors.New("holds no NodePool")
	}
	return all, nil
}

// normalise turns the manifest into a merge patch for a v1beta1 pool.
func (m *manifest) normalise() error {
	m.converted = m.GetAPIVersion() == oldAPIVersion
	if !m.converted && m.GetAPIVersion() != hyperv1.GroupVersion.String() {
		return fmt.Errorf("apiVersion must be %s", hyperv1.GroupVersion)
	}
	m.SetAPIVersion(hyperv1.GroupVersion.String())
	for _, names := range renamed {
		value, found, _ := unstructured.NestedFieldCopy(m.Object, inSpec(names[0])...) // As in has.
		if !found {
			continue
		}
		m.converted = true
		unstructured.RemoveNestedField(m.Object, inSpec(names[0])...)
		if value != nil && !m.has(names[1]) {
			if err := m.set(names[1], value); err != nil {
				return err
			}
		}
	}
	var all []error
	for _, pair := range alternatives {
		switch first, second := m.has(pair[0]), m.has(pair[1]); {
		case first && second:
			return fmt.Errorf("it may have spec.%s or spec.%s, but not both", pair[0], pair[1])
		case first:
			all = append(all, m.set(pair[1], nil))
		case second:
			all = append(all, m.set(pair[0], nil))
		}
	}
	for field, kind := range map[string]hyperv1.AzureVMImageType{"imageID": hyperv1.ImageID, "azureMarketplace": hyperv1.AzureMarketplace} {
		if m.has("platform.azure.image."+field) && !m.has("platform.azure.image.type") {
			all = append(all, m.set("platform.azure.image.type", string(kind)))
		}
	}
	// The rest of what `oc get` prints belongs to the server.
	delete(m.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "ownerReferences", "finalizers"} {
		unstructured.RemoveNestedField(m.Object, "metadata", field)
	}
	return errors.Join(all...)
}

// over lays the manifest over base, and returns the result both untyped and typed.
func (m manifest) over(base client.Object) (*unstructured.Unstructured, *hyperv1.NodePool, error) {
	under, err := kube.Manifest(base)
	if err != nil {
		return nil, nil, err
	}
	document, documentErr := under.MarshalJSON()
	patch, patchErr := m.MarshalJSON()
	if err := errors.Join(documentErr, patchErr); err != nil {
		return nil, nil, err
	}
	if document, err = jsonpatch.MergePatch(document, patch); err != nil {
		return nil, nil, err
	}
	whole, typed := &unstructured.Unstructured{}, &hyperv1.NodePool{}
	if err := errors.Join(whole.UnmarshalJSON(document), json.Unmarshal(document, typed)); err != nil {
		return nil, nil, fault.New("FILE: NodePool %s: %w", m.GetName(), err).Fix("Correct that field.")
	}
	return whole, typed, nil
}

func (r *run) applyPools(ctx context.Context) error {
	path := settings.File.Of(r.Settings)
	text, err := files.ReadText(settings.File.Name, path)
	if err != nil {
		return err
	}
	manifests, err := parseManifests(text)
	if err != nil {
		return fault.New("FILE: %s %w", files.Display(path), err).Fix("Correct it; config/nodepools has samples.")
	}
	var machines []platform.Machines
	var faults []error
	for _, m := range manifests {
		needed, err := r.applyPool(ctx, m)
		machines, faults = append(machines, needed), append(faults, err)
	}
	if err := cmp.Or(errors.Join(faults...), r.checkMachines(ctx, machines...)); err != nil {
		return err
	}
	return r.apply(ctx, r.task("day2:nodepool:list"))
}

func (r *run) applyPool(ctx context.Context, m manifest) (none platform.Machines, err error) {
	if err := r.checkBelongs(m); err != nil {
		return none, err
	}
	if m.converted {
		r.note("converted/"+m.GetName(), fault.Warn("NodePool %s is written for v1alpha1, and was converted to v1beta1", m.GetName()).
			Fix("EXPLAIN=1 prints the converted form."))
	}
	before := r.findPool(m.GetName())
	if before == nil {
		whole, after, err := m.over(r.newPool(m.GetName(), cmp.Or(m.text("arch"), settings.Arch.Of(r.Settings))))
		if err != nil {
			return none, err
		}
		r.checkRelease(nil, after)
		return r.changePool(r.createStep(whole), nil, after), nil
	}
	step, after, err := r.manifestStep(ctx, m, before)
	if err != nil {
		return none, err
	}
	if after.Spec.Release != before.Spec.Release {
		r.checkRelease(before, after)
	}
	r.blame(settings.File.Setting, before, after)
	return r.changePool(step, before, after), r.keepsFixedFields(before, after)
}

// manifestStep compares with the pool read untyped, so that newer fields are compared too.
func (r *run) manifestStep(ctx context.Context, m manifest, before *hyperv1.NodePool) (*graph.Step, *hyperv1.NodePool, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(m.GroupVersionKind())
	if err := r.Mgmt.Get(ctx, client.ObjectKeyFromObject(before), live); err != nil {
		return nil, nil, err
	}
	_, after, err := m.over(before)
	if err != nil {
		return nil, nil, err
	}
	patch, err := json.Marshal(m.Object)
	if err != nil {
		return nil, nil, err
	}
	step, err := r.patchStep("nodepool/"+before.Name, live, patch)
	return step, after, err
}

func (r *run) checkBelongs(m manifest) error {
	var all []error
	for _, f := range []struct{ field, given, ours string }{
		{"metadata.namespace", m.GetNamespace(), r.hc.Namespace},
		{"spec.clusterName", m.text("clusterName"), r.hc.Name},
		{"spec.platform.type", m.text("platform.type"), string(r.hc.Spec.Platform.Type)},
	} {
		if f.given != "" && f.given != f.ours {
			all = append(all, fault.New("FILE: %s of NodePool %s is %s, but this cluster's is %s", f.field, m.GetName(), f.given, f.ours).
				Fix("Remove the field, or name the right cluster with CLUSTER_NAME and CLUSTER_NAMESPACE."))
		}
	}
	for _, other := range []hyperv1.PlatformType{hyperv1.AzurePlatform, hyperv1.AWSPlatform} {
		if field := "platform." + strings.ToLower(string(other)); len(all) == 0 && other != r.hc.Spec.Platform.Type && m.has(field) {
			all = append(all, fault.New("FILE: NodePool %s has spec.%s, but this cluster runs on %s", m.GetName(), field, r.hc.Spec.Platform.Type).
				Fix("Use a manifest for that platform; config/nodepools has samples."))
		}
	}
	return errors.Join(all...)
}
