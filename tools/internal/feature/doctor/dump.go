package doctor

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"time"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

func dump(ctx context.Context, s *cli.Session, cloud platform.Platform) error {
	if err := s.Require(ctx); err != nil {
		return err
	}
	name := "dump-" + time.Now().UTC().Format("20060102-150405")
	file := s.Settings.ClusterFile(name + ".tar.gz")
	if s.Previewing() {
		s.Report.Say("Would write %s.", files.Display(file))
		return nil
	}
	f, err := examine(ctx, s, cloud)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	compressor := gzip.NewWriter(&content)
	a := &archive{root: name, tar: tar.NewWriter(compressor)}
	limited, cancel := context.WithTimeout(ctx, settings.Timeout.Of(s.Settings))
	defer cancel()
	stop := s.Report.Watch("gathering")
	a.gather(limited, s, f)
	stop()
	if err := errors.Join(ctx.Err(), a.err, a.tar.Close(), compressor.Close()); err != nil {
		return err
	}
	if err := files.Write(file, content.Bytes()); err != nil {
		return err
	}
	if len(a.missing) > 0 {
		s.Report.Fault(fault.Warn("%s could not be read, starting with %s",
			phrase.Count(len(a.missing), "part"), a.mask(a.missing[0])).
			Fix("missing.txt in the archive lists them."))
	}
	s.Report.Say("Wrote %s. Secrets are left out or masked; names, addresses and IDs are not, "+
		"so look through it before you send it.", phrase.Count(a.count, "file"))
	if s.Report.JSON {
		s.Report.Record(struct {
			Archive string `json:"archive"`
		}{file})
	} else {
		s.Report.Print("%s", file)
	}
	return nil
}
