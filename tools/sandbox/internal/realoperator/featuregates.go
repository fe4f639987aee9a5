package realoperator

import (
	"context"
	"encoding/json"
	"io"

	configv1 "github.com/openshift/api/config/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/kubelet"
	"hcpkit/tools/sandbox/internal/stage"
)

// featureGateGenerator plays the Job that lists a release's feature gates, which the control plane operator awaits.
func featureGateGenerator(s *stage.Stage) kubelet.Program {
	return kubelet.Program{
		Matches: func(pod *corev1.Pod) bool { return pod.Labels[batchv1.JobNameLabel] == "featuregate-generator" },
		Run: func(ctx context.Context, pod *corev1.Pod, _ map[string][]byte, _ io.Writer) error {
			gates, err := json.Marshal(configv1.FeatureGate{
				TypeMeta:   metav1.TypeMeta{APIVersion: configv1.GroupVersion.String(), Kind: "FeatureGate"},
				ObjectMeta: metav1.ObjectMeta{Name: "cluster"},
			})
			if err != nil {
				return err
			}
			return kubeapi.Apply(ctx, s.Management.Client, stage.FieldManager, &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: "feature-gate"},
				Data:       map[string]string{"feature-gate.yaml": string(gates)},
			})
		},
	}
}
