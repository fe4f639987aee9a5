package sandbox

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/sandbox/internal/harness"
)

func daemonPID(t *testing.T, box *harness.Sandbox) int {
	var status struct{ PID int }
	require.NoError(t, json.Unmarshal([]byte(box.Must(t, "sandbox:status", "OUTPUT=json").Stdout), &status))
	require.Greater(t, status.PID, 1)
	return status.PID
}

func awaitAPIServerEnd(t *testing.T, box *harness.Sandbox) {
	harness.Eventually(t, func() error {
		connection, err := net.Dial("tcp", strings.TrimPrefix(box.Config.Host, "https://"))
		if errors.Is(err, syscall.ECONNREFUSED) {
			return nil
		} else if err != nil {
			return err
		}
		return errors.Join(errors.New("the API server still listens"), connection.Close())
	})
}

func TestDaemonEndsWithItsOwnerAndRecoversFromAKill(t *testing.T) {
	box := harness.Start(t)
	pid := daemonPID(t, box)
	box.Must(t, "sandbox:up")
	require.Equal(t, pid, daemonPID(t, box))
	require.Contains(t, box.MustFail(t, "sandbox:up", "SANDBOX_PROFILE=azure").Stderr, "another SANDBOX_PROFILE")
	checkRegistry(t, box)

	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	awaitAPIServerEnd(t, box)
	box.MustFail(t, "sandbox:status")

	lease := flock.New(filepath.Join(t.TempDir(), "lease"))
	require.NoError(t, lease.Lock())
	require.Contains(t, box.Must(t, "sandbox:up", "SANDBOX_LEASE="+lease.Path()).Stderr, "afresh")
	box.Connect(t)
	require.NoError(t, lease.Close())
	awaitAPIServerEnd(t, box)
	box.Must(t, "sandbox:down")
	require.NoDirExists(t, box.Dir)
}

func checkRegistry(t *testing.T, box *harness.Sandbox) {
	tag, err := name.NewTag(box.Settings["RELEASE_REPOSITORY"] + ":4.21.1-multi")
	require.NoError(t, err)
	_, err = remote.Image(tag, remote.WithTransport(box.Azure.Client.Transport))
	require.ErrorContains(t, err, "UNAUTHORIZED")

	image, err := box.Release(t, "4.21.1").Image()
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	require.Equal(t, "4.21.1", config.Config.Labels["io.openshift.release"])
}

func TestBadSettingsChangeNothing(t *testing.T) {
	user := harness.NewUser(t)
	kept := filepath.Join(user.WorkDir, "env")
	require.NoError(t, os.WriteFile(kept, []byte("mine"), 0o600))
	for _, task := range []string{"sandbox:up", "sandbox:down"} {
		require.Contains(t, user.MustFail(t, task, "SANDBOX_DIR=.").Stderr, "left alone")
	}
	for _, setting := range []string{"SANDBOX_PROFILE", "SANDBOX_HOSTED_SERVERS", "SANDBOX_HYPERSHIFT", "SANDBOX_CRDS"} {
		require.Contains(t, user.MustFail(t, "sandbox:up", setting+"=nonsense").Stderr, setting)
	}
	user.Must(t, "sandbox:down")
	entries, err := os.ReadDir(user.WorkDir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
	require.FileExists(t, kept)
}
