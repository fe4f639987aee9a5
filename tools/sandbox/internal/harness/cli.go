package harness

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/sandbox/internal/hypershiftcli"
	"hcpkit/tools/sandbox/internal/stage"
)

const cliSetting = "SANDBOX_HYPERSHIFT"

func cliProgram(t testing.TB) string {
	t.Helper()
	program := os.Getenv(cliSetting)
	if program == "" {
		t.Skip(cliSetting + " is not set, so the real hypershift CLI cannot be run")
	}
	return program
}

// RealCLI is the setting for Start with which the real CLI installs the operator, and with it the CRDs
// that its clusters need. The test skips unless the environment names that program.
func RealCLI(t testing.TB) string {
	t.Helper()
	return cliSetting + "=" + cliProgram(t)
}

// CreateWithCLI makes a cluster with the real CLI's `create iam azure`, `create infra azure` and `create cluster azure`,
// and waits for its rollout. The last command gets the flags. The operator must be installed.
//
//	box := harness.Start(t, harness.RealCLI(t), harness.NoHostedServers)
//	box.Must(t, "mgmt:install")
//	cluster := box.CreateWithCLI(t, "theirs", "--availability-zones", "1,2")
func (s *Sandbox) CreateWithCLI(t testing.TB, name string, flags ...string) *hypershiftcli.Cluster {
	t.Helper()
	cli, err := hypershiftcli.Open(stage.Folder(s.Dir), cliProgram(t))
	require.NoError(t, err)
	defer cli.Close()
	cluster := hypershiftcli.NewCluster(name, t.TempDir())
	require.NoError(t, cli.PublishIssuer(t.Context(), cluster, NewKey(t)))
	_, err = cli.CreateFoundation(t.Context(), cluster)
	require.NoError(t, err)
	_, err = cli.CreateCluster(t.Context(), cluster, flags...)
	require.NoError(t, err)
	require.NoError(t, cluster.AwaitRollout(t.Context(), s.Kube))
	return cluster
}
