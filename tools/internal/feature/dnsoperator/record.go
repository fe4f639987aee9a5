package dnsoperator

import (
	"context"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

const recordName = "hcpkit-install"

// record marks the operator as installed by hcpkit. It is written before the objects that it lists.
type record struct {
	Method  string     `json:"method"`
	Objects []kube.Ref `json:"objects"`
	// Webhook is set where hcpkit issues the webhook's certificate.
	Webhook *webhook `json:"webhook,omitempty"`
}

func (t *target) installRecord() kube.InstallRecord[record] {
	return kube.InstallRecord[record]{
		Client:    t.client,
		Namespace: namespace,
		Name:      recordName,
		Key:       "install.json",
		Damaged: func(title string, err error) error {
			return fault.New("%s is damaged: %w", title, err).Fix("Restore it; without it hcpkit does not remove the operator.")
		},
	}
}

func (r *record) add(refs ...kube.Ref) {
	for _, ref := range refs {
		if !slices.Contains(r.Objects, ref) {
			r.Objects = append(r.Objects, ref)
		}
	}
}

// addRecord adds the namespace, and in it the record of an install, which keeps what earlier installs have listed.
func (t *target) addRecord(b *graph.Builder, want record, objects []*manifest, more ...kube.Ref) graph.Node {
	if t.record != nil {
		want.Objects = slices.Clone(t.record.Objects)
	}
	for _, object := range objects {
		want.add(kube.RefTo(object))
	}
	want.add(more...)
	stored := t.installRecord()
	home := graph.Add(b, kube.CreateOnce(t.client, "dns/namespace", &corev1.Namespace{ObjectMeta: kube.Meta("", namespace)}))
	recorded := graph.AddPlain(b, graph.Plain{
		ID: "dns/record", Title: kube.Title(stored.Object()), Needs: []graph.Node{home},
		Look: func(context.Context) (graph.State, error) {
			exists := t.record != nil
			return graph.State{Exists: exists, Unfinished: exists && !reflect.DeepEqual(*t.record, want)}, nil
		},
		Apply: func(ctx context.Context) error { return stored.Write(ctx, want) },
		Explain: func(context.Context) []string {
			object, err := stored.Encode(want)
			if err != nil {
				return []string{shell.Unshowable(err)}
			}
			return []string{kube.Pipe(kube.ApplyCommand, object)}
		},
	})
	t.addMonitoring(b, recorded)
	return recorded
}
