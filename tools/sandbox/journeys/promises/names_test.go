package promises

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/sandbox/internal/harness"
)

// pinned lists the release's names of the given kinds, each as "kind name".
func pinned(t *testing.T, kinds ...string) (names []string) {
	for line := range strings.Lines(string(harness.ReadFile(t, "testdata/"+release+".txt"))) {
		if kind, _, _ := strings.Cut(line, " "); slices.Contains(kinds, kind) {
			names = append(names, strings.TrimSpace(line))
		}
	}
	require.NotEmpty(t, names)
	return names
}

func TestReleasedTasksExist(t *testing.T) {
	var list struct {
		Tasks []struct {
			Name    string
			Aliases []string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(harness.NewUser(t).Must(t, "--list-all", "--json", "--no-status").Stdout), &list))
	var have []string
	for _, task := range list.Tasks {
		for _, name := range append(task.Aliases, task.Name) {
			have = append(have, "task "+name)
		}
	}
	require.Subset(t, have, pinned(t, "task"))
}

func TestReleasedSettingsExist(t *testing.T) {
	var have []string
	for _, s := range settings.All() {
		have = append(have, "setting "+s.Name)
	}
	require.Subset(t, have, pinned(t, "setting"))
}

// namesIn previews each command, and lists the steps and checks in its JSON as "PLATFORM-step name" and "PLATFORM-check name".
func namesIn(t *testing.T, user harness.User, platform string, commands []string) (names []string) {
	for _, command := range commands {
		for line := range strings.Lines(user.With("OUTPUT=json", "DRY_RUN=1").Must(t, strings.Fields(command)...).Stdout) {
			var record struct{ Step, Check string }
			require.NoError(t, json.Unmarshal([]byte(line), &record), command)
			if record.Step != "" {
				names = append(names, platform+"-step "+record.Step)
			}
			if record.Check != "" {
				names = append(names, platform+"-check "+record.Check)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// requireReleasedNames also proves the pinned file right, against the release itself.
func requireReleasedNames(t *testing.T, released, today harness.User, platform string, commands ...string) {
	want := pinned(t, platform+"-step", platform+"-check")
	require.ElementsMatch(t, want, namesIn(t, released, platform, commands))
	require.Subset(t, namesIn(t, today, platform, commands), want)
}
