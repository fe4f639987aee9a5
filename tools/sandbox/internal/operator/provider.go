package operator

import (
	"context"
	"errors"
	"fmt"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/kubeapi"
)

// This file plays Cluster API's infrastructure provider. On Azure each machine has an AzureMachine,
// whose finalizer holds the machine until the cloud has deleted it.

const azureMachineFinalizer = "azuremachine.infrastructure.cluster.x-k8s.io"

var noFinalizers = client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))

type azureMachine struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		VMSize string `json:"vmSize"`
		OSDisk struct {
			OSType string `json:"osType"`
		} `json:"osDisk"`
	} `json:"spec"`
}

// providerKind is AzureMachine or AWSMachine.
func (p *pass) providerKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{
		Group:   "infrastructure.cluster.x-k8s.io",
		Version: "v1beta1",
		Kind:    string(p.hc.Spec.Platform.Type) + "Machine",
	}
}

func (p *pass) createMachine(ctx context.Context, pool *hyperv1.NodePool, m *machine) error {
	if azure := pool.Spec.Platform.Azure; azure != nil && !m.recorded {
		record := azureMachine{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{azureMachineFinalizer}}}
		record.Spec.VMSize, record.Spec.OSDisk.OSType = azure.VMSize, "Linux"
		key := client.ObjectKey{Namespace: p.namespace, Name: m.name}
		if _, err := applyUntyped(ctx, p.client, p.providerKind(), key, &record); err != nil {
			return err
		}
		m.recorded = true
	}
	return p.platform.CreateMachine(ctx, p.cluster(), pool, m.name)
}

func (p *pass) deleteMachine(ctx context.Context, m *machine) error {
	record := kubeapi.Untyped(p.providerKind(), p.namespace, m.name)
	if m.recorded {
		if err := p.client.Delete(ctx, record); apierrors.IsNotFound(err) {
			return nil // Someone has taken its finalizer off, so the cloud is asked no more.
		} else if err != nil {
			return err
		}
	}
	if err := p.platform.DeleteMachine(ctx, p.cluster(), m.name); err != nil {
		message := fmt.Sprintf("error deleting %s %s/%s: %v", record.GetKind(), p.namespace, m.name, err)
		return errors.Join(err, p.warn(ctx, record, "Error deleting "+record.GetKind(), message))
	}
	if !m.recorded {
		return nil
	}
	return client.IgnoreNotFound(p.client.Patch(ctx, record, noFinalizers))
}

// releaseAzureMachines lets go of the machines of pools that were removed by force, which would hold the namespace.
func (p *pass) releaseAzureMachines(ctx context.Context) error {
	if p.hc.Spec.Platform.Azure == nil {
		return nil
	}
	orphans, err := p.listUntyped(ctx, p.providerKind())
	if meta.IsNoMatchError(err) {
		return nil
	}
	for i := range orphans {
		err = errors.Join(err, client.IgnoreNotFound(p.client.Patch(ctx, &orphans[i], noFinalizers)))
	}
	return err
}
