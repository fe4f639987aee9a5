// Command aws runs the tasks that need an AWS account.
package main

import (
	"slices"

	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/doctor"
	"hcpkit/tools/internal/feature/wizard"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/flow/fleet"
	"hcpkit/tools/internal/platform/aws"
	"hcpkit/tools/internal/ui/cli"
)

func main() {
	p := aws.Platform
	cli.Main(slices.Concat(flow.Commands(p), day2.CloudCommands(p), doctor.Commands(p), fleet.Commands(p), wizard.Commands(aws.Wizard), []cli.Command{
		flow.ApplyPhases(p, "aws:oidc", "aws:infra", aws.PhaseOIDC),
		flow.ApplyPhases(p, "aws:infra", "aws:iam", aws.PhaseInfra),
		flow.ApplyPhases(p, "aws:iam", "aws:verify", aws.PhaseIAM),
		flow.ApplyPhases(p, "aws:all", "cluster:create"),
		flow.Verify(p, "aws:verify"),
		flow.RemovePhases(p, "aws:delete-oidc", aws.PhaseOIDC),
		flow.RemovePhases(p, "aws:delete-infra", aws.PhaseInfra),
		flow.RemovePhases(p, "aws:delete-iam", aws.PhaseIAM),
		flow.RemovePhases(p, "aws:cleanup"),
		flow.Orphans(p, "aws:orphans"),
	})...)
}
