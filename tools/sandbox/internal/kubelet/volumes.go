package kubelet

import (
	"context"
	"fmt"
	"maps"
	"path"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// mountError keeps a Pod in ContainerCreating.
type mountError struct{ volume, cause string }

func (e mountError) Error() string {
	return fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", e.volume, e.cause)
}

// source is a Secret or ConfigMap that fills a volume.
type source struct {
	object   client.Object
	name     string
	items    []corev1.KeyToPath
	optional *bool
}

func sources(volume corev1.Volume) []source {
	var found []source
	if s := volume.Secret; s != nil {
		found = append(found, source{&corev1.Secret{}, s.SecretName, s.Items, s.Optional})
	}
	if c := volume.ConfigMap; c != nil {
		found = append(found, source{&corev1.ConfigMap{}, c.Name, c.Items, c.Optional})
	}
	if volume.Projected != nil {
		for _, part := range volume.Projected.Sources {
			if s := part.Secret; s != nil {
				found = append(found, source{&corev1.Secret{}, s.Name, s.Items, s.Optional})
			}
		}
	}
	return found
}

// Files returns, by path, the Secrets and ConfigMaps that a Pod's first container sees.
func (k *Kubelet) Files(ctx context.Context, namespace string, pod corev1.PodSpec) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, volume := range pod.Volumes {
		content := map[string][]byte{}
		for _, from := range sources(volume) {
			data, err := k.read(ctx, namespace, volume.Name, from)
			if err != nil {
				return nil, err
			}
			maps.Copy(content, data)
		}
		for _, mount := range pod.Containers[0].VolumeMounts {
			for name, data := range content {
				switch {
				case mount.Name != volume.Name:
				case mount.SubPath == "":
					files[path.Join(mount.MountPath, name)] = data
				case mount.SubPath == name:
					files[path.Clean(mount.MountPath)] = data
				}
			}
		}
	}
	return files, nil
}

func (k *Kubelet) read(ctx context.Context, namespace, volume string, from source) (map[string][]byte, error) {
	optional := ptr.Deref(from.optional, false)
	err := k.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: from.name}, from.object)
	if apierrors.IsNotFound(err) && !optional {
		return nil, mountError{volume, err.Error()}
	} else if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	data := map[string][]byte{}
	switch object := from.object.(type) {
	case *corev1.Secret:
		maps.Copy(data, object.Data)
	case *corev1.ConfigMap:
		for key, value := range object.Data {
			data[key] = []byte(value)
		}
	}
	if len(from.items) == 0 {
		return data, nil
	}
	chosen := map[string][]byte{}
	for _, item := range from.items {
		if value, found := data[item.Key]; found {
			chosen[item.Path] = value
		} else if !optional {
			return nil, mountError{volume, "references non-existent key: " + item.Key}
		}
	}
	return chosen, nil
}
