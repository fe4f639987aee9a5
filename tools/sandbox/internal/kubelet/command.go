package kubelet

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Command gives the command line and the environment of one of a Pod's containers, as a kubelet fills them in.
func Command(pod *corev1.Pod, container corev1.Container) (words, env []string) {
	fields := map[string]string{"metadata.namespace": pod.Namespace, "metadata.name": pod.Name, "status.podIP": pod.Status.PodIP}
	var references []string
	for _, variable := range container.Env {
		value := variable.Value
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			value = fields[from.FieldRef.FieldPath]
		}
		env = append(env, variable.Name+"="+value)
		references = append(references, "$("+variable.Name+")", value)
	}
	expand := strings.NewReplacer(references...)
	for _, word := range slices.Concat(container.Command, container.Args) {
		words = append(words, expand.Replace(word))
	}
	return words, env
}
