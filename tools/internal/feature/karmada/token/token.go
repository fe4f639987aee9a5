// Package token lets a member that this machine cannot reach register itself, with `karmadactl register`.
package token

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/ui/cli"
)

// memberKubeconfig stops the shell if it is unset, where karmadactl would take whichever cluster is current.
const memberKubeconfig = `"${` + string(karmada.OnMember) + `:?}"`

// Commands binds this package's task.
func Commands() cli.Commands { return cli.Commands{tasks.KarmadaToken: issue} }

// invitation is a token for one member, with all that its command needs.
type invitation struct {
	plane  *karmada.Client
	member string
	life   time.Duration
	// path is that of the token's file.
	path  string
	image string
	// authority is the PEM that cluster-info has, or is to get.
	authority []byte
	hashes    []string
}

// registration is the JSON output.
type registration struct {
	Member       string    `json:"member"`
	Command      string    `json:"command"`
	TokenFile    string    `json:"tokenFile"`
	Expires      time.Time `json:"expires"`
	Server       string    `json:"server"`
	CACertHashes []string  `json:"caCertHashes"`
	AgentImage   string    `json:"agentImage"`
	LeaveCommand string    `json:"leaveCommand"`
}

func issue(ctx context.Context, s *cli.Session) error {
	in, err := open(ctx, s)
	if err != nil {
		return err
	}
	job := gate.Job{
		Checks: []check.Check{
			check.Quiet("karmada/member-name", "", in.checkName),
			check.Quiet("karmada/discovery", "", in.checkDiscovery),
		},
		Steps: graph.NewBuilder().In(karmada.Phase),
	}
	clusterInfo, err := in.clusterInfo()
	if err != nil {
		return err
	}
	made := in.addSteps(job.Steps, clusterInfo)
	if err := s.Apply(ctx, job); err != nil || s.Previewing() {
		return err
	}
	r := registration{
		Member:       in.member,
		Command:      in.register(),
		TokenFile:    in.path,
		Expires:      made.Get(ctx).Value.expires,
		Server:       in.plane.Config.Host,
		CACertHashes: in.hashes,
		AgentImage:   in.image,
		LeaveCommand: in.unregister(karmada.KubeconfigPath(s.Settings)),
	}
	if s.Report.JSON {
		s.Report.Record(r)
		return nil
	}
	in.show(s, r)
	return nil
}

// show puts only the command on standard output.
func (in *invitation) show(s *cli.Session, r registration) {
	s.Report.Say("\nUntil %s the token in %s can get full rights in Karmada, so guard it.",
		r.Expires.Format(time.RFC3339), files.Display(in.path))
	s.Report.Say("Take it to a machine that reaches both %s and the member. "+
		"Set %s there, and run this with karmadactl v1.16 or newer:\n", r.Server, karmada.OnMember)
	s.Report.Print("%s", r.Command)
	s.Report.Say("\nIt exits with 0 even if its pre-flight checks fail, so look for %s in `%s`.",
		in.member, s.Suggest(tasks.KarmadaStatus))
	s.Report.Say("To leave again, with the file that `%s` writes:\n  %s", s.Suggest(tasks.KarmadaKubeconfig), r.LeaveCommand)
	if installed := in.plane.Installed; installed != nil && installed.PullSecret {
		s.Report.Fault(fault.Warn("karmadactl register gives the agent no pull secret").
			Fix("The member's nodes must be able to pull %s by themselves.", in.image))
	}
}

// open reads the settings and the authority, and makes the control plane the session's target.
func open(ctx context.Context, s *cli.Session) (*invitation, error) {
	if err := s.Require(ctx); err != nil {
		return nil, err
	}
	v := s.Settings
	member, err := memberName(v)
	if err != nil {
		return nil, err
	}
	plane, err := karmada.NewPlane(v, kube.Management(v)).Connect(ctx)
	if err != nil {
		return nil, err
	}
	s.Target.Other = cli.Server{Label: "Karmada", Address: plane.Address(), UID: plane.UID}
	in := &invitation{
		plane:  plane,
		member: member,
		life:   settings.KarmadaTokenTTL.Of(v),
		path:   filepath.Join(settings.OutputDir.Of(v), "karmada-"+member+".token"),
		image:  karmada.Wanted(v, plane.Installed).ImageOf(karmada.AgentName).Image,
	}
	return in, in.readAuthority(ctx)
}

// memberName takes no default, which would be the name of the hosted cluster in the settings.
func memberName(v *settings.Values) (string, error) {
	if !v.IsSet(settings.KarmadaMemberName) {
		return "", fault.New("KARMADA_MEMBER_NAME is not set").
			Fix("Name the new member, as in `%s`.", tasks.KarmadaToken.With("KARMADA_MEMBER_NAME=factory"))
	}
	name := settings.KarmadaMemberName.Of(v)
	return name, karmada.CheckMemberName(name)
}

func (in *invitation) checkName(ctx context.Context) error {
	clusters, err := in.plane.Clusters(ctx)
	if slices.Contains(karmada.Names(clusters), in.member) {
		return fault.New("KARMADA_MEMBER_NAME: %s is a member already, and karmadactl would refuse the name", in.member).
			Fix("Choose another name.")
	}
	return err
}

// register is the command for the member's side. It has the agent renew its own certificate, since this machine cannot.
func (in *invitation) register() string {
	endpoint := strings.TrimSuffix(strings.TrimPrefix(in.plane.Config.Host, "https://"), "/")
	return strings.Join([]string{
		shell.Line("karmadactl", "register", endpoint, "--cluster-name", in.member, "--kubeconfig") + " " + memberKubeconfig,
		`--token "$(cat < ` + shell.Quote(files.Display(in.path)) + `)"`,
		shell.Line("--discovery-token-ca-cert-hash", strings.Join(in.hashes, ",")),
		shell.Line("--karmada-agent-image", in.image, "--enable-cert-rotation"),
	}, " \\\n  ")
}

// unregister is given the admin kubeconfig, without which it leaves the agent's rights in the control plane.
func (in *invitation) unregister(adminKubeconfig string) string {
	words := []string{"karmadactl", "unregister", in.member, "--karmada-config", files.Display(adminKubeconfig)}
	return shell.Line(words...) + " --cluster-kubeconfig " + memberKubeconfig
}
