package harness

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// LogLine has the fields of every kind of line in a run's log.
type LogLine struct {
	Msg, Run, Task, Version, Name, Value, Origin string
	Step, Cluster, Method, URL, Code, RequestID  string
	Status, Retry, ExitCode                      int
	Seconds                                      float64
	Warnings                                     []string
}

// ReadLog decodes a log, every line of which must be JSON.
func ReadLog(t testing.TB, path string) (lines []LogLine) {
	t.Helper()
	for text := range bytes.Lines(ReadFile(t, path)) {
		var line LogLine
		require.NoError(t, json.Unmarshal(text, &line), string(text))
		lines = append(lines, line)
	}
	return lines
}
