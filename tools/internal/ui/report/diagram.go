package report

import (
	"fmt"
	"strings"

	"hcpkit/tools/internal/engine/graph"
)

// Mermaid draws the graph as a flowchart, with the steps that have work to do in bold outline.
func Mermaid(g *graph.Graph, plan []graph.Outcome) string {
	lines := []string{"flowchart LR", "  classDef change stroke-width:3px"}
	ids := map[*graph.Step]string{}
	escape := strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "\n", " ")
	for i, o := range plan {
		ids[o.Step] = fmt.Sprintf("s%d", i)
		line := fmt.Sprintf(`  %s["%s"]`, ids[o.Step], escape.Replace(o.Step.Title))
		if o.Status == graph.Planned {
			line += ":::change"
		}
		lines = append(lines, line)
	}
	g.Edges(func(need, step *graph.Step) {
		if ids[need] != "" {
			lines = append(lines, "  "+ids[need]+" --> "+ids[step])
		}
	})
	return strings.Join(lines, "\n") + "\n"
}
