package harness

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/platform/azure/access"
)

// SignIn is a session of the user in the sandbox's settings.
func (s *Sandbox) SignIn(t testing.TB) *access.Session {
	t.Helper()
	v := settings.New(s.Dir)
	for name, text := range s.Settings {
		v = v.With(settings.Given{Name: name, Text: text, Origin: "the sandbox"})
	}
	session := access.Open(v, s.Azure.Client.Transport)
	require.NoError(t, session.Fault)
	return session
}

// Meddle changes the subscription behind hcpkit's back.
func (s *Sandbox) Meddle(t testing.TB, method, id, body string) {
	t.Helper()
	session := s.SignIn(t)
	client, err := arm.NewClient("test", "v1.0.0", session.Token, session.ARM())
	require.NoError(t, err)
	SendToAzure(t, client, method, id, body)
}

// SendToAzure makes one request of Resource Manager, and waits for what it starts.
func SendToAzure(t testing.TB, client *arm.Client, method, id, body string) {
	t.Helper()
	req, err := runtime.NewRequest(t.Context(), method, client.Endpoint()+id+"?api-version=2024-05-01")
	require.NoError(t, err)
	if body != "" {
		require.NoError(t, runtime.MarshalAsJSON(req, json.RawMessage(body)))
	}
	resp, err := client.Pipeline().Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusBadRequest {
		require.NoError(t, runtime.NewResponseError(resp))
	}
	if resp.StatusCode == http.StatusAccepted || resp.Header.Get("Azure-AsyncOperation") != "" {
		poller, err := runtime.NewPoller[struct{}](resp, client.Pipeline(), nil)
		require.NoError(t, err)
		_, err = poller.PollUntilDone(t.Context(), &runtime.PollUntilDoneOptions{Frequency: time.Second})
		require.NoError(t, err)
	}
}
