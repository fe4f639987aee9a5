package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/sandbox/internal/harness"
)

func TestABuildNeverTakesAHelperAway(t *testing.T) {
	u, root := harness.NewUser(t), harness.Root(t)
	in := func(path string) string { return filepath.Join(u.WorkDir, path) }
	helperSays := func(expression string) {
		u.Write(t, "tools/prereq/main.go", fmt.Appendf(nil, "package main\nfunc main() { println(%s) }\n", expression))
	}
	run(t, u, "cp", "-R", root+"/Taskfile.yml", root+"/taskfiles", root+"/scripts", ".")
	u.Write(t, "go.mod", []byte("module small\n"))
	u.Taskfile = in("Taskfile.yml")

	helperSays(`"first"`)
	require.Contains(t, u.Must(t, "help").Stderr, "first")

	// This go fails unless the helper is in its place before and after it.
	goProgram, err := exec.LookPath("go")
	require.NoError(t, err)
	u.Write(t, "path/go", fmt.Appendf(nil, "#!/bin/sh\ntest -x bin/prereq && '%s' \"$@\" && test -x bin/prereq\n", goProgram))
	require.NoError(t, os.Chmod(in("path/go"), 0o700))
	u = u.With("PATH=" + in("path") + string(os.PathListSeparator) + os.Getenv("PATH"))

	// A build that is under way, or was killed, leaves no such file.
	require.NoError(t, os.Remove(in(".task/built/prereq")))
	require.Contains(t, u.Must(t, "help").Stderr, "first")

	helperSays("misspelt")
	for range 2 {
		require.Contains(t, u.MustFail(t, "help").Stderr, "undefined: misspelt", "a failed build is tried again")
	}
	require.Contains(t, run(t, u, in("bin/prereq")).Stderr, "first")

	helperSays(`"second"`)
	require.Contains(t, u.Must(t, "help").Stderr, "second")
	left, err := filepath.Glob(in(".task/building.*"))
	require.NoError(t, err)
	require.Empty(t, left)
}
