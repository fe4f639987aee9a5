package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/version"
	"hcpkit/tools/internal/kube/apicrds"
)

var (
	shipped = []string{
		"Taskfile.yml", "taskfiles", "scripts", "config", ".env.example", ".gitignore",
		"docs", "README.md", "CONTRIBUTING.md", "LICENSE",
	}
	// notHelpers are the folders under tools/ that a user never runs.
	notHelpers = []string{"internal", "dist", "docs", "nogetter"}
)

// source is the checkout that a release is made from.
type source struct {
	root, version string
	// date is the commit's, so that the same commit gives the same archive.
	date  time.Time
	inGit bool
}

func openSource(ctx context.Context, root, named string) (source, error) {
	src := source{root: root, version: cmp.Or(named, "unversioned"), date: time.Now()}
	src.inGit = files.Exists(filepath.Join(root, ".git"))
	if !src.inGit {
		return src, nil
	}
	date, err := src.run(ctx, nil, "git", "log", "-1", "--no-show-signature", "--format=%cI")
	if err != nil {
		return src, err
	}
	src.date, err = time.Parse(time.RFC3339, date)
	if err != nil || named != "" {
		return src, err
	}
	src.version, err = src.run(ctx, nil, "git", "describe", "--tags", "--always", "--dirty")
	if err != nil {
		return src, err
	}
	described := settings.Given{Name: settings.DistVersion.Name, Text: src.version, Origin: "git describe"}
	return src, settings.New(root, described).Fault(settings.DistVersion)
}

func (s source) run(ctx context.Context, environ []string, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr, cmd.Env = s.root, &stderr, append(os.Environ(), environ...)
	out, err := cmd.Output()
	if err != nil {
		return "", fault.New("%s %s: %w\n%s", program, args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}

// entries builds the helpers into bin, and lists all that the archive holds.
func (s source) entries(ctx context.Context, target, bin string, portable bool) ([]entry, error) {
	names, err := s.plainFiles(ctx)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, name := range names {
		entries = append(entries, entry{name, filepath.Join(s.root, name)})
	}
	crds, err := apicrds.Files(ctx, s.root)
	if err != nil {
		return nil, err
	}
	for i, name := range apicrds.Names {
		entries = append(entries, entry{apicrds.Shipped(name), crds[i]})
	}
	helpers, err := s.build(ctx, target, bin, portable)
	return append(entries, helpers...), err
}

// plainFiles are those that git tracks, so that a credential saved beside a sample is not published.
func (s source) plainFiles(ctx context.Context) (names []string, err error) {
	if s.inGit {
		listed, err := s.run(ctx, nil, "git", append([]string{"ls-files", "-z", "--"}, shipped...)...)
		return strings.FieldsFunc(listed, func(r rune) bool { return r == 0 }), err
	}
	for _, top := range shipped {
		if err := fs.WalkDir(os.DirFS(s.root), top, func(name string, d fs.DirEntry, err error) error {
			if err == nil && d.Type().IsRegular() {
				names = append(names, name)
			}
			return err
		}); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (s source) build(ctx context.Context, target, bin string, portable bool) (helpers []entry, err error) {
	system, arch, _ := strings.Cut(target, "/")
	environ := []string{"GOOS=" + system, "GOARCH=" + arch}
	args := []string{"build", "-buildvcs=false", "-ldflags=-s -w " + version.LinkerFlag(s.version), "-o", bin}
	// With kustomize's support for Go plugins, the linker could drop no unused method.
	args = append(args, "-tags=kustomize_disable_go_plugin_support")
	if portable {
		environ = append(environ, "CGO_ENABLED=0")
		args = append(args, "-trimpath")
	}
	folders, err := os.ReadDir(filepath.Join(s.root, "tools"))
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		if name := folder.Name(); folder.IsDir() && !slices.Contains(notHelpers, name) {
			args = append(args, "./tools/"+name)
			helpers = append(helpers, entry{"bin/" + name, filepath.Join(bin, name)})
		}
	}
	if _, err := s.run(ctx, environ, "go", args...); err != nil {
		return nil, fmt.Errorf("building for %s: %w", target, err)
	}
	return helpers, nil
}
