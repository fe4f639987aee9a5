package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/platform/signing"
	"hcpkit/tools/sandbox/internal/azcli"
	"hcpkit/tools/sandbox/internal/daemon"
	"hcpkit/tools/sandbox/internal/process"
	"hcpkit/tools/sandbox/internal/stage"
)

// user runs the tasks of a checkout from a folder, with none of the caller's settings.
type user struct {
	task, root, dir string
	environ         []string
}

// finished is what a task left.
type finished struct {
	stdout string
	took   time.Duration
	// cpu is the processor time of Task and its helpers.
	cpu time.Duration
	// peak is the largest resident size of Task or any one helper, in bytes.
	peak int64
}

func (u user) with(environ ...string) user {
	u.environ = slices.Concat(u.environ, environ)
	return u
}

func (u user) run(ctx context.Context, args ...string) (f finished, err error) {
	cmd := exec.CommandContext(ctx, u.task, append([]string{"--taskfile", filepath.Join(u.root, "Taskfile.yml")}, args...)...)
	// The many runs of a bench would push the user's own logs out of the cache folder.
	own := []string{"PWD=" + u.dir, "LOG_FILE=" + filepath.Join(u.dir, "log.jsonl")}
	cmd.Dir = u.dir
	cmd.Env = slices.Concat(process.Scrub(os.Environ()), own, u.environ)
	cmd.WaitDelay = time.Second
	start := time.Now()
	f.stdout, err = process.Output(cmd)
	if err != nil {
		err = fmt.Errorf("%s: %w", strings.Join(args, " "), err)
	}
	f.took = time.Since(start)
	if cmd.ProcessState != nil {
		f.cpu = process.CPUTime(cmd.ProcessState)
		f.peak = process.PeakMemory(cmd.ProcessState)
	}
	return f, err
}

// sandbox is a running sandbox, and a user of it.
type sandbox struct {
	user
	bench  *Bench
	folder stage.Folder
}

// inSandbox starts a sandbox for the time of use. Its lease ends it if the bench is killed.
func (b *Bench) inSandbox(ctx context.Context, options stage.Options, use func(*sandbox) error) (err error) {
	b.Say("Starting a sandbox with the %s profile.", options.Profile)
	dir, err := os.MkdirTemp(b.dir, options.Profile)
	if err != nil {
		return err
	}
	lease := flock.New(filepath.Join(dir, "lease"))
	if err := lease.Lock(); err != nil {
		return err
	}
	defer lease.Close()
	folder := stage.Folder(filepath.Join(dir, "sandbox"))
	defer func() {
		_, downErr := daemon.Down(context.WithoutCancel(ctx), folder)
		err = errors.Join(err, downErr)
	}()
	options.Folder = folder
	config := daemon.Config{Lease: lease.Path(), Options: options}
	if err := daemon.Up(ctx, b.Root, config, io.Discard); err != nil {
		return err
	}
	return use(&sandbox{user{b.Task, b.Root, dir, []string{"ENV_FILE=" + folder.Path(stage.EnvFile)}}, b, folder})
}

// newCluster shares nothing with earlier ones, not even the storage account. Its key is made beforehand.
func (box *sandbox) newCluster(ctx context.Context, prefix string) (user, error) {
	key, err := signing.Generate(ctx)
	if err != nil {
		return user{}, err
	}
	path := filepath.Join(box.dir, prefix+".private")
	if err := files.Write(path, signing.PrivatePEM(key)); err != nil {
		return user{}, err
	}
	return box.with("PREFIX="+prefix, "PERSISTENT_RG_NAME="+prefix+"-common", "SA_TOKEN_ISSUER_PRIVATE_KEY_PATH="+path), nil
}

// measure runs a task for one cluster, and counts its memory.
func (box *sandbox) measure(ctx context.Context, u user, args ...string) (time.Duration, error) {
	f, err := u.run(ctx, args...)
	box.bench.peak = max(box.bench.peak, f.peak)
	return f.took, err
}

func (box *sandbox) login(ctx context.Context) (*azcli.CLI, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return azcli.Login(ctx, box.folder, self, filepath.Join(box.dir, "az"))
}

// baseline times the Azure part of the explain script, and checks that it did all that the task would have.
func (box *sandbox) baseline(ctx context.Context, az *azcli.CLI) (time.Duration, error) {
	box.bench.Say("Running the baseline with az %s. It takes some minutes.", az.Version)
	u, err := box.newCluster(ctx, "baseline")
	if err != nil {
		return 0, err
	}
	script, err := u.run(ctx, "azure:all", "EXPLAIN=1")
	if err != nil {
		return 0, err
	}
	took, err := timed(func() error { return az.Script(ctx, script.stdout) })
	if err != nil {
		return 0, err
	}
	box.bench.Say("  baseline: %s", seconds(took))
	steps, err := u.plan(ctx, "azure:all")
	for _, s := range steps {
		if s.Action != "none" {
			err = errors.Join(err, fmt.Errorf("the baseline left %s undone", s.Step))
		}
	}
	return took, err
}

var writeRequest = regexp.MustCompile(`"method":"(PUT|PATCH|DELETE)"`)

// azureWrites counts the writes that the Azure stand-in has been sent.
func (box *sandbox) azureWrites() (int, error) {
	log, err := os.ReadFile(box.folder.Path(stage.RequestsFile))
	return len(writeRequest.FindAll(log, -1)), err
}
