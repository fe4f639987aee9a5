package harness

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/stage"
)

// Request is a line of requests.jsonl.
type Request struct {
	Time   time.Time `json:"time"`
	Method string    `json:"method"`
	Path   string    `json:"path"`
	Status int       `json:"status"`
	// Write and Caller are given for AWS, whose methods do not tell reads from writes.
	Write  bool   `json:"write"`
	Caller string `json:"caller"`
}

// Requests are in the order in which they were answered. The simulated cluster's are among them.
type Requests []Request

// Writes keeps the requests that can change something.
func (r Requests) Writes() Requests {
	return slices.DeleteFunc(slices.Clone(r), func(request Request) bool {
		return !request.Write && !slices.Contains([]string{http.MethodPut, http.MethodPatch, http.MethodDelete}, request.Method)
	})
}

// Requests reads requests.jsonl.
func (s *Sandbox) Requests(t testing.TB) (requests Requests) {
	t.Helper()
	data := ReadFile(t, s.Path(stage.RequestsFile))
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var request Request
		require.NoError(t, json.Unmarshal(line, &request))
		requests = append(requests, request)
	}
	return requests
}

// Fault is an entry of faults.json.
type Fault struct {
	azurecloud.Fault
	Service azurecloud.Service `json:"service,omitempty"`
	Method  string             `json:"method,omitempty"`
	// Path is a regular expression.
	Path  string `json:"path,omitempty"`
	Times int    `json:"times,omitempty"`
}

// SetFaults replaces faults.json. With no faults, requests pass again.
func (s *Sandbox) SetFaults(t testing.TB, faults ...Fault) {
	t.Helper()
	data, err := json.Marshal(append([]Fault{}, faults...))
	require.NoError(t, err)
	require.NoError(t, files.Write(s.Path(stage.FaultsFile), data))
}
