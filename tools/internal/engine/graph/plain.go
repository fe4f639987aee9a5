package graph

import "context"

// Plain describes a step that has no value and removes nothing. Its fields are those of Spec, and only Explain may be nil.
type Plain struct {
	ID, Title string
	Kind      Kind
	Needs     []Node

	Look    func(context.Context) (State, error)
	Apply   func(context.Context) error
	Explain func(context.Context) []string
}

// AddPlain is Add for such a step.
func AddPlain(b *Builder, p Plain) Node {
	spec := Spec[NoValue]{
		ID: p.ID, Title: p.Title, Kind: p.Kind, Needs: p.Needs,
		Look: func(ctx context.Context) (NoValue, State, error) {
			state, err := p.Look(ctx)
			return nil, state, err
		},
		Apply: func(ctx context.Context, _ Seen[NoValue]) (NoValue, error) { return nil, p.Apply(ctx) },
	}
	if p.Explain != nil {
		spec.Explain = func(ctx context.Context, _ Seen[NoValue]) []string { return p.Explain(ctx) }
	}
	return Add(b, spec)
}
