package keyrotation

import (
	"cmp"
	"context"
	"crypto/rsa"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/go-jose/go-jose/v4"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
)

// keySetChange is one edit of the issuer's key set. It is made for as long as diffs finds any.
type keySetChange struct {
	id    string
	diffs func(context.Context, issuer.Published) []graph.Diff
	edit  func(context.Context, []jose.JSONWebKey) []jose.JSONWebKey
	// jq are the arguments with which that program makes the same edit, after the commands in prepare.
	prepare, jq []string
}

func (r *run) addKeySetChange(at stage, change keySetChange) stage {
	return at.then(day2.Add(r.Run, graph.Spec[issuer.Published]{
		ID:    change.id,
		Title: "issuer's key set",
		Needs: []graph.Node{at.last},
		Look: func(ctx context.Context) (issuer.Published, graph.State, error) {
			seen, err := r.issuer.Read(ctx)
			// A key set that cannot be read does not show that a key is gone.
			if err == nil && seen.Keys == nil {
				err = fault.New("the issuer %s serves none", r.issuer.URL).Fix("`%s` looks for the cause.", tasks.Doctor)
			}
			if err != nil {
				return seen, graph.State{Exists: true}, err
			}
			return seen, graph.State{Exists: true, Diffs: change.diffs(ctx, seen)}, nil
		},
		Apply: func(ctx context.Context, seen graph.Seen[issuer.Published]) (issuer.Published, error) {
			edit := func(set []jose.JSONWebKey) []jose.JSONWebKey { return change.edit(ctx, slices.Clone(set)) }
			if r.issuer.Put == nil {
				return seen.Value, r.handOver(edit(seen.Value.Keys.Keys))
			}
			return seen.Value, r.issuer.ChangeKeys(ctx, edit)
		},
		Explain: func(_ context.Context, seen graph.Seen[issuer.Published]) []string {
			return slices.Concat(change.prepare, r.explainKeySet(seen.Value, change.jq))
		},
	}))
}

// handOver writes a key set for a user who hosts the issuer, and stops the run until they have published it.
func (r *run) handOver(set []jose.JSONWebKey) error {
	content, err := json.MarshalIndent(jose.JSONWebKeySet{Keys: set}, "", "  ")
	if err == nil {
		err = files.Write(r.keySetFile(), content)
	}
	return cmp.Or(err, fault.New("you host the issuer %s yourself, so its key set is yours to change", r.issuer.URL).
		Fix("Publish %s as its key set, and run the task again.", files.Display(r.keySetFile())))
}

func (r *run) keySetFile() string { return r.Settings.ClusterFile("jwks.json") }

// publication adds the new key, which is in the file at path, to the key set.
func publication(newKey graph.Out[*rsa.PrivateKey], path string) keySetChange {
	derive, jwk := issuer.ExplainKey(path)
	return keySetChange{
		id: "publish-key",
		diffs: func(ctx context.Context, seen issuer.Published) []graph.Diff {
			if key := newKey.Get(ctx).Value; key != nil && seen.Has(&key.PublicKey) {
				return nil
			}
			return graph.Compare("the new key", "published", "absent")
		},
		edit: func(ctx context.Context, set []jose.JSONWebKey) []jose.JSONWebKey {
			added := signing.JWK(&newKey.Get(ctx).Value.PublicKey)
			if slices.ContainsFunc(set, func(k jose.JSONWebKey) bool { return k.KeyID == added.KeyID }) {
				return set
			}
			return append(set, added)
		},
		prepare: derive,
		jq:      []string{"--argjson", "key", jwk, ".keys |= map(select(.kid != $key.kid)) + [$key]"},
	}
}

// withdrawal takes keys out of the key set. An ID alone does not tell which: a stray entry may bear that of the key in use.
func withdrawal(id string, withdrawn []jose.JSONWebKey, jq ...string) keySetChange {
	goes := func(k jose.JSONWebKey) bool {
		return slices.ContainsFunc(withdrawn, func(other jose.JSONWebKey) bool {
			return other.KeyID == k.KeyID && reflect.DeepEqual(other.Key, k.Key)
		})
	}
	return keySetChange{
		id: id,
		diffs: func(_ context.Context, seen issuer.Published) []graph.Diff {
			return issuer.Unwanted(slices.DeleteFunc(slices.Clone(seen.Keys.Keys), func(k jose.JSONWebKey) bool { return !goes(k) }))
		},
		edit: func(_ context.Context, set []jose.JSONWebKey) []jose.JSONWebKey { return slices.DeleteFunc(set, goes) },
		jq:   jq,
	}
}
