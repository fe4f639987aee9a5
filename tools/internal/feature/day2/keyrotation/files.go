package keyrotation

import (
	"context"
	"crypto/rsa"
	"errors"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/platform/signing"
)

// generate is a variable so that tests can do with smaller keys.
var generate = signing.Generate

// addNewKey adds the step whose value is the key to switch to. begun is that of an interrupted rotation, or nil.
func (r *run) addNewKey(at stage, begun *rsa.PrivateKey) graph.Out[*rsa.PrivateKey] {
	path := r.Keys.Next().PrivatePath
	return day2.Add(r.Run, graph.Spec[*rsa.PrivateKey]{
		ID:    "new-key",
		Title: "new signing key " + files.Display(path),
		Kind:  graph.File,
		Needs: []graph.Node{at.last},
		Look: func(context.Context) (*rsa.PrivateKey, graph.State, error) {
			return begun, graph.State{Exists: begun != nil}, nil
		},
		Apply: func(ctx context.Context, _ graph.Seen[*rsa.PrivateKey]) (*rsa.PrivateKey, error) {
			key, err := generate(ctx)
			if err != nil {
				return nil, err
			}
			return key, files.Write(path, signing.PrivatePEM(key))
		},
		Explain: func(context.Context, graph.Seen[*rsa.PrivateKey]) []string {
			if begun != nil && r.initial.next != nil && begun.Equal(r.initial.next) { // Another machine may have made it.
				return r.explainSaveEntry(nextEntry, path)
			}
			if begun != nil { // The issuer and the cluster may know it already.
				return nil
			}
			return []string{explainWrite(path, shell.Line("openssl", "genrsa", "-traditional", "-out", path, "4096"))}
		},
	})
}

// keep saves a key that is about to be replaced under a name of its own.
func (r *run) keep(key *rsa.PrivateKey) error {
	if path := r.Keys.KeptPath(&key.PublicKey); !files.Exists(path) {
		return files.Create(path, signing.PrivatePEM(key))
	}
	return nil
}

// keyFiles are the keys on this machine. Each is nil if its file is missing.
type keyFiles struct {
	usual *rsa.PrivateKey
	// next may be one that the cluster never used, if a run on another machine was first. The cloud trusts it all the same.
	next *rsa.PrivateKey
}

// addKeyFiles puts the key that the cluster signs with in the usual files. What they held is kept.
func (r *run) addKeyFiles(at stage) stage {
	return at.then(day2.Add(r.Run, graph.Spec[keyFiles]{
		ID:    "key-files",
		Title: "signing key " + files.Display(r.Keys.PrivatePath),
		Kind:  graph.File,
		Needs: []graph.Node{at.last},
		Look: func(ctx context.Context) (seen keyFiles, _ graph.State, err error) {
			seen.usual, err = r.Keys.Read()
			if err == nil {
				seen.next, err = r.Keys.Next().Read()
			}
			now := r.keysAt(ctx, at)
			done := now.switched() && seen.usual != nil && seen.usual.Equal(now.signer) && seen.next == nil
			recovers := r.initial.switched() && seen.usual == nil && seen.next == nil
			return seen, graph.State{Exists: seen.usual != nil, Unfinished: !done, Recovers: recovers}, err
		},
		Apply: func(ctx context.Context, seen graph.Seen[keyFiles]) (keyFiles, error) {
			signer := r.keysAt(ctx, at).signer
			return keyFiles{usual: signer}, r.writeKeyFiles(seen.Value, signer)
		},
		Explain: func(_ context.Context, seen graph.Seen[keyFiles]) []string { return r.explainKeyFiles(seen.Value) },
	}))
}

// writeKeyFiles first keeps what it replaces, and removes the next file last, so that an interruption loses no key.
func (r *run) writeKeyFiles(seen keyFiles, signer *rsa.PrivateKey) error {
	for _, key := range []*rsa.PrivateKey{seen.usual, seen.next} {
		if key == nil || key.Equal(signer) {
			continue
		}
		if err := r.keep(key); err != nil {
			return err
		}
	}
	err := errors.Join(
		files.Write(r.Keys.PublicPath, signing.PublicPEM(&signer.PublicKey)),
		files.Write(r.Keys.PrivatePath, signing.PrivatePEM(signer)),
	)
	if err != nil {
		return err
	}
	return files.Remove(r.Keys.Next().PrivatePath)
}
