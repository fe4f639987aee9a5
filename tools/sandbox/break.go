package main

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/internal/ui/report"
	"hcpkit/tools/sandbox/internal/daemon"
	"hcpkit/tools/sandbox/internal/mishap"
	"hcpkit/tools/sandbox/internal/stage"
)

// breakCluster reaches its cluster through a running sandbox's own files, so no exported setting can aim it at a real one.
func breakCluster(ctx context.Context, s *cli.Session) error {
	v := s.Settings
	if err := checkOnly(ctx, s, settings.Scenario.Setting, settings.Undo.Setting); err != nil {
		return err
	}
	name, undo := settings.Scenario.Of(v), settings.Undo.Of(v)
	if name == "" && !undo {
		report.Table(s.Report, []string{"SCENARIO", "WHAT IT DOES"}, mishap.All, func(m mishap.Scenario) []string { return []string{m.Name, m.Does} })
		s.Report.Next(task("sandbox:break", "SCENARIO="+mishap.All[0].Name))
		return nil
	}
	scenario, known := mishap.Named(name)
	if !known {
		return fault.New("SCENARIO must be one of: %s", strings.Join(mishap.Names(), ", ")).Fix("`%s` describes them.", task("sandbox:break"))
	}
	config, err := configure(ctx, s)
	if err != nil {
		return err
	}
	folder := config.Folder
	if v.IsSet(settings.EnvFile.Setting) && !v.IsSet(settings.SandboxDir.Setting) {
		folder = stage.Folder(filepath.Dir(settings.EnvFile.Of(v)))
	}
	if ready, err := daemon.Ready(folder); !ready {
		return errors.Join(err, fault.New("no sandbox is ready in %s", files.Display(string(folder))).Fix("Run `%s`, or set SANDBOX_DIR.", task("demo")))
	}
	target, err := mishap.Open(ctx, folder, v, s.Report)
	if err != nil {
		return err
	}
	same := []string{envFileArgument(folder), "CLUSTER_NAME=" + target.Name}
	if !undo {
		if err := target.Break(ctx, scenario); err != nil {
			return err
		}
		s.Report.Next(task(append([]string{"doctor"}, same...)...), task(append([]string{"sandbox:break", "SCENARIO=" + name, "UNDO=1"}, same...)...))
		return nil
	}
	gone, err := target.Undo(ctx, scenario)
	if err != nil {
		return err
	}
	next := "doctor"
	if gone {
		next = "setup"
	}
	s.Report.Next(task(append([]string{next}, same...)...))
	return nil
}
