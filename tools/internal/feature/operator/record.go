package operator

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
)

const (
	recordName = "hcpkit-install"
	recordKey  = "install.json"
)

// stage is written before the work that it names, so that the next run knows what a killed one was doing.
type stage string

const (
	installing stage = "installing"
	installed  stage = "installed"
	upgrading  stage = "upgrading"
	removing   stage = "removing"
)

// record marks an operator as installed by hcpkit. It lies in a ConfigMap beside the operator.
type record struct {
	Stage   stage   `json:"stage"`
	Options options `json:"options"`
	// Objects are all that `install render` has listed for this install and its upgrades, but for CRDs.
	// Keeping them lets an uninstall be planned without running a Job, and outlive the image.
	Objects []kube.Ref `json:"objects"`
	// Since is when the first install began, by the cluster's clock. Whatever is older, hcpkit did not create.
	Since time.Time `json:"since,omitzero"`
}

func (o *Operator) recordMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: kube.RecordMeta(o.namespace, recordName)}
}

func (o *Operator) readRecord(ctx context.Context) (*record, error) {
	holder := o.recordMap()
	if found, err := o.client.FindRecord(ctx, o.namespace, recordName, holder); !found {
		return nil, err
	}
	r := record{Since: holder.CreationTimestamp.Time}
	if err := json.Unmarshal([]byte(holder.Data[recordKey]), &r); err != nil {
		return nil, fault.New("%s, the record of the operator's install, is damaged: %w", kube.Title(holder), err).
			Fix("Restore it. If you delete it instead, hcpkit uses the operator but no longer upgrades or removes it.")
	}
	return &r, nil
}

func (o *Operator) writeRecord(ctx context.Context, r record) error {
	if present, err := o.readRecord(ctx); err != nil {
		return err
	} else if present != nil {
		r.Since = present.Since
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	holder := o.recordMap()
	holder.Data = map[string]string{recordKey: string(text)}
	return o.client.ApplyObject(ctx, holder)
}
