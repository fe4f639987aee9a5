package install

import (
	"cmp"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"time"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/feature/karmada"
)

// config holds the settings that are not recorded.
type config struct {
	settings.Switches
	// askedAddress may lack its host, its port or both.
	askedAddress address
	// chartPath and crdsPath are local copies of the release's files, or empty.
	chartPath, crdsPath string
	// pullSecretPath is empty unless this run gives a file.
	pullSecretPath string
	timeout        time.Duration
}

func readConfig(v *settings.Values) config {
	return config{
		Switches:       v.Switches(),
		askedAddress:   parseAddress(settings.KarmadaAddress.Of(v)),
		chartPath:      settings.KarmadaChart.Of(v),
		crdsPath:       settings.KarmadaCRDs.Of(v),
		pullSecretPath: karmada.FileOf(v, settings.KarmadaPullSecret),
		timeout:        settings.Timeout.Of(v),
	}
}

// readMethod returns "" if no METHOD is given. Other tasks share that setting, so its own check accepts more.
func readMethod(v *settings.Values) (karmada.Method, error) {
	text := settings.Method.Of(v)
	if text == "" {
		return "", nil
	}
	choice, err := settings.OneOf("helm", "karmadactl", "kubectl-karmada", "operator")(text)
	if err != nil {
		return "", fault.New("METHOD is %q (%s), but %w", text, v.Origin(settings.Method), err).Fix("Correct METHOD, or leave it out.")
	}
	if choice == "kubectl-karmada" {
		return karmada.Karmadactl, nil
	}
	return karmada.Method(choice), nil
}

// findProgram returns the path of the program that the method runs.
func findProgram(v *settings.Values, in karmada.Installation) (string, error) {
	setting, names := settings.KarmadaHelm, []string{"helm"}
	how := "Install Helm (https://helm.sh/docs/intro/install/)"
	if in.Method == karmada.Karmadactl {
		setting, names = settings.KarmadaCtl, []string{"karmadactl", "kubectl-karmada"}
		how = "Unpack " + releaseURL(in.Version, "karmadactl-<os>-<arch>.tgz") + " onto your PATH"
	}
	if path := setting.Of(v); path != "" {
		if _, err := exec.LookPath(path); err != nil {
			return "", fault.New("%s cannot be run: %w", setting.Name, err).
				Fix("Set it to the path of %s, or unset it to search PATH.", names[0])
		}
		return path, nil
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fault.New("METHOD=%s needs the program %s, which is not on PATH", in.Method, strings.Join(names, " or ")).
		Fix("%s, or set %s to its path.", how, setting.Name)
}

// usedBy lists the methods that read each setting for working offline.
var usedBy = map[*settings.Setting][]karmada.Method{
	settings.KarmadaChart.Setting:   {karmada.Helm, karmada.Operator},
	settings.KarmadaCRDs.Setting:    {karmada.Karmadactl},
	settings.KarmadaCRDsURL.Setting: {karmada.Karmadactl, karmada.Operator},
}

func checkSources(v *settings.Values, in karmada.Installation) error {
	var errs []error
	for setting, methods := range usedBy {
		switch {
		case !v.IsSet(setting):
		case setting == settings.KarmadaCRDs.Setting && in.Method == karmada.Operator && in.CRDsURL == "":
			errs = append(errs, fault.New("Karmada's operator downloads its CRDs itself, and cannot read KARMADA_CRDS").
				Fix("Serve the archive where its pod can reach it, and set KARMADA_CRDS_URL."))
		case !slices.Contains(methods, in.Method):
			errs = append(errs, fault.Warn("METHOD=%s does not use %s", in.Method, setting.Name).
				Fix("docs/karmada-install.md says what each method needs offline."))
		case setting.Path && !files.Exists(v.Text(setting)):
			errs = append(errs, fault.New("%s: %s does not exist", setting.Name, v.Text(setting)).
				Fix("Correct %s, or unset it to download the release's.", setting.Name))
		}
	}
	slices.SortFunc(errs, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errors.Join(errs...)
}
