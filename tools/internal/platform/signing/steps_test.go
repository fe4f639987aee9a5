package signing

import (
	"crypto/rand"
	"crypto/rsa"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
)

func newKey(t *testing.T) *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	return key
}

// placed gives the pair a folder of its own, with onDisk in its private file unless that is nil.
func placed(t *testing.T, p Pair, onDisk *rsa.PrivateKey) *Pair {
	dir := filepath.Join(t.TempDir(), "demo")
	p.cluster = "demo"
	p.PrivatePath, p.PublicPath = filepath.Join(dir, "key.private"), filepath.Join(dir, "key.public")
	if onDisk != nil {
		require.NoError(t, files.Write(p.PrivatePath, PrivatePEM(onDisk)))
	}
	return &p
}

func TestWhichKeyIsSignedWith(t *testing.T) {
	local, remote := newKey(t), newKey(t)
	chosen := settings.KeyFiles{Chosen: true}
	for name, c := range map[string]struct {
		pair              Pair
		onDisk, want      *rsa.PrivateKey
		settled, conflict bool
	}{
		"none yet":                       {},
		"the file":                       {onDisk: local, want: local, settled: true},
		"the cluster's, for a lost file": {pair: Pair{InUse: remote}, want: remote},
		"the kept one, for a lost file":  {pair: Pair{Kept: remote}, want: remote},
		"the file, before a kept one":    {pair: Pair{Kept: remote}, onDisk: local, want: local, settled: true},
		"a file that the cluster lacks":  {pair: Pair{InUse: remote}, onDisk: local, want: remote, settled: true, conflict: true},
		"recovering the cluster's":       {pair: Pair{InUse: remote, Recover: true}, onDisk: local, want: remote},
		"recovering the kept one":        {pair: Pair{Kept: remote, Recover: true}, onDisk: local, want: remote},
		"recovering never moves a user's file": {
			pair: Pair{KeyFiles: chosen, InUse: remote, Recover: true}, onDisk: local, want: remote, settled: true, conflict: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			key, state := placed(t, c.pair, c.onDisk).lookPrivate()
			require.True(t, key == c.want || key.Equal(c.want))
			require.Equal(t, c.settled, state.Settled())
			require.Equal(t, c.conflict, state.Conflict != nil, state.Conflict)
		})
	}
}

func TestRecoveryKeepsTheKeyThatItDisplaces(t *testing.T) {
	local, remote := newKey(t), newKey(t)
	p := placed(t, Pair{InUse: remote, Recover: true}, local)
	key, state := p.lookPrivate()
	_, err := p.applyPrivate(t.Context(), graph.Seen[*rsa.PrivateKey]{State: state, Value: key})
	require.NoError(t, err)
	for path, want := range map[string]*rsa.PrivateKey{p.PrivatePath: remote, p.KeptPath(&local.PublicKey): local} {
		have, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, PrivatePEM(want), have)
	}
}

func TestAKeyThatAnotherRunHasJustSavedWins(t *testing.T) {
	theirs, ours := newKey(t), newKey(t)
	key, err := placed(t, Pair{}, theirs).applyPrivate(t.Context(), graph.Seen[*rsa.PrivateKey]{Value: ours})
	require.NoError(t, err)
	require.True(t, key.Equal(theirs))
}

func TestALinkToAMissingKeyFileIsNotTakenForAKey(t *testing.T) {
	p := placed(t, Pair{}, nil)
	p.PrivatePath = filepath.Join(t.TempDir(), "key.private")
	require.NoError(t, os.Symlink("unmounted/key", p.PrivatePath))
	_, err := p.applyPrivate(t.Context(), graph.Seen[*rsa.PrivateKey]{Value: newKey(t)})
	require.ErrorContains(t, err, "is a link to a file that does not exist")
}

func TestAFileThatIsNoKeyIsRefusedAndNotReplaced(t *testing.T) {
	p := placed(t, Pair{}, nil)
	require.NoError(t, files.Write(p.PrivatePath, []byte("notes")))
	_, state := p.lookPrivate()
	require.ErrorContains(t, state.Conflict, p.PrivatePath)
}

func TestOnlyTheClustersOwnPublicFileIsWrittenAgain(t *testing.T) {
	key, other := newKey(t), newKey(t)
	for folder, refused := range map[string]bool{"demo": false, "mine": true} {
		p := placed(t, Pair{}, key)
		p.PublicPath = filepath.Join(t.TempDir(), folder, "key.public")
		require.NoError(t, files.Write(p.PublicPath, PublicPEM(&other.PublicKey)))
		state := p.lookPublic(key)
		require.False(t, state.Settled())
		require.Equal(t, refused, state.Conflict != nil)
		require.True(t, p.lookPublic(other).Settled())
	}
}
