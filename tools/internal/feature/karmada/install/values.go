package install

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

const (
	valuesKey = "values.json"
	// storedValuesFolder is the variable of a script that names where it has put the stored values.
	storedValuesFolder = "STORED_VALUES"
	// volumeSizeKey is the one value of ours that KARMADA_VALUES may change.
	volumeSizeKey = "etcd.internal.pvc.size"
)

// furtherValues are those of KARMADA_VALUES, as JSON. They may hold keys and passwords, so they are kept in a Secret.
type furtherValues struct {
	// content is nil if there are none.
	content []byte
	// stored are those of the last run.
	stored []byte
	// path is empty unless this run gives a file.
	path string
}

func (i installer) valuesSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: kube.Meta(i.Namespace, "hcpkit-karmada-values")}
}

// readFurtherValues takes the stored values if the setting is not given, so that a later run does not drop them.
func (i installer) readFurtherValues(ctx context.Context, v *settings.Values) (further furtherValues, err error) {
	further.path = karmada.FileOf(v, settings.KarmadaValues)
	secret, found, err := kube.Lookup(ctx, i.host, i.valuesSecret())
	if err != nil {
		return further, err
	}
	if found && i.Values {
		further.stored = secret.Data[valuesKey]
	}
	switch {
	case further.path != "":
		further.content, err = readValuesFile(further.path)
	case v.IsSet(settings.KarmadaValues):
	case i.Values && further.stored == nil:
		err = fault.New("Karmada was installed with KARMADA_VALUES, and %s is gone", kube.Title(i.valuesSecret())).
			Fix("Set KARMADA_VALUES to the file again, or to none.")
	default:
		further.content = further.stored
	}
	if err != nil || further.content == nil {
		return further, err
	}
	const noValues = "{}"
	if string(further.content) == noValues && len(further.stored) > len(noValues) {
		const empty = "KARMADA_VALUES: %s has no values, and would drop those of the last run"
		return further, fault.New(empty, files.Display(further.path)).Fix("Check the file. KARMADA_VALUES=none drops them.")
	}
	return further, i.checkFurtherValues(further.content)
}

func readValuesFile(path string) ([]byte, error) {
	text, err := files.ReadText(settings.KarmadaValues.Name, path)
	if err != nil {
		return nil, err
	}
	content, err := kube.ParsePatch([]byte(text))
	if err != nil {
		return nil, fault.New("KARMADA_VALUES: %s: %w", files.Display(path), err).
			Fix("Write one YAML mapping, like the chart's values.yaml.")
	}
	return content, nil
}

// checkFurtherValues refuses what the method would ignore, and any change to a value of ours.
func (i installer) checkFurtherValues(content []byte) error {
	if i.Method == karmada.Karmadactl {
		return fault.New("KARMADA_VALUES holds a chart's values, and METHOD=karmadactl installs no chart").
			Fix("Use METHOD=helm, or set KARMADA_VALUES=none.")
	}
	text, err := i.values()
	if err != nil {
		return err
	}
	var ours, theirs map[string]any
	if err := errors.Join(yaml.Unmarshal(text, &ours), json.Unmarshal(content, &theirs)); err != nil {
		return err
	}
	var errs []error
	for _, key := range ofOtherChart[i.Method] {
		if _, given := theirs[key]; given {
			errs = append(errs, fault.New("KARMADA_VALUES has %s, which the chart %s does not read", key, i.release()).
				Fix("Remove it. METHOD=helm installs the chart karmada, and METHOD=operator the chart karmada-operator."))
		}
	}
	for _, key := range overridden("", ours, theirs) {
		errs = append(errs, fault.New("KARMADA_VALUES changes %s, which hcpkit sets and relies on", key).Fix("%s", insteadOf(key)))
	}
	return errors.Join(errs...)
}

// ofOtherChart lists, for each method, the keys that show a file to be meant for the other.
var ofOtherChart = map[karmada.Method][]string{
	karmada.Helm: {"operator"},
	karmada.Operator: {
		"apiServer", "aggregatedApiServer", "kubeControllerManager", "controllerManager", "scheduler", "webhook",
		"etcd", "certs", "components",
	},
}

// overridden lists the keys at or below key to which Helm's merge would give another value than ours.
func overridden(key string, ours, theirs any) (keys []string) {
	ourFields, oursIsMap := ours.(map[string]any)
	theirFields, theirsIsMap := theirs.(map[string]any)
	if !oursIsMap || !theirsIsMap {
		if _, isText := theirs.(string); reflect.DeepEqual(ours, theirs) || key == volumeSizeKey && isText {
			return nil
		}
		return []string{key}
	}
	for _, name := range slices.Sorted(maps.Keys(ourFields)) {
		if value, given := theirFields[name]; given {
			keys = append(keys, overridden(strings.TrimPrefix(key+"."+name, "."), ourFields[name], value)...)
		}
	}
	return keys
}

func insteadOf(key string) string {
	for _, hint := range [][2]string{
		{"imagePullSecrets", "KARMADA_PULL_SECRET"},
		{"image", "KARMADA_VERSION, KARMADA_REGISTRY or KARMADA_IMAGES"},
		{"etcd.internal.replicaCount", "KARMADA_ETCD_REPLICAS"},
		{"replicaCount", "KARMADA_APISERVER_REPLICAS"},
		{"storageClass", "KARMADA_STORAGE_CLASS"},
		{"hosts", "KARMADA_ADDRESS"},
	} {
		if strings.Contains(key, hint[0]) {
			return "Remove it, and use " + hint[1] + "."
		}
	}
	return "Remove it."
}

// compare says only that the values differ. had is whether the record says that there are any.
func (f furtherValues) compare(had bool) []graph.Diff {
	if had && f.content != nil && !bytes.Equal(f.content, f.stored) {
		return []graph.Diff{{Field: "KARMADA_VALUES", Have: "as at the last run", Want: "as in " + files.Display(f.path)}}
	}
	return graph.Compare("KARMADA_VALUES", givenOrNone(f.content != nil), givenOrNone(had))
}

// valueAt returns what the values have at a dotted key, or nil.
func valueAt(content []byte, key string) any {
	var values map[string]any
	if json.Unmarshal(content, &values) != nil { // There are no values.
		return nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(values, strings.Split(key, ".")...) // It is nil where a parent is no mapping.
	return value
}

func volumeSize(content []byte) string {
	size, _ := valueAt(content, volumeSizeKey).(string)
	return cmp.Or(size, etcdSize)
}

// enables reports whether the values ask for one of the chart's optional components.
func (f furtherValues) enables(component string) bool {
	components, _ := valueAt(f.content, "components").([]any)
	return slices.Contains(components, any(component))
}

// tolerates reports whether the values let etcd run on tainted nodes.
func (f furtherValues) tolerates() bool {
	tolerations, _ := valueAt(f.content, "etcd.internal.tolerations").([]any)
	return len(tolerations) > 0
}

// mask hides the values in Helm's output, which may quote an object that was refused. They are
// not given to fault.Hide, which would also mask harmless ones, such as a namespace, in all other output.
func (f furtherValues) mask(output string) string {
	const shortest = 6
	var texts []string
	tokens := json.NewDecoder(bytes.NewReader(f.content))
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		text, isText := token.(string)
		isKey := bytes.HasPrefix(f.content[tokens.InputOffset():], []byte(":"))
		if isText && !isKey {
			texts = append(texts, base64.StdEncoding.EncodeToString([]byte(text)))
			texts = append(texts, strings.Split(text, "\n")...)
		}
	}
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) })
	for _, text := range texts {
		if len(text) >= shortest {
			output = strings.ReplaceAll(output, text, fault.Masked)
		}
	}
	return output
}

func (i installer) storeFurtherValues(ctx context.Context) error {
	if i.further.path == "" {
		return nil
	}
	secret := i.valuesSecret()
	secret.Data = map[string][]byte{valuesKey: i.further.content}
	return i.host.ApplyObject(ctx, secret)
}

// explainFurtherValues returns the files that a script gives to Helm, and the commands that fetch them.
func (i installer) explainFurtherValues() (commands, paths []string) {
	switch {
	case i.further.content == nil:
		return nil, nil
	case i.further.path != "":
		return nil, []string{i.further.path}
	}
	folder, secret := shell.Var(storedValuesFolder), i.valuesSecret()
	extract := karmada.OnHost.OC("extract", "secret/"+secret.Name, "--namespace", secret.Namespace, "--to", folder)
	return []string{shell.Capture(storedValuesFolder, "mktemp -d"), extract}, []string{folder + "/" + valuesKey}
}
