package kube

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestOnlyRecordsOfKnownFormatsAreRead(t *testing.T) {
	record := &corev1.ConfigMap{ObjectMeta: RecordMeta("clusters", "record")}
	require.NoError(t, Readable(record))
	record.Annotations[FormatNote] = "2"
	require.ErrorContains(t, Readable(record), "ConfigMap clusters/record has format 2")
	record.Annotations[FormatNote] = "two"
	require.ErrorContains(t, Readable(record), FormatNote)
	record.Annotations = nil
	require.NoError(t, Readable(record))
}
