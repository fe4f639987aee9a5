package process

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
)

func TestScrubLetsNoSettingOrCredentialThrough(t *testing.T) {
	kept := []string{"PATH=/bin", "HOME=/home/a", "GOFLAGS=-mod=mod"}
	environ := []string{
		"KUBECONFIG=x",
		"TASK_VARS={}",
		"HTTPS_PROXY=x",
		"https_proxy=x",
		"AZURE_CLIENT_SECRET=x",
		"AWS_PROFILE=x",
		"GOOGLE_APPLICATION_CREDENTIALS=x",
	}
	for _, setting := range settings.All() {
		environ = append(environ, setting.Name+"=x")
	}
	require.Equal(t, kept, Scrub(append(environ, kept...)))
}
