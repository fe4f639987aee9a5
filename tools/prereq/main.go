// Command prereq does what needs neither a cloud nor a cluster. It builds in
// seconds, so a broken settings file is reported before any larger helper is built.
package main

import (
	"context"
	"slices"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/version"
	"hcpkit/tools/internal/ui/cli"
)

func main() {
	cli.Main(
		cli.Command{Name: "readable", Run: readable},
		cli.Command{Name: "platform", Run: printPlatform},
		cli.Command{Name: "with-dns", Run: withDNS},
		cli.Command{Name: "version", Standalone: true, Run: printVersion},
	)
}

// readable passes when the settings say which helper to build.
func readable(ctx context.Context, s *cli.Session) error {
	if settings.Platform.Of(s.Settings) == "" {
		return s.Require(ctx, settings.Uses{})
	}
	if len(s.Args) > 0 && slices.Contains([]string{"setup", "setup-with-dns", "plan", "prereq:validate", "teardown"}, s.Args[0]) {
		return s.Settings.Unconfigured()
	}
	return nil
}

func printPlatform(_ context.Context, s *cli.Session) error {
	s.Report.Print("%s", settings.Platform.Of(s.Settings))
	return nil
}

// withDNS answers through its exit code whether the settings ask for External DNS.
func withDNS(_ context.Context, s *cli.Session) error {
	if !s.Settings.IsSet(settings.ExternalDNSDomain) {
		return gate.ErrReported
	}
	return nil
}

func printVersion(_ context.Context, s *cli.Session) error {
	if build := version.Current(); s.Report.JSON {
		s.Report.Record(build)
	} else {
		s.Report.Print("hcpkit %s (%s, %s)", build.Version, build.Platform, build.Go)
	}
	return nil
}
