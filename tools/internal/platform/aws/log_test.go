package aws

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/runlog"
)

func TestEachAttemptIsLoggedAndARefusalKeepsItsRequestID(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n, status, code := requests.Add(1), http.StatusForbidden, "UnauthorizedOperation"
		switch n {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			status, code = http.StatusServiceUnavailable, "RequestLimitExceeded"
		}
		w.WriteHeader(status)
		const body = "<Response><Errors><Error><Code>%s</Code><Message>in the body</Message></Error></Errors>" +
			"<RequestID>id-%d</RequestID></Response>"
		fmt.Fprintf(w, body, code, n)
	}))
	defer server.Close()
	config := accountConfigOf(values(t.TempDir())).baseSDKConfig(&http.Transport{})
	config.BaseEndpoint, config.Credentials = &server.URL, credentials.NewStaticCredentialsProvider("AKID", testSecret, "")
	log := runlog.New(nil)
	log.Begin(runlog.Run{File: filepath.Join(t.TempDir(), "log")})

	_, err := ec2.NewFromConfig(config).DescribeVpcs(runlog.With(t.Context(), log), &ec2.DescribeVpcsInput{})
	require.ErrorContains(t, err, "UnauthorizedOperation: in the body")
	require.Equal(t, "id-3", fault.RequestIDOf(err))

	path, err := log.End(1)
	require.NoError(t, err)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NotContains(t, string(content), "in the body")
	type attempt struct {
		Operation, Code, RequestID string
		Status, Retry              int
	}
	var attempts []attempt
	for line := range strings.Lines(string(content)) {
		var a attempt
		require.NoError(t, json.Unmarshal([]byte(line), &a))
		if a.Operation != "" {
			attempts = append(attempts, a)
		}
	}
	require.Equal(t, []attempt{
		{"DescribeVpcs", "", "", 0, 0},
		{"DescribeVpcs", "RequestLimitExceeded", "id-2", 503, 1},
		{"DescribeVpcs", "UnauthorizedOperation", "id-3", 403, 2},
	}, attempts)
}
