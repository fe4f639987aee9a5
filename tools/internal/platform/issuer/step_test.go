package issuer

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/platform/signing"
	"hcpkit/tools/internal/ui/report"
)

// storage serves documents with ETags, and writes them conditionally.
type storage struct {
	mu        sync.Mutex
	documents map[string][]byte
	etags     map[string]string
	writes    int
}

func (s *storage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	path := strings.TrimPrefix(r.URL.Path, "/")
	if s.documents[path] == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("ETag", s.etags[path])
	_, _ = w.Write(s.documents[path])
}

func (s *storage) put(_ context.Context, path string, content []byte, etag string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if etag != s.etags[path] {
		return ErrChanged
	}
	s.writes++
	s.documents[path], s.etags[path] = content, fmt.Sprint(s.writes)
	return nil
}

// serve returns an issuer that publishes the keys, if there are any.
func serve(t *testing.T, keys ...*rsa.PrivateKey) (Issuer, *storage) {
	s := &storage{documents: map[string][]byte{}, etags: map[string]string{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	i := Issuer{URL: server.URL, HTTP: server.Client(), Put: s.put, Reset: tasks.AzureDeleteOIDC}
	for _, key := range keys {
		require.NoError(t, i.publish(t.Context(), read(t, i), &key.PublicKey))
	}
	return i, s
}

func read(t *testing.T, i Issuer) Published {
	published, err := i.Read(t.Context())
	require.NoError(t, err)
	return published
}

func newKey(t *testing.T) *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	return key
}

func idsOf(keys ...*rsa.PrivateKey) (ids []string) {
	for _, key := range keys {
		ids = append(ids, signing.ID(&key.PublicKey))
	}
	return ids
}

// publishing is the surveyed graph that publishes the key.
func publishing(t *testing.T, i Issuer, pair signing.Pair, key *rsa.PrivateKey, dir string) *graph.Graph {
	b := graph.NewBuilder()
	pair.KeyFiles = settings.KeyFiles{PrivatePath: "key.private"}
	private := graph.Add(b, graph.Spec[*rsa.PrivateKey]{
		Look: func(context.Context) (*rsa.PrivateKey, graph.State, error) {
			return key, graph.State{Exists: true}, nil
		},
	})
	at := func(context.Context) Issuer { return i }
	graph.Add(b, Documents{At: at, Key: signing.Key{Pair: &pair, Private: private}, Dir: dir}.Spec("issuer"))
	g, err := b.Graph()
	require.NoError(t, err)
	g.Survey(t.Context())
	return g
}

func apply(t *testing.T, g *graph.Graph) graph.Outcome {
	return g.Apply(t.Context(), report.New(io.Discard, io.Discard))[1]
}

func TestAPublishedKeyIsNeverReplaced(t *testing.T) {
	ours, other := newKey(t), newKey(t)
	type keys = []*rsa.PrivateKey
	for name, c := range map[string]struct {
		pair          signing.Pair
		before, after keys
		action        graph.Action
		err           string
	}{
		"an empty issuer":          {after: keys{ours}, action: graph.Create},
		"published already":        {before: keys{ours}, after: keys{ours}, action: graph.None},
		"another key is published": {before: keys{other}, after: keys{other}, action: graph.Update, err: "is never replaced"},
		"the cluster's own key joins": {
			pair: signing.Pair{InUse: ours}, before: keys{other}, after: keys{other, ours}, action: graph.Update,
		},
		"a rotation was missed here": {
			pair: signing.Pair{Kept: other}, before: keys{ours, other}, after: keys{ours, other}, action: graph.None, err: "signs with",
		},
	} {
		t.Run(name, func(t *testing.T) {
			i, _ := serve(t, c.before...)
			outcome := apply(t, publishing(t, i, c.pair, ours, ""))
			if c.err == "" {
				require.NoError(t, outcome.Err)
			} else {
				require.ErrorContains(t, outcome.Err, c.err)
			}
			require.Equal(t, c.action, outcome.Action)
			require.Equal(t, idsOf(c.after...), read(t, i).KeyIDs())
			require.Equal(t, i.URL, read(t, i).Discovery.Issuer)
		})
	}
}

func TestOfTwoRunsWithDifferentKeysTheLaterOneLoses(t *testing.T) {
	first, second := newKey(t), newKey(t)
	i, _ := serve(t)
	late := publishing(t, i, signing.Pair{}, second, "")
	require.NoError(t, apply(t, publishing(t, i, signing.Pair{}, first, "")).Err)
	require.ErrorContains(t, apply(t, late).Err, "is never replaced")
	require.Equal(t, idsOf(first), read(t, i).KeyIDs())
}

func TestAKeyThatNothingAccountsForIsReportedAndLeft(t *testing.T) {
	ours, stray := newKey(t), newKey(t)
	i, _ := serve(t, ours, stray)
	accounted := func(context.Context, string) ([]*rsa.PublicKey, error) { return []*rsa.PublicKey{&ours.PublicKey}, nil }
	outcome := apply(t, publishing(t, i, signing.Pair{Accounted: accounted}, ours, ""))
	require.Equal(t, Unwanted([]jose.JSONWebKey{signing.JWK(&stray.PublicKey)}), outcome.State.Left)
	require.Equal(t, idsOf(ours, stray), read(t, i).KeyIDs())
}

func TestAUsersOwnIssuerGetsFilesAndFailsUntilItServesThem(t *testing.T) {
	i, _ := serve(t)
	i.Put = nil
	dir := t.TempDir()
	require.ErrorContains(t, apply(t, publishing(t, i, signing.Pair{}, newKey(t), dir)).Err, "which you host")
	require.FileExists(t, filepath.Join(dir, DiscoveryPath))
	require.FileExists(t, filepath.Join(dir, KeySetPath))
}

func TestChangeKeysKeepsWhatAnotherWriterHasAddedMeanwhile(t *testing.T) {
	old, current, added := newKey(t), newKey(t), newKey(t)
	i, s := serve(t, old, current)
	meddle := sync.OnceFunc(func() { require.NoError(t, i.publish(t.Context(), read(t, i), &added.PublicKey)) })
	retire := func(keys []jose.JSONWebKey) []jose.JSONWebKey {
		meddle()
		return slices.DeleteFunc(keys, func(k jose.JSONWebKey) bool { return k.KeyID == signing.ID(&old.PublicKey) })
	}
	require.NoError(t, i.ChangeKeys(t.Context(), retire))
	require.Equal(t, idsOf(current, added), read(t, i).KeyIDs())

	writes := s.writes
	require.NoError(t, i.ChangeKeys(t.Context(), retire))
	require.Equal(t, writes, s.writes, "nothing has changed, so nothing is written")
}
