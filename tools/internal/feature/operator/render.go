package operator

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/cli"
)

// runRender prints the operator's manifests, less Secrets: those of the present install, with what this run
// would add. With HYPERSHIFT_CLI it needs no cluster. Without, it runs a Job that has no rights.
func (o *Operator) runRender(ctx context.Context, s *cli.Session) error {
	if err := s.Require(ctx, settings.Uses{}); err != nil {
		return err
	}
	asJob := o.localProgram() == ""
	var in installation
	_, err := o.client.UID(ctx)
	if err == nil {
		in, err = o.find(ctx)
	} else if !asJob {
		s.Report.Say("The management cluster does not answer, so this renders from the settings alone.")
		err = nil
	}
	if err != nil {
		return err
	}
	opts := o.wanted(in, upgrading)
	if settings.Explain.Of(o.settings) {
		s.Report.Print("%s", shell.Cmd(append([]string{"hypershift"}, opts.renderArgs(o.namespace, "", "all")...)...))
		return nil
	}
	if asJob && s.Previewing() {
		return fault.New("rendering runs the installer as a Job, which a dry run may not create").
			Fix("Leave out %s, or set %s to a local hypershift program.", settings.DryRun.Name, settings.HypershiftCLI.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, settings.Timeout.Of(o.settings))
	defer cancel()
	var manifests []client.Object
	work := func(ctx context.Context) error {
		return o.withInstaller(ctx, opts.Image, func(program installer) error {
			objects, err := o.render(ctx, program, opts, "all")
			for _, object := range objects {
				if object.GetKind() != "Secret" {
					manifests = append(manifests, object)
				}
			}
			return err
		})
	}
	if asJob {
		s.Report.Say("Running hypershift install render as a Job from %s.", opts.Image)
		err = o.Exclusively(ctx, work)
	} else {
		err = work(ctx)
	}
	if err != nil {
		return err
	}
	if opts.ExternalDNS != nil {
		s.Report.Say("Left out: Secrets %s and %s in namespace %s. Provide them separately.", pullSecretName, ExternalDNSSecret, o.namespace)
	}
	return printManifests(s, manifests)
}

func printManifests(s *cli.Session, manifests []client.Object) error {
	if s.Report.JSON {
		for _, manifest := range manifests {
			s.Report.Record(manifest)
		}
		return nil
	}
	text, err := kube.YAML(manifests...)
	s.Report.Raw(text)
	return err
}
