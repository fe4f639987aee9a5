package issuer

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/platform/signing"
)

// Storage takes up to half a minute to honour a change of its public access.
const readBackPatience = 90 * time.Second

// Step publishes the documents and reads them back. For an issuer that the
// user hosts it writes them into dir instead, and fails until they are served.
// It needs signing.KeyStep beside the given needs.
func (i *Issuer) Step(name string, pair *signing.Pair, dir string, needs ...string) *graph.Step {
	s := &publishing{Issuer: i, pair: pair, dir: dir}
	return &graph.Step{
		Name: name, Title: "issuer's discovery document and key set", Needs: append([]string{signing.KeyStep}, needs...),
		Look: s.look, Apply: s.apply, Explain: s.explain,
	}
}

type publishing struct {
	*Issuer
	pair *signing.Pair
	dir  string
	seen Published
}

func (s *publishing) look(ctx context.Context) (state graph.State, err error) {
	if s.seen, err = s.Read(ctx); err != nil {
		if s.Put == nil && ctx.Err() == nil {
			// The host may be waiting for the very files that apply writes.
			return graph.State{Diffs: graph.Compare("the issuer", "readable", err.Error())}, nil
		}
		return state, err
	}
	key, ids := s.pair.Key(), strings.Join(s.seen.KeyIDs(), ", ")
	state.Exists = s.seen.Discovery != nil || s.seen.Keys != nil
	if !state.Exists {
		return state, nil
	}
	want, have := discoveryFor(s.URL()), Discovery{}
	if s.seen.Discovery != nil {
		have = *s.seen.Discovery
	}
	state.Diffs = graph.Compare("issuer", want.Issuer, have.Issuer)
	if s.Put != nil {
		state.Diffs = append(state.Diffs, graph.Compare("jwks_uri", want.KeySetURL, have.KeySetURL)...)
	}
	if key != nil && s.seen.Has(&key.PublicKey) {
		// A machine that has missed a rotation still holds the replaced key.
		if kept := s.pair.Kept; kept != nil && s.seen.Has(&kept.PublicKey) {
			state.Conflict = s.pair.Displaces(key, kept)
		}
		strays, err := s.Unaccounted(ctx, s.pair, s.seen)
		state.Left = Unwanted(strays)
		state.Advice = fault.Advise("No cluster signs with that key, yet its holder can sign in to the cloud. `%s` removes it.", fault.Task("day2:retire-signing-key"))
		return state, err
	}
	ours := "none"
	if key != nil {
		ours = signing.ID(&key.PublicKey)
	}
	state.Diffs = append(state.Diffs, graph.Diff{Field: "key set", Want: ours, Have: ids})
	// The key that a cluster provably signs with may join other keys; any other key may not.
	if ids != "" && s.Put != nil && s.pair.InUse == nil {
		state.Conflict = fault.New("the issuer %s publishes key %s, but the signing key here is %s; a published key is never replaced", s.URL(), ids, ours).
			Fix("Copy the matching private key to %s, or recover it from the cluster with `%s`. If no cluster uses it, `%s` starts afresh.",
				files.Display(s.pair.PrivatePath), fault.Task("prereq:keys"), fault.Task(s.Reset))
	}
	return state, nil
}

// Unaccounted lists the IDs of the published keys that nothing accounts for.
func (i *Issuer) Unaccounted(ctx context.Context, pair *signing.Pair, seen Published) (ids []string, _ error) {
	if pair.Accounted == nil || seen.Keys == nil || len(seen.Keys.Keys) < 2 {
		return nil, nil
	}
	accounted, err := pair.Accounted(ctx, i.URL())
	if err != nil {
		return nil, err
	}
	for _, jwk := range seen.Keys.Keys {
		if !slices.ContainsFunc(accounted, func(key *rsa.PublicKey) bool { return key.Equal(jwk.Key) }) {
			ids = append(ids, jwk.KeyID)
		}
	}
	return ids, nil
}

// Unwanted describes keys that should not be published.
func Unwanted(ids []string) (diffs []graph.Diff) {
	for _, id := range ids {
		diffs = append(diffs, graph.Diff{Field: "key " + id, Want: "absent", Have: "published"})
	}
	return diffs
}

func (s *publishing) apply(ctx context.Context, _ graph.State) error {
	key := &s.pair.Key().PublicKey
	if s.Put == nil {
		return s.handOver(key)
	}
	// Both writes are conditional. Of two runs with different keys one loses, and learns so on reading back.
	if !s.seen.Has(key) {
		set := keySet(key)
		if s.seen.Keys != nil {
			set.Keys = append(s.seen.Keys.Keys, set.Keys...)
		}
		if err := s.put(ctx, KeySetPath, set, s.seen.keysETag); err != nil && !errors.Is(err, ErrChanged) {
			return err
		}
	}
	want := discoveryFor(s.URL())
	if have := s.seen.Discovery; have == nil || have.Issuer != want.Issuer || have.KeySetURL != want.KeySetURL {
		if err := s.put(ctx, DiscoveryPath, want, s.seen.discoveryETag); err != nil && !errors.Is(err, ErrChanged) {
			return err
		}
	}
	deadline := time.Now().Add(readBackPatience)
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		state, err := s.look(ctx)
		if err != nil || state.Conflict != nil || state.Settled() {
			return true, errors.Join(err, state.Conflict)
		}
		if time.Now().After(deadline) {
			return true, fault.New("the documents were uploaded, but %s does not serve them to anonymous readers", s.URL()).
				Fix("Allow public reads in the storage's access and network rules, or host the issuer yourself and set OIDC_ISSUER_URL.")
		}
		graph.Progress(ctx, "waiting until they can be read anonymously")
		return false, nil
	})
}

func keySet(key *rsa.PublicKey) jose.JSONWebKeySet {
	return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{signing.JWK(key)}}
}

func (s *publishing) handOver(key *rsa.PublicKey) error {
	for path, document := range map[string]any{DiscoveryPath: discoveryFor(s.URL()), KeySetPath: keySet(key)} {
		content, err := encode(document)
		if err != nil {
			return err
		}
		if err := files.Write(filepath.Join(s.dir, path), content); err != nil {
			return err
		}
	}
	return fault.New("the issuer %s, which you host, does not serve this cluster's documents yet", s.URL()).
		Fix("Publish %s and %s from %s under that address, and run the task again.", DiscoveryPath, KeySetPath, files.Display(s.dir))
}

// explain derives the key set from the key file, which may not exist until the script runs.
func (s *publishing) explain() []string {
	url := s.URL()
	if url == "" {
		url = shell.Var("ISSUER")
	}
	discovery, _ := encode(discoveryFor(url)) // Strings always encode.
	derive, jwk := ExplainKey(s.pair.PrivatePath)
	commands := []string{shell.Cmd("mkdir", "-p", filepath.Join(s.dir, filepath.Dir(DiscoveryPath)), filepath.Join(s.dir, filepath.Dir(KeySetPath)))}
	commands = append(append(commands, derive...),
		shell.Save(`{"keys": [`+jwk+`]}`, filepath.Join(s.dir, KeySetPath)),
		shell.Save(string(discovery), filepath.Join(s.dir, DiscoveryPath)))
	if s.Put == nil {
		return append(commands, shell.Comment("Now publish both files under "+url))
	}
	for _, path := range []string{KeySetPath, DiscoveryPath} {
		commands = append(commands, s.ExplainPut(path, filepath.Join(s.dir, path))...)
	}
	return commands
}

// ExplainKey returns a key file's JSON Web Key, and the commands that set the shell variables in it.
func ExplainKey(privatePath string) (commands []string, jwk string) {
	openssl := shell.Line("openssl", "rsa", "-in", privatePath)
	const base64url = " |\n  openssl base64 -A | tr '+/' '-_' | tr -d ="
	jwk = fmt.Sprintf(`{"use": "sig", "kty": "RSA", "alg": "RS256", "e": "AQAB",`+"\n"+`  "kid": "%s", "n": "%s"}`, shell.Var("KEY_ID"), shell.Var("MODULUS"))
	return []string{
		shell.Capture("KEY_ID", openssl+" -pubout -outform DER |\n  openssl dgst -sha256 -binary"+base64url),
		shell.Comment("The modulus lies between a 9-byte header and the 5-byte exponent."),
		shell.Capture("BYTES", openssl+" -RSAPublicKey_out -outform DER | wc -c"),
		shell.Capture("MODULUS", openssl+" -RSAPublicKey_out -outform DER |\n  dd bs=1 skip=9 count=$((BYTES - 14)) 2>/dev/null"+base64url),
	}, jwk
}
