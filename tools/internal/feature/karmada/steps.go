package karmada

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

// Phase is that of all Karmada's steps.
const Phase = "karmada"

// AddWait adds a step that calls try until it returns no wait.Pending. Its Look calls it once, so a plan shows only a real wait.
func AddWait(b *graph.Builder, id, title, command string, try func(context.Context) error, needs ...graph.Node) {
	graph.AddPlain(b, graph.Plain{
		ID: id, Title: title, Kind: graph.Wait, Needs: needs,
		Look: func(ctx context.Context) (graph.State, error) {
			err := try(ctx)
			if errors.As(err, new(*wait.Pending)) {
				return graph.State{}, nil
			}
			return graph.State{Exists: err == nil}, err
		},
		Apply:   func(ctx context.Context) error { return wait.Until(ctx, func() error { return try(ctx) }) },
		Explain: func(context.Context) []string { return []string{command} },
	})
}

// LookAtAll is the Look of a step that makes several objects together. Namespaces may be anyone's;
// any other object that exists must be one that usable accepts.
func LookAtAll(
	ctx context.Context, c *kube.Client, objects []client.Object, usable func(metav1.Object) bool,
) (graph.State, error) {
	var state graph.State
	for _, want := range objects {
		have, found, err := kube.Lookup(ctx, c, want)
		_, isNamespace := want.(*corev1.Namespace)
		title := kube.Title(want)
		switch {
		case err != nil:
			return state, err
		case !found:
			state.Diffs = append(state.Diffs, graph.Diff{Field: title, Want: "present", Have: "missing"})
		case have.GetDeletionTimestamp() != nil:
			state.Conflict = fault.New("%s at %s is being deleted", title, c.Config.Host).
				Fix("Wait until it is gone, and run the task again.")
		case isNamespace:
		case usable(have):
			state.Exists = true
		default:
			state.Conflict = fault.New("%s exists at %s, and hcpkit did not create it for this purpose", title, c.Config.Host).
				Fix("If it is left from an earlier membership, remove it with `karmadactl unjoin` or `karmadactl unregister`, or delete it.")
		}
	}
	if !state.Exists {
		state.Diffs = nil
	}
	return state, nil
}
