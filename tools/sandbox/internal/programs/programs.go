// Package programs finds etcd, kube-apiserver and kube-controller-manager, or gets them once per user.
package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/sandbox/internal/process"
)

// builtMinor and builtVersion are those of k8s.io/kubernetes in kubebuild/go.mod.
const (
	builtMinor   = "36"
	builtVersion = "v1." + builtMinor + ".8"
)

const etcdutl = "etcdutl"

var names = []string{"etcd", "kube-apiserver", "kube-controller-manager"}

// Set holds the programs' absolute paths.
type Set struct {
	Etcd, APIServer, ControllerManager string
}

// EtcdUtility is the program beside etcd that restores a snapshot: etcdutl, or before etcd 3.5 etcdctl. It may be missing.
func (s Set) EtcdUtility() (path string, found bool) {
	for _, name := range []string{etcdutl, "etcdctl"} {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(s.Etcd), name)); err == nil {
			return path, true
		}
	}
	return "", false
}

// Find looks in KUBEBUILDER_ASSETS, on PATH and in the user's cache. Failing those it fills the
// cache, from conda-forge or from the sources in the checkout at root, and says so on progress.
func Find(ctx context.Context, root string, progress io.Writer) (Set, error) {
	if set, ok := findIn(append([]string{os.Getenv("KUBEBUILDER_ASSETS")}, filepath.SplitList(os.Getenv("PATH"))...)...); ok {
		return set, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return Set{}, fmt.Errorf("find a cache folder for etcd and Kubernetes (or set KUBEBUILDER_ASSETS): %w", err)
	}
	cache = filepath.Join(cache, "hcpkit")
	if err := os.MkdirAll(cache, 0o750); err != nil {
		return Set{}, err
	}
	lock := flock.New(filepath.Join(cache, "programs.lock"))
	defer lock.Close()
	if locked, err := lock.TryLock(); err == nil && !locked {
		fmt.Fprintln(progress, "Waiting for another sandbox to get etcd and Kubernetes.")
	}
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return Set{}, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}

	conda := filepath.Join(cache, "conda-forge")
	built := filepath.Join(cache, "kubebuild-"+builtVersion)
	for _, dir := range []string{conda, built} {
		if set, ok := cached(dir); ok {
			return set, nil
		}
	}
	if _, err := exec.LookPath("micromamba"); err == nil {
		fmt.Fprintf(progress, "Installing etcd and Kubernetes from conda-forge into %s, once.\n", conda)
		set, err := fill(conda, func() error {
			return run("micromamba create", cache, exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet",
				"--prefix", conda, "--override-channels", "--channel", "conda-forge", "etcd", "kubernetes-server"))
		})
		if err == nil || ctx.Err() != nil {
			return set, err
		}
		fmt.Fprintf(progress, "That failed: %v\n", err)
	}
	source := filepath.Join(root, "tools", "sandbox", "kubebuild")
	if _, err := os.Stat(source); err != nil {
		return Set{}, fault.New(
			"the sandbox needs etcd, kube-apiserver and kube-controller-manager, and only a clone of hcpkit with Go can build them").
			Fix("Install micromamba, with which the sandbox gets them from conda-forge, " +
				"or set KUBEBUILDER_ASSETS to a folder that holds all three.")
	}
	fmt.Fprintf(progress,
		"Building etcd and Kubernetes %s into %s, once. This takes some minutes.\n", builtVersion, built)
	set, err := fill(built, func() error { return build(ctx, root, source, filepath.Join(built, "bin")) })
	if err != nil {
		return Set{}, fmt.Errorf("%w\nTo skip the build, set KUBEBUILDER_ASSETS to a folder that holds %v", err, names)
	}
	return set, nil
}

// findIn takes each program from the first of dirs that has it.
func findIn(dirs ...string) (Set, bool) {
	var paths []string
	for _, name := range names {
		for _, dir := range dirs {
			path, err := filepath.Abs(filepath.Join(dir, name))
			if dir == "" || err != nil {
				continue
			}
			if _, err := exec.LookPath(path); err == nil {
				paths = append(paths, path)
				break
			}
		}
	}
	if len(paths) < len(names) {
		return Set{}, false
	}
	return Set{Etcd: paths[0], APIServer: paths[1], ControllerManager: paths[2]}, true
}

// cached trusts a folder only if fill finished it.
func cached(dir string) (Set, bool) {
	if _, err := os.Stat(filepath.Join(dir, ".complete")); err != nil {
		return Set{}, false
	}
	return findIn(filepath.Join(dir, "bin"))
}

func fill(dir string, get func() error) (Set, error) {
	if err := os.RemoveAll(dir); err != nil {
		return Set{}, err
	}
	if err := get(); err != nil {
		return Set{}, err
	}
	set, ok := findIn(filepath.Join(dir, "bin"))
	if !ok {
		return Set{}, fmt.Errorf("%s lacks one of %v", dir, names)
	}
	return set, os.WriteFile(filepath.Join(dir, ".complete"), nil, 0o600)
}

func build(ctx context.Context, root, source, bin string) error {
	const version = " -X k8s.io/component-base/version."
	flags := "-s -w" + version + "gitVersion=" + builtVersion + version + "gitMajor=1" + version + "gitMinor=" + builtMinor
	program := filepath.Join(bin, "kubebuild")
	err := run("go build", source, process.Go(ctx, root, "build", "-buildvcs=false", "-ldflags", flags, "-o", program, "."))
	if err != nil {
		return err
	}
	for _, name := range append([]string{etcdutl}, names...) {
		err = errors.Join(err, os.Symlink("kubebuild", filepath.Join(bin, name)))
	}
	return err
}

func run(title, dir string, cmd *exec.Cmd) error {
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", title, err, output[max(0, len(output)-2000):])
	}
	return nil
}
