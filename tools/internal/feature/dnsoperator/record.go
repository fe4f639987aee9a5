package dnsoperator

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/kube"
)

const (
	recordName = "hcpkit-install"
	recordKey  = "install.json"
	recordStep = "dns/record"
)

// record marks the operator as installed by hcpkit. It is written before the objects that it lists.
type record struct {
	Method  string     `json:"method"`
	Objects []kube.Ref `json:"objects"`
	// Webhook is set where hcpkit issues the webhook's certificate.
	Webhook *webhook `json:"webhook,omitempty"`

	made time.Time
}

func readRecord(ctx context.Context, c *kube.Client) (*record, error) {
	var holder corev1.ConfigMap
	if found, err := c.FindRecord(ctx, namespace, recordName, &holder); !found {
		return nil, err
	}
	r := record{made: holder.CreationTimestamp.Time}
	if err := json.Unmarshal([]byte(holder.Data[recordKey]), &r); err != nil {
		return nil, fault.New("%s is damaged: %w", kube.Title(&holder), err).Fix("Restore it; without it hcpkit does not remove the operator.")
	}
	return &r, nil
}

func (r *record) add(refs ...kube.Ref) {
	for _, ref := range refs {
		if !slices.Contains(r.Objects, ref) {
			r.Objects = append(r.Objects, ref)
		}
	}
}

func (r *record) configMap() *corev1.ConfigMap {
	text, _ := json.MarshalIndent(r, "", "  ") // It holds only strings.
	return &corev1.ConfigMap{ObjectMeta: kube.RecordMeta(namespace, recordName), Data: map[string]string{recordKey: string(text)}}
}

// foundation makes the namespace and records an install, keeping what earlier ones listed.
func (t *target) foundation(next record) []*graph.Step {
	if t.record != nil {
		added := next.Objects
		next.Objects = slices.Clone(t.record.Objects)
		next.add(added...)
	}
	home := t.client.ObjectStep("dns/namespace", &corev1.Namespace{ObjectMeta: kube.Meta("", namespace)})
	holder := next.configMap()
	return []*graph.Step{home, {
		Name: recordStep, Title: kube.Title(holder), Needs: []string{home.Name},
		Look: func(context.Context) (graph.State, error) {
			exists := t.record != nil
			return graph.State{Exists: exists, Unfinished: exists && t.record.configMap().Data[recordKey] != holder.Data[recordKey]}, nil
		},
		Apply:   func(ctx context.Context, _ graph.State) error { return t.client.ApplyObject(ctx, holder) },
		Explain: func() []string { return explainApply(holder) },
	}}
}
