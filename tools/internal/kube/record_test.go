package kube

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestOnlyRecordsOfKnownFormatsAreRead(t *testing.T) {
	record := &corev1.ConfigMap{ObjectMeta: RecordMeta("clusters", "record")}
	require.NoError(t, Readable(record))
	record.Annotations[formatAnnotation] = "2"
	require.ErrorContains(t, Readable(record), "ConfigMap clusters/record has format 2")
	record.Annotations[formatAnnotation] = "two"
	require.ErrorContains(t, Readable(record), formatAnnotation)
	record.Annotations = nil
	require.NoError(t, Readable(record))
}

func TestAnInstallRecordKeepsItsStoredForm(t *testing.T) {
	type install struct {
		Method string `json:"method"`
	}
	server, c := serving(t, nil)
	record := InstallRecord[install]{Client: c, Namespace: "ns", Name: "a", Key: "install.json"}
	value, _, err := record.Read(t.Context())
	require.NoError(t, err)
	require.Nil(t, value)

	for compact, text := range map[bool]string{true: `{\"method\":\"olm\"}`, false: `{\n  \"method\": \"olm\"\n}`} {
		record.Compact = compact
		require.NoError(t, record.Write(t.Context(), install{"olm"}))
		require.JSONEq(t, `{"apiVersion": "v1", "kind": "ConfigMap", "data": {"install.json": "`+text+`"}, "metadata": {
			"namespace": "ns", "name": "a",
			"labels": {"app.kubernetes.io/managed-by": "hcpkit"}, "annotations": {"hcpkit/format": "1"}}}`, string(server.stored))
		value, _, err = record.Read(t.Context())
		require.NoError(t, err)
		require.Equal(t, &install{"olm"}, value)
	}

	record.Key = "other.json"
	record.Damaged = func(title string, err error) error { return fmt.Errorf("%s is damaged: %w", title, err) }
	_, _, err = record.Read(t.Context())
	require.ErrorContains(t, err, "ConfigMap ns/a is damaged")
}
