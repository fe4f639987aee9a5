package applied

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"hcpkit/tools/internal/kube"
)

// tree is a JSON object. It is untyped, since a patch may set fields that are newer than our API types.
type tree = map[string]any

// Path is a field's JSON pointer. A list counts as one field, as it does in a merge patch.
type Path string

// The fields that have rules of their own.
const (
	Release Path = "/spec/release/image"
	// Count is a pool's number of nodes, or its autoScaling, since a pool has only one of the two.
	Count Path = "/spec/replicas"

	autoScaling Path = "/spec/autoScaling"
	labels      Path = "/metadata/labels"
	annotations Path = "/metadata/annotations"
)

var (
	escaper   = strings.NewReplacer("~", "~0", "/", "~1")
	unescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// inSpec takes a dotted path below the spec, as platform.Rules writes them.
func inSpec(dotted string) Path { return Path("/spec/" + strings.ReplaceAll(dotted, ".", "/")) }

func (p Path) child(name string) Path { return p + "/" + Path(escaper.Replace(name)) }

func (p Path) parent() Path { return p[:max(strings.LastIndexByte(string(p), '/'), 0)] }

func (p Path) within(outer Path) bool {
	return p == outer || strings.HasPrefix(string(p), string(outer)+"/")
}

func (p Path) names() []string {
	names := strings.Split(string(p), "/")[1:]
	for i, name := range names {
		names[i] = unescaper.Replace(name)
	}
	return names
}

// String is the path as people write it: spec.release.image.
func (p Path) String() string { return strings.Join(p.names(), ".") }

// in returns the field's value, or nil.
func (p Path) in(obj tree) any {
	if p == Count && autoScaling.in(obj) != nil {
		return autoScaling.in(obj)
	}
	value, _, _ := unstructured.NestedFieldNoCopy(obj, p.names()...) // A path through a scalar holds nothing.
	return value
}

// put sets the field, and makes whatever parents it lacks.
func (p Path) put(obj tree, value any) {
	if p == Count {
		Count.remove(obj)
		if isTree(value) {
			p = autoScaling
		}
	}
	names := p.names()
	last := len(names) - 1
	for _, name := range names[:last] {
		if !isTree(obj[name]) {
			obj[name] = tree{}
		}
		obj = obj[name].(tree)
	}
	obj[names[last]] = value
}

func (p Path) remove(obj tree) {
	if p == Count {
		autoScaling.remove(obj)
	}
	unstructured.RemoveNestedField(obj, p.names()...)
}

// leaves lists the fields of a value that stands at p.
func (p Path) leaves(value any) (paths []Path) {
	if p == autoScaling {
		return []Path{Count}
	}
	children, _ := value.(tree)
	if len(children) == 0 {
		return []Path{p}
	}
	for name, child := range children {
		paths = append(paths, p.child(name).leaves(child)...)
	}
	return paths
}

// patchedPaths lists the fields that a merge patch sets or removes, less those that are never the settings' to keep.
func patchedPaths(patch tree) []Path {
	paths := slices.DeleteFunc(Path("").leaves(patch), func(p Path) bool { return !p.comparable() })
	slices.Sort(paths)
	return slices.Compact(paths)
}

// maintained are the fields that other steps and tasks keep right: the signing key, and Azure's identities.
var maintained = []Path{"/spec/serviceAccountSigningKey", "/spec/platform/azure/azureAuthenticationConfig"}

// InfraLabel holds the infra ID on each of a cluster's objects, as it does on those that the hypershift CLI makes.
const InfraLabel = "hypershift.openshift.io/auto-created-for-infra"

// comparable also leaves out the marks of ownership, and hcpkit's own notes.
func (p Path) comparable() bool {
	if p.parent() == labels || p.parent() == annotations {
		name := p.names()[2]
		return !strings.HasPrefix(name, "hcpkit/") && name != kube.OwnerLabel && name != InfraLabel
	}
	return p.parent().within("/spec") && !slices.ContainsFunc(maintained, p.within)
}

func isTree(value any) bool {
	_, is := value.(tree)
	return is
}

func sortedPaths[T any](set map[Path]T) []Path { return slices.Sorted(maps.Keys(set)) }
