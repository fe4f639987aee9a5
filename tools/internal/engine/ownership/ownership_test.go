package ownership

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJudge(t *testing.T) {
	mine := Marks{InfraID: "demo-hc", Cluster: "clusters/demo-hc", Management: "uid-1"}
	for name, c := range map[string]struct {
		have, want Marks
		verdict    Verdict
	}{
		"every mark agrees":                 {mine, mine, Ours},
		"an older resource lacks marks":     {Marks{InfraID: "demo-hc"}, mine, Ours},
		"the management cluster is away":    {mine, Marks{InfraID: "demo-hc", Cluster: "clusters/demo-hc"}, Ours},
		"a labelled Kubernetes object":      {Marks{Made: true}, mine, Ours},
		"a shared thing, wanted as such":    {Marks{Shared: true}, Marks{Shared: true}, Ours},
		"no mark":                           {Marks{}, mine, Adoptable},
		"no mark on a shared thing":         {Marks{}, Marks{Shared: true}, Adoptable},
		"brought and unmarked":              {Marks{}, Marks{Brought: true}, Foreign},
		"brought, though it bears our mark": {mine, Marks{Brought: true}, Foreign},
		"a shared thing, wanted for one":    {Marks{Shared: true}, mine, Foreign},
		"one's thing, wanted as shared":     {mine, Marks{Shared: true}, AnotherClusters},
		"another infra ID":                  {Marks{InfraID: "other"}, mine, AnotherClusters},
		"a namesake in another namespace":   {Marks{InfraID: "demo-hc", Cluster: "team/demo-hc"}, mine, AnotherClusters},
		"another fleet":                     {Marks{Made: true, Fleet: "a"}, Marks{Fleet: "b"}, AnotherClusters},
		"another fleet's, made elsewhere":   {Marks{Fleet: "a"}, Marks{Fleet: "b"}, AnotherClusters},
		"another cluster, hosted elsewhere": {Marks{InfraID: "other", Management: "uid-2"}, mine, AnotherClusters},
		"this cluster, hosted elsewhere":    {Marks{InfraID: "demo-hc", Management: "uid-2"}, mine, AnotherManagements},
	} {
		assert.Equal(t, c.verdict, Judge(c.have, c.want), name)
	}
}
