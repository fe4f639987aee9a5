package hosted

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

// Try has the API server judge an object whose cloud resources and namespace
// may not exist yet. It stores nothing, and passes where the CRD is missing.
func Try(ctx context.Context, mgmt *kube.Client, obj client.Object) error {
	text, err := asJSON(obj)
	if err != nil {
		return err
	}
	trial := &unstructured.Unstructured{}
	if err := trial.UnmarshalJSON([]byte(StandIns(text))); err != nil {
		return err
	}
	trial.SetNamespace(metav1.NamespaceDefault)
	if err := mgmt.Ensure(ctx, trial, client.DryRunAll, kube.Strict); !kube.Absent(err) {
		return err
	}
	return nil
}

// Submit creates an object unless it exists.
func Submit(ctx context.Context, mgmt *kube.Client, obj client.Object) error {
	if text, err := asJSON(obj); err != nil || shell.HasVar(text) {
		return errors.Join(err, fmt.Errorf("%s refers to something that does not exist yet", kube.Title(obj)))
	}
	err := mgmt.Ensure(ctx, obj, kube.Strict)
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return fault.New("%w", err).Fix("Correct the setting or patch behind that field; `%s` shows what is sent.", tasks.ClusterRender)
	}
	return err
}

func asJSON(obj client.Object) (string, error) {
	manifest, err := kube.Manifest(obj)
	if err != nil {
		return "", err
	}
	text, err := manifest.MarshalJSON()
	return string(text), err
}
