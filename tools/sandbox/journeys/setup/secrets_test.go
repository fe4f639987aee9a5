package setup

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/signing"
	"hcpkit/tools/sandbox/internal/harness"
)

// Each secret is marked, and then sought in all output and in the arguments of every process.
func TestSecretsStayOutOfOutputAndArguments(t *testing.T) {
	t.Parallel()
	box := harness.Start(t, harness.NoHostedServers)
	key := newKey(t, clusterFile(box, "serviceaccount-signer.private"))
	const mark = "MARKED-secret-0123456789"
	pullSecret := string(harness.ReadFile(t, box.Settings["PULL_SECRET"]))
	sought := []string{mark, base64.StdEncoding.EncodeToString([]byte("someone:" + mark)), signIn(t, box).Secret, strings.Split(string(signing.PrivatePEM(key)), "\n")[3]}
	for _, match := range regexp.MustCompile(`"auth": ?"([^"]+)"`).FindAllStringSubmatch(pullSecret, -1) {
		sought = append(sought, match[1])
	}
	file := func(content string) string {
		return harness.WriteFile(t, filepath.Join(t.TempDir(), "file"), []byte(content))
	}
	var seen bytes.Buffer
	watch := func(user harness.User, args ...string) {
		run := user.Start(t, args...)
		for running := true; running; {
			lists, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, list := range lists {
				arguments, _ := os.ReadFile(list) // A process may have ended meanwhile.
				for _, secret := range sought {
					require.NotContains(t, string(arguments), secret)
				}
			}
			select {
			case <-run.Done():
				running = false
			case <-time.After(50 * time.Millisecond):
			}
		}
		require.NotEmpty(t, run.Wait().String())
		seen.WriteString(run.Wait().String())
	}
	session := signIn(t, box)
	for _, setting := range []string{
		`PULL_SECRET={"auths": {"a": {"auth": "` + mark + `"}}}`, `AZURE_CREDS={"clientSecret": "` + mark + `"}`,
		"PULL_SECRET=" + file(`{"auths": {"a": {"auth": "`+mark+`"}}`), "PULL_SECRET=" + file(`{"auths": {"a": {"auth": "`+mark+`"}}}`), pullSecretFor(t, box, mark),
		"AZURE_CREDS=" + file(`{"clientSecret": `+mark+`}`), "AZURE_CREDS=" + file("clientSecret: ["+mark), "AZURE_CREDS=" + file(`{"clientId": "`+mark+`"}`),
		"AZURE_CREDS=" + file(fmt.Sprintf("subscriptionId: %s\ntenantId: %s\nclientId: %s\nclientSecret: %s", session.SubscriptionID, session.TenantID, session.ClientID, mark)),
		"MGMT_KUBECONFIG=" + file("users: "+mark), "SA_TOKEN_ISSUER_PRIVATE_KEY_PATH=" + file(mark), "SSH_KEY=" + file(mark),
		"ENV_FILE=" + file("PREFIX=a\n"+mark+"\nAZURE_CLIENT_SECRET=\""+mark), "ENV_FILE=" + file("PREFIX=a\nPULL_SECRET='{\n\""+mark+"\"\n}'"),
	} {
		watch(box.With(setting), "validate", "OUTPUT=json")
	}
	for _, args := range [][]string{{"explain"}, {"setup", "OUTPUT=json"}, {"cluster:render"}, {"cluster:credentials"}, {"drift"}, {"--yes", "teardown"}} {
		if args[0] == "--yes" {
			sought = append(sought, string(harness.ReadFile(t, clusterFile(box, "kubeadmin-password"))))
		}
		watch(box.User, args...)
	}
	for _, secret := range sought {
		require.NotContains(t, seen.String(), secret)
	}
}
