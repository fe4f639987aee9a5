package issuer

import (
	"context"
	"crypto/rsa"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/platform/signing"
)

// Storage takes up to half a minute to honour a change of its public access.
const readBackWithin = 90 * time.Second

// Documents are a cluster's discovery document and key set, as a step publishes them.
type Documents struct {
	// At returns the issuer, whose URL may come from a step that this one needs.
	At  func(context.Context) Issuer
	Key signing.Key
	// Dir is where the documents are written for an issuer that the user hosts, and by a script.
	Dir string
}

// Spec describes the step that publishes the documents and reads them back.
// For an issuer that the user hosts it only writes them into Dir, and fails until they are served.
func (d Documents) Spec(id string, needs ...graph.Node) graph.Spec[Published] {
	return graph.Spec[Published]{
		ID:         id,
		Title:      "issuer's discovery document and key set",
		Class:      graph.Issuer,
		Needs:      slices.Concat([]graph.Node{d.Key.Private}, needs, []graph.Node{d.Key.Copy}),
		RecordedIn: d.Key.Copy,
		Look:       d.look,
		Apply:      d.apply,
		Explain:    d.explain,
	}
}

func (d Documents) look(ctx context.Context) (Published, graph.State, error) {
	i := d.At(ctx)
	seen, err := i.Read(ctx)
	if err != nil && i.Put == nil && ctx.Err() == nil {
		// The host may be waiting for the very files that apply writes.
		return seen, graph.State{Diffs: graph.Compare("the issuer", "readable", err.Error())}, nil
	}
	if err != nil || seen.Discovery == nil && seen.Keys == nil {
		return seen, graph.State{}, err
	}

	state := graph.State{Exists: true, Diffs: i.discoveryDiffs(seen)}
	key := d.Key.Private.Get(ctx).Value
	if key == nil || !seen.Has(&key.PublicKey) {
		diff, conflict := d.unpublished(i, seen, key)
		state.Diffs = append(state.Diffs, diff)
		state.Conflict = conflict
		return seen, state, nil
	}
	// A machine that has missed a rotation still holds the replaced key.
	if kept := d.Key.Kept; kept != nil && seen.Has(&kept.PublicKey) {
		state.Conflict = d.Key.Mismatch(key, kept)
	}
	strays, err := i.Unaccounted(ctx, d.Key.Pair, seen)
	state.Left = Unwanted(strays)
	state.Advice = fault.Advise("No cluster signs with that key, yet its holder can sign in to the cloud. `%s` removes it.",
		tasks.Day2RetireSigningKey)
	return seen, state, err
}

func (i Issuer) discoveryDiffs(seen Published) []graph.Diff {
	want, have := discoveryFor(i.URL), Discovery{}
	if seen.Discovery != nil {
		have = *seen.Discovery
	}
	diffs := graph.Compare("issuer", want.Issuer, have.Issuer)
	if i.Put != nil {
		diffs = append(diffs, graph.Compare("jwks_uri", want.KeySetURL, have.KeySetURL)...)
	}
	return diffs
}

// unpublished describes a key set that lacks the signing key, which may be nil.
func (d Documents) unpublished(i Issuer, seen Published, key *rsa.PrivateKey) (diff graph.Diff, conflict error) {
	diff = graph.Diff{Field: "key set", Want: "none", Have: strings.Join(seen.KeyIDs(), ", ")}
	if key != nil {
		diff.Want = signing.ID(&key.PublicKey)
	}
	// The key that a cluster provably signs with may join other keys; any other key may not.
	if diff.Have == "" || i.Put == nil || d.Key.InUse != nil {
		return diff, nil
	}
	return diff, fault.New("the issuer %s publishes key %s, but the signing key here is %s; a published key is never replaced",
		i.URL, diff.Have, diff.Want).
		Fix("Copy the matching private key to %s, or recover it from the cluster with `%s`. If no cluster uses it, `%s` starts afresh.",
			files.Display(d.Key.PrivatePath), tasks.PrereqKeys, i.Reset)
}

// Unaccounted lists the published keys that nothing accounts for. One may bear the ID of a key in use.
func (i Issuer) Unaccounted(ctx context.Context, pair *signing.Pair, seen Published) (strays []jose.JSONWebKey, _ error) {
	if pair.Accounted == nil || seen.Keys == nil || len(seen.Keys.Keys) < 2 {
		return nil, nil
	}
	accounted, err := pair.Accounted(ctx, i.URL)
	if err != nil {
		return nil, err
	}
	for _, jwk := range seen.Keys.Keys {
		if !slices.ContainsFunc(accounted, func(key *rsa.PublicKey) bool { return key.Equal(jwk.Key) }) {
			strays = append(strays, jwk)
		}
	}
	return strays, nil
}

// Unwanted describes keys that should not be published.
func Unwanted(keys []jose.JSONWebKey) (diffs []graph.Diff) {
	for _, key := range keys {
		diffs = append(diffs, graph.Diff{Field: "key " + key.KeyID, Want: "absent", Have: "published"})
	}
	return diffs
}

func (d Documents) apply(ctx context.Context, seen graph.Seen[Published]) (published Published, err error) {
	i := d.At(ctx)
	key := &d.Key.Private.Get(ctx).Value.PublicKey
	if i.Put == nil {
		return published, d.handOver(i, key)
	}
	if err := i.publish(ctx, seen.Value, key); err != nil {
		return published, err
	}
	unserved := fault.New("the documents were uploaded, but %s does not serve them to anonymous readers", i.URL).
		Fix("Allow public reads in the storage's access and network rules, or host the issuer yourself and set OIDC_ISSUER_URL.")
	err = wait.Within(ctx, readBackWithin, func() error {
		now, state, err := d.look(ctx)
		published = now
		if err != nil || state.Conflict != nil || state.Settled() {
			return errors.Join(err, state.Conflict)
		}
		return wait.NotYet("waiting until they can be read anonymously").Else(unserved)
	})
	return published, err
}

// publish writes conditionally. Of two runs with different keys one loses, and learns so on reading back.
func (i Issuer) publish(ctx context.Context, seen Published, key *rsa.PublicKey) error {
	if !seen.Has(key) {
		set := keySet(key)
		if seen.Keys != nil {
			set.Keys = slices.Concat(seen.Keys.Keys, set.Keys)
		}
		if err := i.put(ctx, KeySetPath, set, seen.keysETag); err != nil && !errors.Is(err, ErrChanged) {
			return err
		}
	}
	if len(i.discoveryDiffs(seen)) == 0 {
		return nil
	}
	if err := i.put(ctx, DiscoveryPath, discoveryFor(i.URL), seen.discoveryETag); !errors.Is(err, ErrChanged) {
		return err
	}
	return nil
}

func keySet(key *rsa.PublicKey) jose.JSONWebKeySet {
	return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{signing.JWK(key)}}
}

func (d Documents) handOver(i Issuer, key *rsa.PublicKey) error {
	save := func(path string, document any) error {
		content, err := encode(document)
		if err != nil {
			return err
		}
		return files.Write(filepath.Join(d.Dir, path), content)
	}
	if err := errors.Join(save(DiscoveryPath, discoveryFor(i.URL)), save(KeySetPath, keySet(key))); err != nil {
		return err
	}
	return fault.New("the issuer %s, which you host, does not serve this cluster's documents yet", i.URL).
		Fix("Publish %s and %s from %s under that address, and run the task again.", DiscoveryPath, KeySetPath, files.Display(d.Dir))
}
