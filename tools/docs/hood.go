package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure"
	"hcpkit/tools/internal/platform/signing"
	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/internal/ui/report"
)

// exampleFolder does not exist, so no kubeconfig, credential or key of this machine is read.
const exampleFolder = "/hcpkit-example"

var exampleSettings = map[*settings.Setting]string{
	settings.Prefix.Setting:         "demo",
	settings.ParentDNSZone.Setting:  "example.com",
	settings.ReleaseImage.Setting:   "4.21.0",
	settings.SubscriptionID.Setting: "00000000-0000-0000-0000-000000000000",
	settings.TenantID.Setting:       "11111111-1111-1111-1111-111111111111",
	settings.AzureCreds.Setting:     "azure-credentials.json",
	settings.MgmtKubeconfig.Setting: "management.kubeconfig",
}

// hood is an "Under the hood" section: some steps of setup, and their equivalent commands.
type hood struct {
	section string
	task    *tasks.Task
	pick    graph.Selector
	// shown, if not 0, cuts off steps that only repeat the first ones.
	shown int
}

var hoods = []hood{
	{"hood-keys", tasks.PrereqKeys, graph.InPhase(signing.Phase), 0},
	{"hood-oidc", tasks.AzureOIDC, graph.InPhase(azure.PhaseOIDC), 0},
	{"hood-identities", tasks.AzureIdentities, graph.InPhase(azure.PhaseIdentities), 1},
	{"hood-federated-creds", tasks.AzureFederatedCreds, graph.InPhase(azure.PhaseCredentials), 1},
	{"hood-infra", tasks.AzureInfra, graph.InPhase(azure.PhaseInfra), 0},
	{"hood-roles", tasks.AzureRoles, graph.InPhase(azure.PhaseRoles), 1},
	{"hood-operator", tasks.MgmtInstall, graph.InPhase(operator.Phase), 0},
	{"hood-cluster", tasks.ClusterCreate, graph.InPhase(hosted.Phase), 0},
}

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("the docs are written without a network")
}

// exampleSteps are those of setup, in order. None has looked, so each explains a first run.
func exampleSteps(ctx context.Context) []*graph.Step {
	v := settings.New(exampleFolder)
	for s, text := range exampleSettings {
		v = v.With(settings.Given{Name: s.Name, Text: text, Origin: "the example"})
	}
	p := azure.Platform
	p.Connect = func(v *settings.Values, _ *http.Transport) platform.Account { return azure.Connect(v, offline{}) }
	session := &cli.Session{Task: tasks.Setup, Settings: v, Report: report.New(io.Discard, io.Discard)}
	return flow.Open(ctx, session, p, v).Setup(nil).Steps.Steps()
}

// hoodFormat's fence is not sh, which marks the commands that a reader runs.
const hoodFormat = "<details>\n<summary>What <code>%s</code> does, as commands</summary>\n\n```bash\n%s```\n\n</details>"

func underTheHood(ctx context.Context) (map[string]string, error) {
	all := exampleSteps(ctx)
	sections := map[string]string{}
	for _, h := range hoods {
		steps := slices.DeleteFunc(slices.Clone(all), func(s *graph.Step) bool { return !h.pick(s) })
		if len(steps) == 0 {
			return nil, fmt.Errorf("section %s matches no step of setup", h.section)
		}
		rest := ""
		if h.shown > 0 && len(steps) > h.shown {
			rest = "\n# The remaining steps:\n"
			for _, step := range steps[h.shown:] {
				rest += "#   " + step.Title + "\n"
			}
			steps = steps[:h.shown]
		}
		script := strings.ReplaceAll(report.Commands(ctx, steps, false)+rest, exampleFolder+"/", "")
		sections[h.section] = fmt.Sprintf(hoodFormat, h.task, script)
	}
	return sections, nil
}
