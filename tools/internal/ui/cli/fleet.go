package cli

import (
	"strings"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
)

// useFleet lays the fleet file over the settings. A fleet task gets the shared
// ones, and a task for one cluster those of the cluster that ONLY names.
func (s *Session) useFleet() (err error) {
	v := s.Settings
	task := s.typedTask()
	typed := func(setting *settings.Setting) bool { return v.Origin(setting) == settings.FromCommandLine }
	only := v.IsSet(settings.Only.Setting) && v.IsSet(settings.Fleet.Setting) || typed(settings.Only.Setting)
	forAll := strings.HasPrefix(task, "fleet:")
	forNone := strings.HasPrefix(task, "mgmt:") || task == "cluster:list"
	if strings.HasPrefix(task, "karmada:") || !forAll && !only && !typed(settings.Fleet.Setting) {
		return nil // Karmada's tasks read the fleet themselves.
	}
	if s.Fleet, err = fleetfile.Read(v); err != nil {
		return err
	}
	switch selected := s.Fleet.Selected; {
	case forAll || forNone:
		s.Settings = s.Fleet.Shared
	case only && len(selected) == 1:
		s.Settings = selected[0].Settings
	default:
		return fault.New("%s works on one cluster, and ONLY does not name exactly one of the fleet", task).
			Fix("Add ONLY=<its PREFIX>, or use the fleet tasks, which `%s` shows.", fault.Task("--list"))
	}
	return nil
}
