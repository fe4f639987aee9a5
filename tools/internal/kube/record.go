package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/engine/stored"
)

// formatAnnotation holds the format version of a record.
const formatAnnotation = "hcpkit/format"

// RecordMeta is Meta for a ConfigMap in which hcpkit keeps a record.
func RecordMeta(namespace, name string) metav1.ObjectMeta {
	meta := Meta(namespace, name)
	meta.Annotations = map[string]string{formatAnnotation: strconv.Itoa(stored.Format)}
	return meta
}

// Readable refuses a record whose format this release does not know.
func Readable(record *corev1.ConfigMap) error {
	format, err := strconv.Atoi(cmp.Or(record.Annotations[formatAnnotation], "1"))
	if err != nil {
		return fmt.Errorf("the annotation %s of %s: %w", formatAnnotation, Title(record), err)
	}
	return stored.Readable(Title(record), format)
}

// InstallRecord is where hcpkit keeps what an installer has put on a cluster: a T, as JSON in a ConfigMap.
// Released versions have written such records, so their names, keys and JSON must not change.
type InstallRecord[T any] struct {
	Client               *Client
	Namespace, Name, Key string
	// Compact JSON has no indentation.
	Compact bool
	// Damaged words the error for JSON that cannot be decoded. title names the ConfigMap.
	Damaged func(title string, err error) error
}

// Read returns nil if there is no record. created is when it was first written, by the cluster's clock.
func (r InstallRecord[T]) Read(ctx context.Context) (value *T, created time.Time, err error) {
	var live corev1.ConfigMap
	if found, err := r.Client.Find(ctx, r.Namespace, r.Name, &live); !found {
		return nil, created, err
	}
	if err := Readable(&live); err != nil {
		return nil, created, err
	}
	value = new(T)
	if err := json.Unmarshal([]byte(live.Data[r.Key]), value); err != nil {
		return nil, created, r.Damaged(Title(&live), err)
	}
	return value, live.CreationTimestamp.Time, nil
}

// Write creates the record or replaces it.
func (r InstallRecord[T]) Write(ctx context.Context, value T) error {
	object, err := r.Encode(value)
	if err != nil {
		return err
	}
	return r.Client.ApplyObject(ctx, object)
}

// Object is the ConfigMap without its content, to name or delete it.
func (r InstallRecord[T]) Object() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: RecordMeta(r.Namespace, r.Name)}
}

// Encode is the ConfigMap that Write sends.
func (r InstallRecord[T]) Encode(value T) (*corev1.ConfigMap, error) {
	marshal := func(value any) ([]byte, error) { return json.MarshalIndent(value, "", "  ") }
	if r.Compact {
		marshal = json.Marshal
	}
	text, err := marshal(value)
	object := r.Object()
	object.Data = map[string]string{r.Key: string(text)}
	return object, err
}
