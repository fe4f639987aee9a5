package pending

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/shell"
)

func TestBuildFillsOnlyWhatIsUnknownAndSaysSo(t *testing.T) {
	for _, c := range []struct {
		fill Fill
		id   string
		want string
	}{
		{Text.OrVariable, "abc", "abc"},
		{Text.OrVariable, "", `"$CLIENT_ID"`},
		{Text.OrStandIn, "", "00000000-0000-0000-0000-000000000000"},
		{Text.OrEmpty, "", "''"},
	} {
		line, complete := Build(c.fill, func(fill Fill) string {
			return shell.Line(fill(ID(c.id, "CLIENT_ID")), fill(URL("https://issuer.example", "ISSUER")))
		})
		require.Equal(t, c.want+" https://issuer.example", line)
		require.Equal(t, c.id != "", complete)
	}
}
