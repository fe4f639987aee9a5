package fault

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A command spelt out in a message would act on the cluster in .env, whichever one the run was about.
func TestNoMessageSpellsATask(t *testing.T) {
	command := regexp.MustCompile("(^.|`|: |  |tool )task |\\btask [a-z0-9-]+:[a-z]")
	for _, spelt := range []string{"\"Run `task setup`.\"", `"task "`, `"run task day2:scale"`} {
		require.Regexp(t, command, spelt)
	}
	spellers := map[string]bool{"../../engine/fault/remedy.go": true, "../../ui/cli/spell.go": true}
	require.NoError(t, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || spellers[filepath.ToSlash(path)] {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		ast.Inspect(file, func(node ast.Node) bool {
			if literal, ok := node.(*ast.BasicLit); ok {
				assert.NotRegexp(t, command, literal.Value, "%s: pass the task from package tasks to Fix", path)
			}
			return true
		})
		return err
	}))
}

func TestARemedyIsSpeltWhenItIsShown(t *testing.T) {
	inner := Advise("Run `%s`.", Command{"day2:scale", []string{"REPLICAS=2"}})
	err := fmt.Errorf("pool: %w", New("100%% full").Unless(Force, "goes on").Fix("Wait. %s", inner))
	spelt := RemedyOf(err).Spell(func(c Command) string { return c.String() + " ENV_FILE=b.env" })
	assert.Equal(t, "Wait. Run `task day2:scale REPLICAS=2 ENV_FILE=b.env`. FORCE=1 goes on.", spelt)
}

func TestASwitchOverridesOnlyTheRefusalsThatNameIt(t *testing.T) {
	forcible := New("machines remain").Unless(Force, "deletes them").Fix("Check.")
	adoptable := New("not ours").Unless(Adopt, "marks it").Fix("Check.")
	final := New("another cluster's").Fix("Check.")
	got := Split(Override(errors.Join(forcible, adoptable, final), func(s Switch) bool { return s == Force }))
	require.Len(t, got, 3)
	assert.True(t, IsWarning(got[0]))
	assert.EqualError(t, got[0], "FORCE=1 overrides this refusal: machines remain. It deletes them")
	assert.Equal(t, []error{adoptable, final}, got[1:])
	assert.NoError(t, Override(nil, func(Switch) bool { return true }))
}
