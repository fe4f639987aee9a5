package kubelet

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// restartAfter stands for the kubelet's back-off, which starts at ten seconds.
const restartAfter = 3 * time.Second

// keepRunning runs one container of a Pod, and starts it again with an empty log whenever it exits.
func (s *session) keepRunning(ctx context.Context, name string, run func(log *session)) {
	for ctx.Err() == nil {
		current := &session{}
		s.containers.Store(name, current)
		run(current)
		current.end(nil)
		select {
		case <-ctx.Done():
		case <-time.After(restartAfter):
		}
	}
}

// of returns the container's current run, or the Pod's where its containers are not told apart.
func (s *session) of(container string) *session {
	if current, found := s.containers.Load(container); found {
		return current.(*session)
	}
	return s
}

// backOff is the state of a Pod of which a container waits to be restarted, or nil.
func (s *session) backOff() (state *corev1.ContainerStateWaiting) {
	for name, current := range s.containers.Range {
		if _, ended := current.(*session).snapshot(); ended != nil {
			message := fmt.Sprintf("back-off 10s restarting failed container=%s", name)
			state = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: message}
		}
	}
	return state
}

// mayPull is false for an image below a folder named private, unless a pull secret of the Pod has an entry for its registry.
func (k *Kubelet) mayPull(ctx context.Context, pod *corev1.Pod, image string) bool {
	if !strings.Contains(image, "/private/") {
		return true
	}
	registry, _, _ := strings.Cut(image, "/")
	for _, ref := range pod.Spec.ImagePullSecrets {
		var secret corev1.Secret
		var config struct {
			Auths map[string]json.RawMessage `json:"auths"`
		}
		// A kubelet passes over a secret that is missing or malformed.
		usable := k.live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: ref.Name}, &secret) == nil &&
			secret.Type == corev1.SecretTypeDockerConfigJson &&
			json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config) == nil
		if usable && config.Auths[registry] != nil {
			return true
		}
	}
	return false
}
