package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestRolledOut(t *testing.T) {
	const two = "spec: {replicas: 2}\nstatus: "
	for text, want := range map[string]bool{
		two + "{replicas: 2, updatedReplicas: 2, availableReplicas: 2}":                            true,
		two + "{replicas: 2, updatedReplicas: 2, availableReplicas: 1}":                            false,
		two + "{replicas: 3, updatedReplicas: 2, availableReplicas: 2}":                            false,
		two + "{replicas: 2, updatedReplicas: 2, availableReplicas: 2}\nmetadata: {generation: 1}": false,
		"spec: {replicas: 0}": false,
	} {
		var d appsv1.Deployment
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), &d))
		assert.Equal(t, want, RolledOut(&d), text)
	}
}

func TestPodProblem(t *testing.T) {
	for status, want := range map[string]string{
		"containerStatuses: [{state: {waiting: {reason: ContainerCreating}}}]":         "",
		"containerStatuses: [{state: {waiting: {reason: InvalidImageName}}}]":          "Pod a: InvalidImageName",
		"initContainerStatuses: [{state: {terminated: {reason: Error, exitCode: 2}}}]": "Pod a: Error: exit code 2",
		"conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]":   "Pod a: Unschedulable",
		"{reason: Evicted, message: low on memory}":                                    "Pod a: Evicted: low on memory",
	} {
		pod := corev1.Pod{ObjectMeta: Meta("ns", "a")}
		require.NoError(t, yaml.UnmarshalStrict([]byte(status), &pod.Status))
		assert.Equal(t, want, PodProblem(&pod))
	}
}
