package promises

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/harness"
)

// release is the commit whose formats are version 1.
const release = "e055e1d"

// checkOutRelease returns the release's Taskfile, which builds its own helpers.
func checkOutRelease(t *testing.T) string {
	harness.SkipIfShort(t)
	root, dir := harness.Root(t), t.TempDir()
	if err := exec.Command("git", "-C", root, "cat-file", "-e", release+"^{commit}").Run(); err != nil {
		t.Skipf("git has no commit %s here, as in a shallow clone (%v); `git fetch --unshallow` brings it", release, err)
	}
	archive := filepath.Join(t.TempDir(), "release.tar")
	for _, command := range []*exec.Cmd{
		exec.Command("git", "-C", root, "archive", "--output", archive, release),
		exec.Command("tar", "-x", "-f", archive, "-C", dir),
	} {
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	// With the release's own versions of the modules, every SDK would be compiled a second time.
	for _, name := range []string{"go.mod", "go.sum"} {
		harness.WriteFile(t, filepath.Join(dir, name), harness.ReadFile(t, filepath.Join(root, name)))
	}
	const replacement = "tools/nogetter"
	require.NoError(t, os.CopyFS(filepath.Join(dir, replacement), os.DirFS(filepath.Join(root, replacement))))
	return filepath.Join(dir, "Taskfile.yml")
}

func TestWhatTheReleaseMadeStillWorks(t *testing.T) {
	harness.SkipUnlessMore(t)
	taskfile := checkOutRelease(t)
	t.Run("azure", func(t *testing.T) { onAzure(t, taskfile) })
	t.Run("aws", func(t *testing.T) { onAWS(t, taskfile) })
}

// users returns one person with the release's hcpkit, and with today's.
func users(t *testing.T, box *harness.Sandbox, taskfile string, clusters ...string) (released, today harness.User) {
	box.BringKeys(t, clusters...)
	// The release sees a cluster become ready only if its image is given by digest.
	image := box.Settings["RELEASE_REPOSITORY"] + "@" + box.Release(t, "4.21.0").Digest.String()
	today = box.With("TIMEOUT=3m", "NODE_POOL_REPLICAS=1", "RELEASE_IMAGE="+image)
	released = today
	released.Taskfile = taskfile
	return released, today
}

func onAzure(t *testing.T, taskfile string) {
	box := harness.Start(t, harness.WithOLM)
	// The release can publish an issuer only to such an account.
	box.Tune(t, func(k *azurecloud.Knobs) { k.NewestBlobVersion = true })
	empty := box.Inventory(t)
	released, today := users(t, box, taskfile, "demo-hc", "east-hc", "west-hc")
	fleet := "FLEET=" + harness.WriteFile(t, filepath.Join(t.TempDir(), "fleet.yaml"), []byte(`
clusters:
  - {PREFIX: east, KARMADA_MEMBER: push}
  - {PREFIX: west, nodePools: [{NODEPOOL: infra, REPLICAS: 1}]}
`))
	released.Must(t, "setup")
	released.Must(t, "karmada:install")
	released.Must(t, "fleet:apply", fleet)

	requireReleasedNames(t, released, today, "azure",
		"validate", "setup", "teardown", "mgmt:upgrade EXTERNAL_DNS_DOMAIN=hcp.example.com",
		"fleet:apply "+fleet, "fleet:destroy "+fleet,
		"day2:scale REPLICAS=2", "day2:autoscale MIN=1 MAX=2", "day2:nodepool:add NODEPOOL=batch", "day2:nodepool:update AUTO_REPAIR=1",
		"day2:upgrade RELEASE_IMAGE=4.21.1", "day2:rotate-kubeadmin", "day2:rotate-pull-secret", "day2:restart", "day2:pause",
		"karmada:install", "karmada:join MODE=pull", "dns:operator:install")

	// The release has left no record of the settings. What it counted as drift still is, and the rest are warnings.
	require.Contains(t, today.Must(t, "drift", "NODE_POOL_REPLICAS=3").Stderr, "has no record")
	require.NotContains(t, today.Must(t, "fleet:drift", fleet).Stderr, "has no record")
	relabelled := "FLEET=" + harness.WriteFile(t, filepath.Join(t.TempDir(), "fleet.yaml"),
		[]byte("clusters: [{PREFIX: west, nodePools: [{NODEPOOL: infra, LABELS: {tier: edge}}]}]"))
	require.Equal(t, 2, today.Run(t, "fleet:drift", relabelled, "ONLY=west").Code)
	today.Must(t, "doctor")
	require.Contains(t, today.Must(t, "karmada:install").Stderr, "Nothing to change.")
	require.Contains(t, today.Must(t, "karmada:status").Stdout, "east-hc")
	today.Must(t, "day2:scale", "REPLICAS=2")
	today.Must(t, "day2:upgrade", "RELEASE_IMAGE=4.21.1")
	today.Must(t, "day2:health", "TIMEOUT=5m")

	// One cluster gets today's records before it goes, and the others go without any.
	written := len(box.Requests(t))
	today.Must(t, "fleet:apply", fleet, "ONLY=west")
	require.Empty(t, box.Requests(t)[written:].Writes())
	today.Must(t, "fleet:destroy", fleet, "--yes")
	require.NotContains(t, today.Must(t, "karmada:status").Stdout, "east-hc")
	today.Must(t, "teardown", "--yes")
	today.Must(t, "karmada:uninstall", "--yes")
	today.Must(t, "mgmt:cleanup", "--yes")
	harness.RequireSame(t, empty, box.Inventory(t))
}

func onAWS(t *testing.T, taskfile string) {
	box := harness.Start(t, harness.OnAWS(t), harness.NoHostedServers)
	empty := box.AWSInventory(t)
	released, today := users(t, box, taskfile, "demo-hc")
	released.Must(t, "setup")

	requireReleasedNames(t, released, today, "aws", "validate", "setup", "teardown")

	require.NotContains(t, today.Must(t, "drift").Stderr, "has no record")
	require.Contains(t, today.Must(t, "day2:scale", "REPLICAS=2").Stderr, "NODE_POOL_REPLICAS=2")
	today.Must(t, "teardown", "--yes")
	require.Equal(t, empty, box.AWSInventory(t))
}
