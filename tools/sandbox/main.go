// Sandbox runs all that hcpkit talks to on loopback: real Kubernetes API servers, a stand-in
// for Azure, a release registry and a simulated HyperShift operator.
package main

import (
	"context"
	"errors"
	"io"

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
		cli.Command{Name: "daemon", Standalone: true, Lingers: true, Run: inFolder(serveDaemon)},
		cli.Command{Name: azcli.Command, Standalone: true, Run: inFolder(rerouteAz)},
		cli.Command{Name: "hypershift", Standalone: true, Run: inFolder(installer.RunLocal)},
		cli.Command{Name: "karmada:demo", Standalone: true, Run: karmadaDemo},
		cli.Command{Name: "helm", Standalone: true, Run: inFolder(karmadatools.Helm)},
		cli.Command{Name: "karmadactl", Standalone: true, Run: inFolder(karmadatools.RunKarmadactl)},
	)
}

// program is a command that the sandbox starts itself.
type program func(ctx context.Context, folder stage.Folder, args []string, out io.Writer) error

func serveDaemon(ctx context.Context, folder stage.Folder, _ []string, _ io.Writer) error {
	return daemon.Serve(ctx, folder)
}

func rerouteAz(ctx context.Context, folder stage.Folder, args []string, _ io.Writer) error {
	return azcli.Reroute(ctx, folder, args)
}

// inFolder adapts a program, whose first argument is the sandbox's folder.
func inFolder(run program) func(context.Context, *cli.Session) error {
	return func(ctx context.Context, s *cli.Session) error {
		if len(s.Args) == 0 {
			return errors.New("the sandbox starts this command itself; run `task sandbox:up`")
		}
		return run(ctx, stage.Folder(s.Args[0]), s.Args[1:], s.Stdout)
	}
}
