package main

import (
	"errors"
	"os/exec"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/sandbox/internal/realkarmada"
)

// checkRealPrograms refuses a choice of upstream's programs that cannot work.
func checkRealPrograms(v *settings.Values) error {
	var errs []error
	for _, program := range []struct {
		name           string
		setting, needs *settings.Setting
	}{
		{"hypershift", settings.SandboxHypershift.Setting, nil},
		{"hypershift-operator", settings.SandboxOperator.Setting, settings.SandboxHypershift.Setting},
		{"control-plane-operator", settings.SandboxControlPlaneOperator.Setting, settings.SandboxOperator.Setting},
	} {
		if !v.IsSet(program.setting) {
			continue
		}
		if _, err := exec.LookPath(v.Text(program.setting)); err != nil {
			errs = append(errs, fault.New("%s is not a program: %w", program.setting.Name, err).
				Fix("Give the path of a %s program, or unset it.", program.name))
		}
		if program.needs != nil && !v.IsSet(program.needs) {
			unpaired := fault.New("%s needs %s, since only the real program installs what it works with",
				program.setting.Name, program.needs.Name).
				Fix("Set both. docs/sandbox.md says how to take them out of their images.")
			errs = append(errs, unpaired)
		}
	}
	if v.IsSet(settings.SandboxControlPlaneOperator.Setting) && settings.Platform.Of(v) == settings.AWS {
		onAWS := fault.New("SANDBOX_CONTROL_PLANE_OPERATOR cannot run with PLATFORM=aws: " +
			"it signs in to AWS with a token that only a running container gives it").
			Fix("Unset it, and the sandbox simulates that operator under the real SANDBOX_OPERATOR.")
		errs = append(errs, onAWS)
	}
	if v.IsSet(settings.SandboxKarmada.Setting) {
		_, err := realkarmada.Find(settings.SandboxKarmada.Of(v))
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
