// Command dist writes the release archives, which run without Go.
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/ui/cli"
)

func main() { cli.Main(cli.Commands{tasks.Dist: dist}) }

// Archive is a line of JSON output.
type Archive struct {
	Path   string `json:"path"`
	Target string `json:"target"`
	SHA256 string `json:"sha256"`
}

func dist(ctx context.Context, s *cli.Session) error {
	v := s.Settings
	if err := s.Require(ctx); err != nil {
		return err
	}
	if err := s.CheckWords(); err != nil {
		return err
	}
	root, err := cli.Root()
	if err != nil {
		return err
	}
	src, err := openSource(ctx, root, settings.DistVersion.Of(v))
	if err != nil {
		return err
	}
	targets := settings.DistTargets.Of(v)
	if len(targets) == 0 {
		targets = []string{runtime.GOOS + "/" + runtime.GOARCH}
	}
	for _, target := range targets {
		name := "hcpkit-" + src.version + "-" + strings.ReplaceAll(target, "/", "-")
		archive := Archive{Path: filepath.Join(settings.DistDir.Of(v), name+".tar.gz"), Target: target}
		if s.Previewing() {
			s.Report.Say("Would write %s.", files.Display(archive.Path))
			continue
		}
		s.Report.Say("Building the helpers for %s (the first time takes several minutes)", target)
		stop := s.Report.Watch("building for " + target)
		err := archive.write(ctx, src, name, settings.DistPortable.Of(v))
		stop()
		if err != nil {
			return err
		}
		if s.Report.JSON {
			s.Report.Record(archive)
		} else {
			s.Report.Print("%s", files.Display(archive.Path))
		}
	}
	return nil
}

// write builds, packs under the folder top, and saves the archive with its checksum.
func (a *Archive) write(ctx context.Context, src source, top string, portable bool) (err error) {
	bin, err := os.MkdirTemp("", "hcpkit-dist-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(bin)) }()
	entries, err := src.entries(ctx, a.Target, bin, portable)
	if err != nil {
		return err
	}
	packed, err := pack(top, entries, src.date)
	if err != nil {
		return err
	}
	a.SHA256 = fmt.Sprintf("%x", sha256.Sum256(packed))
	return errors.Join(publish(a.Path, packed), publish(a.Path+".sha256", []byte(a.SHA256+"  "+filepath.Base(a.Path)+"\n")))
}

// publish is files.Write for what others may read.
func publish(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := files.Write(path, data); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}
