package keyrotation

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
	"hcpkit/tools/internal/ui/report"
)

// lateCluster keeps the Secret's entries as files. Its operator acts on a change only during a
// sleep, and waiting for a rollout before that is an error.
const lateCluster = `set -eu
sleep() { cat secret/* | cksum > hash; }
oc() {
  case $1 in
  get) cat hash ;;
  extract) cat "secret/$6" ;;
  rollout) test "$(cat secret/* | cksum)" = "$(cat hash)" ;;
  annotate) echo "$*" >> notes ;;
  set) for word; do
      case $word in
      *=*) cat "${word#*=}" > "secret/${word%%=*}" ;;
      *-) rm "secret/${word%-}" ;;
      esac
    done ;;
  *) return 1 ;;
  esac
}
sleep
`

// scripted is a cluster and its issuer in a folder, on a machine that has no key file.
type scripted struct {
	*testing.T
	dir, url string
	old      *rsa.PrivateKey
}

func newScripted(t *testing.T) scripted {
	for _, program := range []string{"sh", "curl", "jq", "openssl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	old := testKeys()[0]
	s := scripted{T: t, dir: t.TempDir(), old: old}
	server := httptest.NewServer(http.FileServer(http.Dir(s.dir)))
	t.Cleanup(server.Close)
	s.url = server.URL
	set, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{signing.JWK(&old.PublicKey)}})
	require.NoError(t, err)
	require.NoError(t, files.Write(filepath.Join(s.dir, issuer.KeySetPath), set))
	require.NoError(t, files.Write(filepath.Join(s.dir, "secret", "key"), signing.PrivatePEM(old)))
	return s
}

func (s scripted) read(path string) []byte {
	content, err := os.ReadFile(filepath.Join(s.dir, path))
	require.NoError(s, err)
	return content
}

// open starts a task.
func (s scripted) open() *run {
	signer, err := signing.Parse(s.read("secret/key"))
	require.NoError(s, err)
	r := &run{
		Run:     day2.NewRun(nil, newCluster(s.dir), nil, graph.NewBuilder()),
		initial: keys{secret: &corev1.Secret{ObjectMeta: kube.Meta("clusters", "signing")}, signer: signer},
		issuer: issuer.Issuer{
			URL:            s.url,
			HTTP:           http.DefaultClient,
			Put:            func(context.Context, string, []byte, string) error { return os.ErrPermission },
			ExplainReplace: func(path, file string) []string { return []string{shell.Line("cp", file, path)} },
		},
	}
	if files.Exists(filepath.Join(s.dir, "secret", nextEntry)) {
		r.initial.next = readKey(s.T, filepath.Join(s.dir, "secret", nextEntry))
	}
	if !signer.Equal(s.old) {
		r.initial.other = &s.old.PublicKey
	}
	return r
}

// run answers each stop of the task's script with a line of answers. It makes the script's key smaller, and so quicker.
func (s scripted) run(r *run, answers string) (string, error) {
	script := report.Commands(s.Context(), r.Job.Steps.Steps(), false)
	script = strings.NewReplacer(" < /dev/tty", "", " 4096)", " 2048)").Replace(script)
	cmd := exec.CommandContext(s.Context(), "sh", "-c", lateCluster+script)
	cmd.Dir = s.dir
	cmd.Stdin = strings.NewReader(answers)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (s scripted) rotate(answers string) (string, error) {
	r := s.open()
	require.NoError(s, r.addRotation())
	return s.run(r, answers)
}

func TestTheScriptsRotateAndRetireAKey(t *testing.T) {
	s := newScripted(t)
	published := func() issuer.Published {
		p, err := s.open().issuer.Read(t.Context())
		require.NoError(t, err)
		return p
	}
	output, err := s.rotate("")
	require.Error(t, err)
	require.Contains(t, output, "Press Enter once the cloud accepts")
	require.True(t, s.open().initial.signer.Equal(s.old), "the switch waits for the answer")

	require.NoError(t, os.Remove(s.open().Keys.Next().PrivatePath), "the second script is on another machine")
	output, err = s.rotate("\n")
	require.NoError(t, err, output)
	r := s.open()
	signer := r.initial.signer
	newID := signing.ID(&signer.PublicKey)
	require.Equal(t, []string{idOf(s.old), newID}, published().KeyIDs(), "the second script went on with the same key")
	require.True(t, published().Has(&signer.PublicKey))
	require.Equal(t, signing.PublicPEM(&s.old.PublicKey), s.read("secret/"+oldKeyEntry))
	require.Contains(t, string(s.read("notes")), incomingAnnotation+"="+newID)
	for path, want := range map[string]*rsa.PrivateKey{r.Keys.PrivatePath: signer, r.Keys.KeptPath(&s.old.PublicKey): s.old} {
		require.Equal(t, signing.PrivatePEM(want), signing.PrivatePEM(readKey(t, path)))
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	}

	require.NoError(t, r.addRetirement(nil))
	output, err = s.run(r, "")
	require.NoError(t, err, output)
	require.Equal(t, []string{newID}, published().KeyIDs())
	require.NoFileExists(t, filepath.Join(s.dir, "secret", oldKeyEntry))
}

func TestTheScriptKeepsTheKeyInUseWhoseIDAStrayKeyBears(t *testing.T) {
	s := newScripted(t)
	stray := strayWithIDOf(&s.old.PublicKey)
	set, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{stray, signing.JWK(&s.old.PublicKey)}})
	require.NoError(t, err)
	require.NoError(t, files.Write(filepath.Join(s.dir, issuer.KeySetPath), set))

	r := s.open()
	require.NoError(t, r.addRetirement([]jose.JSONWebKey{stray}))
	output, err := s.run(r, "")
	require.NoError(t, err, output)
	published, err := r.issuer.Read(t.Context())
	require.NoError(t, err)
	require.Len(t, published.KeyIDs(), 1)
	require.True(t, published.Has(&s.old.PublicKey))
}

func TestAKeySetThatCannotBeReadIsLeftAlone(t *testing.T) {
	s := newScripted(t)
	s.url += "/private"
	before, r := s.read(issuer.KeySetPath), s.open()
	r.addOldKeyRemoval(stage{}, &s.old.PublicKey)

	require.ErrorContains(t, survey(t, r).Plan()[0].Err, "serves none")
	output, err := s.run(r, "")
	require.Error(t, err)
	require.Contains(t, output, "404")
	require.Equal(t, before, s.read(issuer.KeySetPath))
}
