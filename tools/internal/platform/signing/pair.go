package signing

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
)

// The key pair's steps, and their phase.
const (
	KeyStep       = "prereq/signing-key"
	PublicKeyStep = "prereq/public-key"
	Phase         = "keys"
)

// Pair is a cluster's key files.
type Pair struct {
	PrivatePath, PublicPath string
	// FromPreview says that the key is the one that Red Hat's preview left in the working folder.
	FromPreview bool
	// InUse is the key that the existing cluster signs with, if there is one.
	InUse *rsa.PrivateKey
	// Kept is the key that the management cluster holds for a cluster that does not exist. It stands in for a missing file.
	Kept *rsa.PrivateKey
	// Accounted, if set, lists the keys that an issuer has a reason to publish.
	Accounted func(ctx context.Context, issuerURL string) ([]*rsa.PublicKey, error)
	// Recover lets InUse or Kept take the place of a different key file, which is kept under another name.
	Recover bool

	cluster string
	chosen  bool
	key     *rsa.PrivateKey
}

// NewPair locates the files. It reads nothing.
func NewPair(v *settings.Values) *Pair {
	p := &Pair{PrivatePath: settings.SigningKeyPath.Of(v), cluster: settings.ClusterName.Of(v), chosen: v.IsSet(settings.SigningKeyPath.Setting)}
	previews := filepath.Join(v.Dir, "serviceaccount-signer.private")
	// With OUTPUT_DIR set, the user has said where this cluster's files are.
	if !p.chosen && !v.IsSet(settings.OutputDir.Setting) && !files.Exists(p.PrivatePath) && files.Exists(previews) {
		p.PrivatePath, p.chosen = previews, true
		v = v.With(settings.Given{Name: settings.SigningKeyPath.Name, Text: previews, Origin: "the working folder"})
	}
	p.FromPreview, p.PublicPath = p.PrivatePath == previews, settings.PublicKeyPath.Of(v)
	return p
}

// Key is the signing key once KeyStep has looked or been applied, and nil while there is none.
func (p *Pair) Key() *rsa.PrivateKey { return p.key }

// Read returns the key in the private file, or nil if there is no such file.
func (p *Pair) Read() (*rsa.PrivateKey, error) {
	name := settings.SigningKeyPath.Name
	text, err := files.ReadText(name, p.PrivatePath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	key, err := Parse([]byte(text))
	if err != nil {
		return nil, fault.New("%s: %s %w", name, p.PrivatePath, err).Fix("Point %s at the right key, or move this file away to have one made.", name)
	}
	return key, nil
}

// Steps make the pair. Nothing removes it.
func (p *Pair) Steps() []*graph.Step {
	return graph.For(p.cluster, Phase, &graph.Step{
		Name: KeyStep, Title: "signing key " + files.Display(p.PrivatePath), Kind: graph.File,
		Look: p.lookPrivate, Apply: p.applyPrivate,
		Explain: func() []string {
			return []string{
				shell.Cmd("mkdir", "-p", filepath.Dir(p.PrivatePath)),
				shell.Line("test", "-f", p.PrivatePath) + " ||\n  (umask 077 && " + shell.Line("openssl", "genrsa", "-traditional", "-out", p.PrivatePath, "4096") + ")",
			}
		},
	}, &graph.Step{
		Name: PublicKeyStep, Title: "public key " + files.Display(p.PublicPath), Kind: graph.File, Needs: []string{KeyStep},
		Look: p.lookPublic,
		Apply: func(context.Context, graph.State) error {
			return files.Write(p.PublicPath, PublicPEM(&p.key.PublicKey))
		},
		Explain: func() []string {
			return []string{shell.Line("openssl", "rsa", "-in", p.PrivatePath, "-pubout", "-out", p.PublicPath)}
		},
	})
}

func (p *Pair) lookPrivate(context.Context) (graph.State, error) {
	onDisk, err := p.Read()
	state := graph.State{Exists: onDisk != nil, Conflict: err}
	if p.key = onDisk; p.InUse == nil && (p.Kept == nil || onDisk != nil && !p.Recover) {
		return state, nil
	}
	p.key = cmp.Or(p.InUse, p.Kept)
	if onDisk == nil || onDisk.Equal(p.key) {
		return state, nil
	}
	if p.Recover && !p.chosen {
		state.Diffs = graph.Compare("key ID", ID(&p.key.PublicKey), ID(&onDisk.PublicKey))
	} else {
		state.Conflict = p.Displaces(onDisk, p.key)
	}
	return state, nil
}

// Mismatch is the fault of a key file that the existing cluster does not sign with, or nil.
func (p *Pair) Mismatch(onDisk *rsa.PrivateKey) error {
	return p.Displaces(onDisk, p.InUse)
}

// Displaces is the fault of a key file that differs from the cluster's published key, or nil.
func (p *Pair) Displaces(onDisk, published *rsa.PrivateKey) error {
	if published == nil || onDisk.Equal(published) {
		return nil
	}
	fix := fault.Advise("Run `%s` to recover the cluster's key; this file is kept beside it.", fault.Task("prereq:keys"))
	if p.chosen {
		fix = fault.Advise("Move this file away, then run `%s` to recover the cluster's key.", fault.Task("prereq:keys"))
	}
	return fault.New("the signing key in %s is %s, but cluster %s signs with the published key %s, which is never replaced",
		files.Display(p.PrivatePath), ID(&onDisk.PublicKey), p.cluster, ID(&published.PublicKey)).Fix("%s", fix)
}

func (p *Pair) applyPrivate(ctx context.Context, seen graph.State) (err error) {
	if seen.Exists {
		if err := p.setAside(); err != nil {
			return err
		}
	}
	key := cmp.Or(p.InUse, p.Kept)
	if key == nil {
		if key, err = Generate(ctx); err != nil {
			return err
		}
	}
	if err := files.Create(p.PrivatePath, PrivatePEM(key)); !errors.Is(err, fs.ErrExist) {
		p.key = key
		return err
	}
	// A concurrent run was first, so its key is ours too.
	state, err := p.lookPrivate(ctx)
	return errors.Join(err, state.Conflict)
}

func (p *Pair) setAside() error {
	old, err := p.Read()
	if old == nil {
		return err
	}
	return os.Rename(p.PrivatePath, p.KeptPath(&old.PublicKey))
}

// Next is the file in which a rotation holds the new key until the cluster signs with it.
func (p *Pair) Next() *Pair {
	return &Pair{PrivatePath: filepath.Join(filepath.Dir(p.PrivatePath), "serviceaccount-signer."+p.cluster+".next.private")}
}

// KeptPath is where a key that is no longer the cluster's is kept.
func (p *Pair) KeptPath(key *rsa.PublicKey) string {
	return filepath.Join(filepath.Dir(p.PrivatePath), "serviceaccount-signer."+ID(key)[:8]+".private")
}

func (p *Pair) lookPublic(context.Context) (graph.State, error) {
	name := settings.PublicKeyPath.Name
	text, err := files.ReadText(name, p.PublicPath)
	if errors.Is(err, fs.ErrNotExist) {
		return graph.State{}, nil
	}
	if err != nil {
		return graph.State{Conflict: err}, nil //nolint:nilerr // It is reported as the conflict.
	}
	have := parsePublic(text)
	if have != nil && p.key != nil && p.key.PublicKey.Equal(have) {
		return graph.State{Exists: true}, nil
	}
	state := graph.State{Exists: true, Unfinished: true}
	// Among the cluster's own files it is merely derived; elsewhere it is the user's.
	if have == nil || filepath.Base(filepath.Dir(p.PublicPath)) != p.cluster {
		state.Conflict = fault.New("%s: %s is not the public half of the key in %s", name, p.PublicPath, p.PrivatePath).
			Fix("Check both paths, or move the public file away to have it written again.")
	}
	return state, nil
}

func parsePublic(text string) *rsa.PublicKey {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	if key, err := x509.ParsePKCS1PublicKey(block.Bytes); err == nil {
		return key
	}
	parsed, _ := x509.ParsePKIXPublicKey(block.Bytes) // The caller reports a nil key.
	key, _ := parsed.(*rsa.PublicKey)
	return key
}
