package safety

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/harness"
)

func typedWords(s *site) {
	s.must("setup")
	for _, c := range []struct{ words, says string }{
		{"teardown CLUSTER=other-hc", "Did you mean CLUSTER_NAME?"},
		{"teardown -- --dry-run", "Did you mean DRY_RUN=1?"},
		{"day2:scale REPLICAS=1 DRY=1", "Did you mean DRY_RUN=1?"},
		{"day2:upgrade VERSION=4.21.1", "Did you mean RELEASE_IMAGE?"},
		{"day2:nodepool:delete POOL=infra", "Did you mean NODEPOOL?"},
	} {
		s.says(s.refuses(append([]string{yes}, strings.Fields(c.words)...)...), c.says)
	}
	s.says(s.with("PREFIX=").refuses(yes, "fleet:destroy", s.fleet("words", s.prefix), "ONLY= "), "ONLY")
	require.NotNil(s, s.cluster())

	s.says(s.must("status", "CLUSTER=other-hc"), "CLUSTER (the command line) is not a setting")
	s.says(s.must("setup", "REPLICAS=3"), "REPLICAS (the command line) has no effect on this task")
	s.says(s.must("--dry", "teardown"), "DRY_RUN=1")

	team := s.with()
	team.user.Taskfile = harness.WriteFile(s.T, filepath.Join(s.TempDir(), "Taskfile.yml"), fmt.Appendf(nil, `version: '3'
includes: {hcp: '%s'}
tasks:
  deploy: {cmds: ['echo {{.STAGE}} {{.CLI_ARGS}}', {task: 'hcp:setup'}]}
`, harness.Root(s.T)))
	require.NotContains(s, team.must("deploy", "STAGE=prod", "--", "note"), "not a setting")
	s.says(team.refuses(yes, "hcp:teardown", "STAGE=prod", "CLUSTER=other-hc"), "Did you mean CLUSTER_NAME?")
}

func typedAndExported(s *site) {
	fleet := s.fleet("typed", s.prefix)
	s.must("fleet:apply", fleet)
	s.says(s.refuses(yes, "fleet:destroy", fleet, "PREFIX="+s.prefix), "ONLY= selects clusters")
	// A suggested command acts on the same cluster.
	said := s.refuses("day2:scale", fleet, "ONLY="+s.prefix, "NODEPOOL=absent", "REPLICAS=1")
	s.says(said, "day2:nodepool:add "+fleet+" ONLY="+s.prefix)
}

func targetAndSwitches(s *site) {
	s.put(s.group(s.prefix+"-managed-rg"), eastUS)
	plan := s.with("ADOPT=1").user.Must(s.T, "teardown", "DRY_RUN=1").Stdout
	require.True(s, strings.HasPrefix(plan, "Cluster:    clusters/"+s.name()+"\n"), plan)
	s.says(plan, s.box.SignIn(s.T).SubscriptionID, "eastus", s.box.Config.Host,
		"ADOPT=1, from the environment", "DRY_RUN=1, from the command line", "managed-rg (only because of ADOPT=1)")

	// FORCE overrides only the refusals that name it.
	s.must("setup")
	s.says(s.refuses(yes, "azure:cleanup", "FORCE=1"), "still uses these resources")
}

func untypedArguments(s *site) {
	s.must("setup", "NODE_POOL_REPLICAS=1")
	asked := s.with("DISK_SIZE=256").user.OnTerminal().Start(s.T, "day2:nodepool:update", "AUTO_REPAIR=1")
	asked.AwaitText(s.T, "Replace the nodes because of DISK_SIZE=256 (the environment)?")
	asked.Type(s.T, "n")
	require.NotZero(s, asked.Wait().Code)
	var pool hyperv1.NodePool
	require.NoError(s, s.box.Kube.Get(s.Context(), client.ObjectKeyFromObject(s.cluster()), &pool))
	require.NotEqualValues(s, 256, pool.Spec.Platform.Azure.OSDisk.SizeGiB)

	typed := s.user.OnTerminal().Must(s.T, "day2:nodepool:update", "DISK_SIZE=256", "WAIT=0")
	require.NotContains(s, typed.Stderr, "[y/N]")
}

func TestLimitsHoldForTheWholeInput(t *testing.T) {
	user := harness.NewUser(t, "PREFIX=demo")
	for i := range 3 {
		user = user.With(fmt.Sprintf("LARGE%d=%s", i, strings.Repeat("x", 100_000)))
	}
	require.Contains(t, user.Must(t, "version").Stdout, "hcpkit")

	nested := "A=" + strings.Repeat("x", 1000) + "\nB=" + strings.Repeat("$A", 900) + "\n" + strings.Repeat("C=$B\n", 2000)
	harness.WriteFile(t, filepath.Join(user.WorkDir, ".env"), []byte(nested))
	require.Contains(t, user.MustFail(t, "status").Stderr, "expands to more than 1 MB")
}
