package cli

import (
	"cmp"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/runlog"
)

// beginLog tells the log of the settings, and of those in which a fleet's clusters differ.
func (s *Session) beginLog() {
	run := runlog.Run{Task: s.typedTask().Name, File: settings.LogFile.Of(s.Settings)}
	add := func(v *settings.Values, setting *settings.Setting, cluster string) {
		run.Settings = append(run.Settings, runlog.Setting{
			Name: setting.Name, Value: v.Shown(setting), Origin: cmp.Or(v.Origin(setting), "the default"), Cluster: cluster,
		})
	}
	all, platform := settings.All(), settings.Platform.Of(s.Settings)
	for _, setting := range all {
		applies := !setting.Group.Arguments && cmp.Or(setting.Group.Platform, platform) == platform
		if s.Settings.IsSet(setting) || applies && s.Settings.Text(setting) != "" {
			add(s.Settings, setting, "")
		}
	}
	if s.Fleet != nil {
		for _, cluster := range s.Fleet.Selected {
			for _, setting := range all {
				if cluster.Settings.IsSet(setting) && cluster.Settings.Origin(setting) != s.Settings.Origin(setting) {
					add(cluster.Settings, setting, cluster.Name)
				}
			}
		}
	}
	s.Log.Begin(run)
}

// endLog closes the log, and names it after a failure.
func (s *Session) endLog(exitCode int) {
	path, warning := s.Log.End(exitCode)
	s.Report.Fault(warning)
	if path != "" && exitCode == exitFailure {
		s.Report.Say("The log of this run is %s", path)
	}
}
