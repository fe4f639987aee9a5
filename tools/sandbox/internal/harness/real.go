package harness

import (
	"os"
	"testing"
)

// RealOperator is the settings for Start that run the real installer and hypershift-operator.
// The test skips unless the environment names both programs.
func RealOperator(t testing.TB) (settings []string) {
	t.Helper()
	for _, name := range []string{"SANDBOX_HYPERSHIFT", "SANDBOX_OPERATOR"} {
		if os.Getenv(name) == "" {
			t.Skipf("%s is not set, so HyperShift's real operator cannot be run", name)
		}
		settings = append(settings, name+"="+os.Getenv(name))
	}
	return settings
}

// RealOperators is RealOperator, with the real control-plane-operator too if the environment names it.
func RealOperators(t testing.TB) []string {
	t.Helper()
	const name = "SANDBOX_CONTROL_PLANE_OPERATOR"
	if program := os.Getenv(name); program != "" {
		return append(RealOperator(t), name+"="+program)
	}
	return RealOperator(t)
}

// realKarmada is the setting that runs Karmada's real programs, if the environment names their folder.
func realKarmada() []string {
	const name = "SANDBOX_KARMADA"
	if folder := os.Getenv(name); folder != "" {
		return []string{name + "=" + folder}
	}
	return nil
}
