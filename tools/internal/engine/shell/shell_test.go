package shell

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A real shell parser must read back the one word that was quoted.
func FuzzQuote(f *testing.F) {
	for _, seed := range []string{"", "plain", "a b", "it's", "$(touch x)", "`x`", "*", "~", "a\nb", `\`, "é", "#", "{a,b}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\r") || reference.MatchString(text) {
			return
		}
		file, err := syntax.NewParser().Parse(strings.NewReader(Line("echo", text, text+Var("NAME")+text)), "")
		require.NoError(t, err)
		config := &expand.Config{Env: expand.ListEnviron("NAME=a value")}
		words, err := expand.Fields(config, file.Stmts[0].Cmd.(*syntax.CallExpr).Args...)
		require.NoError(t, err)
		require.Equal(t, []string{"echo", text, text + "a value" + text}, words)
	})
}
