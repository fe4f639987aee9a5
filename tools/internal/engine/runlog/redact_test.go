package runlog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
)

func TestWhatIsMasked(t *testing.T) {
	fault.Hide(`a "read" secret`)
	for text, want := range map[string]string{
		"https://a.example/c/b?sv=2024&sig=abc%3D":            "https://a.example/c/b?sv=[secret]&sig=[secret]",
		"https://a.example/k?X-Amz-Signature=abc&x-id=Get":    "https://a.example/k?X-Amz-Signature=[secret]&x-id=Get",
		"https://a.example/?api-version=1&%24filter=a+eq+b":   "https://a.example/?api-version=1&%24filter=a+eq+b",
		"https://a.example/?unheard=abc&tagging&policy=":      "https://a.example/?unheard=[secret]&tagging&policy=",
		"https://a.example/?c2VjcmV0IQ==":                     "https://a.example/?[secret]",
		"https://me:p@ss@a.example/v2/a@sha256:0#token=abc":   "https://[secret]@a.example/v2/a@sha256:0",
		"https://a.example/v2/a@sha256:0":                     "https://a.example/v2/a@sha256:0",
		`Get "https://token@a.example/?code=abc": no route`:   `Get "https://[secret]@a.example/?code=[secret]": no route`,
		"--proxy=socks5://me:pass@a.example:1080 --other=yes": "--proxy=socks5://[secret]@a.example:1080 --other=yes",
		`the server echoes a "read" secret`:                   "the server echoes [secret]",
	} {
		require.Equal(t, want, Redact(text))
	}
}
