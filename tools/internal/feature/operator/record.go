package operator

import (
	"context"
	"time"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
)

const recordName = "hcpkit-install"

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

func (o *Operator) recordStore() kube.InstallRecord[record] {
	damaged := func(title string, err error) error {
		return fault.New("%s, the record of the operator's install, is damaged: %w", title, err).
			Fix("Restore it. If you delete it instead, hcpkit uses the operator but no longer upgrades or removes it.")
	}
	return kube.InstallRecord[record]{
		Client: o.client, Namespace: o.namespace, Name: recordName, Key: "install.json", Damaged: damaged,
	}
}

// readRecord returns nil if there is none.
func (o *Operator) readRecord(ctx context.Context) (*record, error) {
	r, created, err := o.recordStore().Read(ctx)
	if r != nil && r.Since.IsZero() {
		r.Since = created
	}
	return r, err
}

// writeRecord keeps the present record's Since.
func (o *Operator) writeRecord(ctx context.Context, r record) error {
	present, err := o.readRecord(ctx)
	if err != nil {
		return err
	}
	if present != nil {
		r.Since = present.Since
	}
	return o.recordStore().Write(ctx, r)
}
