package kube

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/engine/stored"
)

// FormatNote holds the format version of a record.
const FormatNote = "hcpkit/format"

// RecordMeta is Meta for a ConfigMap in which hcpkit keeps a record.
func RecordMeta(namespace, name string) metav1.ObjectMeta {
	meta := Meta(namespace, name)
	meta.Annotations = map[string]string{FormatNote: strconv.Itoa(stored.Format)}
	return meta
}

// Readable refuses a record whose format this release does not know.
func Readable(record *corev1.ConfigMap) error {
	format, err := strconv.Atoi(cmp.Or(record.Annotations[FormatNote], "1"))
	if err != nil {
		return fmt.Errorf("the annotation %s of %s: %w", FormatNote, Title(record), err)
	}
	return stored.Readable(Title(record), format)
}

// FindRecord is Find for a record. One that is not Readable counts as an error, and as not found.
func (c *Client) FindRecord(ctx context.Context, namespace, name string, record *corev1.ConfigMap) (bool, error) {
	if found, err := c.Find(ctx, namespace, name, record); !found {
		return false, err
	}
	err := Readable(record)
	return err == nil, err
}
