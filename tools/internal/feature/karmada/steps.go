package karmada

import (
	"context"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
)

// chain makes each step need the one before it.
func chain(cluster string, needs []string, steps []*graph.Step) []*graph.Step {
	for _, step := range steps {
		step.Needs, needs = needs, []string{step.Name}
	}
	return graph.For(cluster, Phase, steps...)
}

// waitStep polls until obstacle, which says what is still in the way, returns "".
func waitStep(name, title, command string, obstacle func(context.Context) (string, error)) *graph.Step {
	done := func(ctx context.Context) (bool, error) {
		why, err := obstacle(ctx)
		if why != "" {
			wait.Progress(ctx, "%s", why)
		}
		return why == "" && err == nil, err
	}
	return &graph.Step{
		Name: name, Title: title, Phase: Phase, Kind: graph.Wait,
		Look: func(ctx context.Context) (graph.State, error) {
			exists, err := done(ctx)
			return graph.State{Exists: exists}, err
		},
		Apply:   func(ctx context.Context, _ graph.State) error { return graph.Poll(ctx, done) },
		Explain: func() []string { return []string{command} },
	}
}
