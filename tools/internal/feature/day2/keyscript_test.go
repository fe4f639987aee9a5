package day2

import (
	"context"
	"crypto/rand"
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

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/internal/ui/report"
)

// lateCluster keeps the Secret's entries as files. Its operator acts on a change only during a
// sleep, and waiting for a rollout before that is an error.
const lateCluster = `set -eu
sleep() { cat secret/* | cksum > hash; }
oc() {
  case $1 in
  get) cat hash ;;
  extract) cat secret/key ;;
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
	old, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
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

func (s scripted) keyring() *keyring {
	v := settings.New(s.dir, settings.Given{Name: "CLUSTER_NAME", Text: "demo", Origin: settings.FromCommandLine},
		settings.Given{Name: "OUTPUT_DIR", Text: filepath.Join(s.dir, "my files"), Origin: settings.FromCommandLine})
	current, err := signing.Parse(s.read("secret/key"))
	require.NoError(s, err)
	k := &keyring{
		run: &run{
			Cluster: &platform.Cluster{Settings: v, Name: "demo", Namespace: "clusters", Keys: signing.NewPair(v)},
			session: &cli.Session{Settings: v}, hc: clusterAt("4.21.0"),
		},
		secret: &corev1.Secret{ObjectMeta: kube.Meta("clusters", "signing")}, current: current,
		issuer: &issuer.Issuer{
			URL: func() string { return s.url }, HTTP: http.DefaultClient,
			Put:            func(context.Context, string, []byte, string) error { return os.ErrPermission },
			ExplainReplace: func(path, file string) []string { return []string{shell.Line("cp", file, path)} },
		},
	}
	if !current.Equal(s.old) {
		k.other = &s.old.PublicKey
	}
	return k
}

// run answers each stop of the script with a line of answers.
func (s scripted) run(steps []*graph.Step, answers string) (string, error) {
	cmd := exec.CommandContext(s.Context(), "sh", "-c", lateCluster+strings.ReplaceAll(report.Commands(steps, false), " < /dev/tty", ""))
	cmd.Dir, cmd.Stdin, cmd.Env = s.dir, strings.NewReader(answers), []string{"PATH=" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (s scripted) rotate(answers string) (string, error) {
	t := &rotation{keyring: s.keyring()}
	t.nextFile = &signing.Pair{PrivatePath: t.Keys.PrivatePath + ".next"}
	var err error
	t.next, err = t.nextFile.Read()
	require.NoError(s, err)
	t.add(t.prepareAndSwitch(), t.keyFilesStep(), t.rolloutWait("rollout", ""), t.recordStep())
	return s.run(t.job.Steps, answers)
}

func TestTheScriptsRotateAndRetireAKey(t *testing.T) {
	s := newScripted(t)
	published := func() issuer.Published {
		p, err := s.keyring().issuer.Read(t.Context())
		require.NoError(t, err)
		return p
	}
	output, err := s.rotate("")
	require.Error(t, err)
	require.Contains(t, output, "Press Enter once the cloud accepts")
	require.True(t, s.keyring().current.Equal(s.old), "the switch waits for the answer")

	output, err = s.rotate("\n")
	require.NoError(t, err, output)
	k := s.keyring()
	newID := signing.ID(&k.current.PublicKey)
	require.Equal(t, []string{signing.ID(&s.old.PublicKey), newID}, published().KeyIDs(), "the second script went on with the same key")
	require.True(t, published().Has(&k.current.PublicKey))
	require.Equal(t, signing.PublicPEM(&s.old.PublicKey), s.read("secret/"+oldKeyField))
	require.Contains(t, string(s.read("notes")), incomingNote+"="+newID)
	for path, want := range map[string]*rsa.PrivateKey{k.Keys.PrivatePath: k.current, k.Keys.KeptPath(&s.old.PublicKey): s.old} {
		key, err := (&signing.Pair{PrivatePath: path}).Read()
		require.NoError(t, err)
		require.Equal(t, signing.PrivatePEM(want), signing.PrivatePEM(key))
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	}

	k.withdraw(nil, k.other, k.rolloutWait("rollout", ""))
	output, err = s.run(k.job.Steps, "")
	require.NoError(t, err, output)
	require.Equal(t, []string{newID}, published().KeyIDs())
	require.NoFileExists(t, filepath.Join(s.dir, "secret", oldKeyField))
}

func TestAKeySetThatCannotBeReadIsLeftAlone(t *testing.T) {
	s := newScripted(t)
	s.url += "/private"
	before, k := s.read(issuer.KeySetPath), s.keyring()
	k.withdraw(nil, &s.old.PublicKey, k.rolloutWait("rollout", ""))

	_, err := k.job.Steps[0].Look(t.Context())
	require.ErrorContains(t, err, "serves none")
	output, err := s.run(k.job.Steps, "")
	require.Error(t, err)
	require.Contains(t, output, "404")
	require.Equal(t, before, s.read(issuer.KeySetPath))
}
