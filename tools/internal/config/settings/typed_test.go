package settings

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
)

// typing is what a helper learns when a user types the words after task.
func typing(line string, exported vars) Invocation {
	words, rest, _ := strings.Cut(line, " -- ")
	in := Invocation{Environment: exported, TaskVars: vars{"CLI_ARGS": rest}, Words: strings.Fields(line)}
	for word := range strings.FieldsSeq(words) {
		if name, text, assigns := strings.Cut(word, "="); assigns && !strings.HasPrefix(name, "-") {
			in.TaskVars[name] = text
		}
	}
	return in
}

func TestAWordThatWouldBeDroppedIsRefusedWithItsLikelyMeaning(t *testing.T) {
	for line, fix := range (vars{
		"teardown CLUSTER=hunter2":        "Did you mean CLUSTER_NAME?",
		"teardown namespace=hunter2":      "Did you mean CLUSTER_NAMESPACE?",
		"teardown DRY=1":                  "Did you mean DRY_RUN=1?",
		"teardown YES=1":                  "Did you mean Task's own --yes?",
		"teardown COLOUR=hunter2":         "Leave it out",
		"teardown aGunter2hunter2=":       "Leave it out",
		"teardown -- --dry-run":           "Did you mean DRY_RUN=1? Type it without the --.",
		"teardown -- --force":             "Did you mean FORCE=1?",
		"teardown -- hunter2":             "Type settings as NAME=value",
		"teardown PREFIX=a":               "",
		"--output=group teardown PREFIX=": "",
	}) {
		t.Run(line, func(t *testing.T) {
			err := typing(line, nil).Strays()
			if fix == "" {
				require.NoError(t, err)
				return
			}
			require.True(t, fault.Stops(err))
			require.Contains(t, fault.FixOf(err), fix)
			require.NotContains(t, err.Error()+fault.FixOf(err), "hunter2")
		})
	}
}

func TestATypedValueCountsThoughItIsExportedToo(t *testing.T) {
	in := typing("fleet:destroy PREFIX=a", vars{"PREFIX": "a"})
	require.Equal(t, FromCommandLine, in.Direct().Origin(Prefix))
	in.Words = []string{"fleet:destroy"}
	require.Equal(t, FromEnvironment, in.Direct().Origin(Prefix))
}
