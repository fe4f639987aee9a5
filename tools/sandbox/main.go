// Sandbox runs a rehearsal stage for hcpkit on loopback: real Kubernetes API servers, a stand-in
// for Azure, a release registry and a simulated HyperShift operator.
package main

import (
	"context"
	"errors"

	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/sandbox/internal/azcli"
	"hcpkit/tools/sandbox/internal/daemon"
	"hcpkit/tools/sandbox/internal/installer"
	"hcpkit/tools/sandbox/internal/karmadatools"
	"hcpkit/tools/sandbox/internal/stage"
)

func main() {
	// All are standalone: the user's settings file describes real things, and is never read.
	cli.Main(
		cli.Command{Name: "sandbox:up", Standalone: true, Run: up},
		cli.Command{Name: "sandbox:down", Standalone: true, Run: down},
		cli.Command{Name: "sandbox:status", Standalone: true, Run: status},
		cli.Command{Name: "demo", Standalone: true, Run: demo},
		cli.Command{Name: "bench", Standalone: true, Lingers: true, Run: benchmark},
		cli.Command{Name: "sandbox:break", Standalone: true, Run: breakCluster},
		cli.Command{Name: "daemon", Standalone: true, Lingers: true, Run: inFolder(func(ctx context.Context, _ *cli.Session, folder stage.Folder) error {
			return daemon.Serve(ctx, folder)
		})},
		cli.Command{Name: azcli.Command, Standalone: true, Run: inFolder(func(ctx context.Context, s *cli.Session, folder stage.Folder) error {
			return azcli.Reroute(ctx, folder, s.Args[1:])
		})},
		cli.Command{Name: "hypershift", Standalone: true, Run: inFolder(func(ctx context.Context, s *cli.Session, folder stage.Folder) error {
			return installer.RunLocal(ctx, folder, s.Args[1:], s.Stdout)
		})},
		cli.Command{Name: "karmada:demo", Standalone: true, Run: karmadaDemo},
		cli.Command{Name: "helm", Standalone: true, Run: inFolder(func(ctx context.Context, s *cli.Session, folder stage.Folder) error {
			return karmadatools.Helm(ctx, folder, s.Args[1:], s.Stdout)
		})},
		cli.Command{Name: "karmadactl", Standalone: true, Run: inFolder(func(ctx context.Context, s *cli.Session, folder stage.Folder) error {
			return karmadatools.RunKarmadactl(ctx, folder, s.Args[1:], s.Stdout)
		})},
	)
}

// inFolder adapts a command that the sandbox starts itself, with its folder as the first argument.
func inFolder(run func(context.Context, *cli.Session, stage.Folder) error) func(context.Context, *cli.Session) error {
	return func(ctx context.Context, s *cli.Session) error {
		if len(s.Args) == 0 {
			return errors.New("the sandbox starts this command itself; run `task sandbox:up`")
		}
		return run(ctx, s, stage.Folder(s.Args[0]))
	}
}
