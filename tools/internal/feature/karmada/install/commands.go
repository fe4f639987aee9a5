// Package install puts a Karmada control plane on its host through one of Karmada's own installers, and removes it.
package install

import (
	"cmp"
	"context"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/cli"
	"hcpkit/tools/internal/ui/report"
)

// Commands binds this package's tasks.
func Commands() cli.Commands {
	return cli.Commands{tasks.KarmadaInstall: install, tasks.KarmadaUninstall: uninstall, tasks.KarmadaImages: images}
}

// open reads the host's record, and makes the host the session's target.
func open(ctx context.Context, s *cli.Session) (installer, error) {
	v := s.Settings
	if origin := v.Origin(settings.KarmadaKubeconfig); origin != "" {
		return installer{}, fault.New("KARMADA_KUBECONFIG (%s) names a control plane that hcpkit neither installs nor removes", origin).
			Fix("Unset it. To choose the cluster that Karmada runs on, set KARMADA_HOST_KUBECONFIG.")
	}
	host, earlier, err := karmada.NewPlane(v, kube.Management(v)).Host(ctx)
	if err != nil {
		return installer{}, err
	}
	i := installer{Installation: karmada.Wanted(v, earlier), config: readConfig(v), host: host, earlier: earlier}
	s.Target.Other = cli.Server{Label: "Karmada", Address: "namespace " + i.Namespace + " of " + host.Address(), UID: host.UID}
	return i, nil
}

func install(ctx context.Context, s *cli.Session) error {
	method, err := requireMethod(ctx, s)
	if err != nil {
		return err
	}
	i, err := open(ctx, s)
	if err != nil {
		return err
	}
	facts, err := readHost(ctx, i.host)
	if err != nil {
		return err
	}
	var programErr, storageErr, addressErr, valuesErr, pullSecretErr error
	i.Method = cmp.Or(method, i.Method)
	i.Expose = cmp.Or(i.Expose, facts.defaultExposure(i.Method))
	i.program, programErr = findProgram(s.Settings, i.Installation)
	i.StorageClass, storageErr = facts.storageClass(i.StorageClass)
	i.Address, addressErr = i.chooseAddress(facts)
	i.pullSecret, i.PullSecret, pullSecretErr = i.readPullSecret(ctx, s.Settings)
	i.further, valuesErr = i.readFurtherValues(ctx, s.Settings)
	i.Values = i.further.content != nil

	b := graph.NewBuilder()
	if err := i.addInstall(b, facts); err != nil {
		return err
	}
	return s.Apply(ctx, gate.Job{
		Checks: []check.Check{
			check.Known("karmada/program", "", programErr),
			check.Known("karmada/sources", "", checkSources(s.Settings, i.Installation)),
			check.Known("karmada/values", "", valuesErr),
			check.Known("karmada/pull-secret", "", pullSecretErr),
			check.Known("karmada/quorum", "", i.checkQuorum()),
			check.Known("karmada/storage", "", storageErr),
			check.Known("karmada/nodes", "", facts.checkRoom(max(i.APIServerReplicas, i.EtcdReplicas), i.further.tolerates())),
			check.Known("karmada/address", "", addressErr),
			check.Quiet("karmada/port", "", i.checkNodePort, "karmada/address"),
		},
		Steps: b,
		Next:  s.Suggestions(tasks.KarmadaJoin, tasks.KarmadaKubeconfig),
	})
}

func uninstall(ctx context.Context, s *cli.Session) error {
	if err := s.Require(ctx); err != nil {
		return err
	}
	i, err := open(ctx, s)
	if err != nil {
		return err
	}
	// What goes is what was recorded, whatever the settings say now.
	i.Installation = *cmp.Or(i.earlier, &i.Installation)
	var programErr error
	i.program, programErr = findProgram(s.Settings, i.Installation)

	b := graph.NewBuilder()
	installed := i.addUninstall(b, programErr)
	if i.earlier != nil {
		noContent := func(context.Context) ([]byte, error) { return nil, nil }
		saved := graph.DerivedFile("karmada/kubeconfig", karmada.KubeconfigPath(s.Settings), noContent)
		saved.RemoveAfter = []graph.Node{installed}
		graph.Add(b, saved)
	}
	return s.Remove(ctx, gate.Job{Steps: b})
}

// images asks no cluster, so that it works before there is one.
func images(ctx context.Context, s *cli.Session) error {
	method, err := requireMethod(ctx, s)
	if err != nil {
		return err
	}
	in := karmada.Wanted(s.Settings, nil)
	in.Method = cmp.Or(method, in.Method)
	report.Table(s.Report, []string{"COMPONENT", "SOURCE", "IMAGE"}, imagesOf(in), func(i karmada.Image) []string {
		return []string{i.Component, i.Source, i.Image}
	})
	return nil
}

// onlyFor holds the components that only one method uses.
var onlyFor = map[string]karmada.Method{
	operatorRelease:           karmada.Operator,
	"karmada-metrics-adapter": karmada.Operator,
	"cfssl":                   karmada.Helm,
	"kubectl":                 karmada.Helm,
}

func imagesOf(in karmada.Installation) (all []karmada.Image) {
	for _, component := range settings.KarmadaComponents {
		if cmp.Or(onlyFor[component], in.Method) == in.Method {
			all = append(all, in.ImageOf(component))
		}
	}
	return all
}

func requireMethod(ctx context.Context, s *cli.Session) (karmada.Method, error) {
	if err := s.Require(ctx); err != nil {
		return "", err
	}
	return readMethod(s.Settings)
}
