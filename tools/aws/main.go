// Command aws runs the tasks that need an AWS account.
package main

import (
	"slices"

	"hcpkit/tools/internal/aws"
	"hcpkit/tools/internal/cli"
	"hcpkit/tools/internal/day2"
	"hcpkit/tools/internal/doctor"
	"hcpkit/tools/internal/fleet"
	"hcpkit/tools/internal/lifecycle"
	"hcpkit/tools/internal/wizard"
)

func main() {
	p := aws.Platform
	cli.Main(slices.Concat(lifecycle.Commands(p), day2.CloudCommands(p), doctor.Commands(p), fleet.Commands(p), wizard.Commands(aws.Wizard), []cli.Command{
		lifecycle.ApplyPhases(p, "aws:oidc", "aws:infra", aws.PhaseOIDC),
		lifecycle.ApplyPhases(p, "aws:infra", "aws:iam", aws.PhaseInfra),
		lifecycle.ApplyPhases(p, "aws:iam", "aws:verify", aws.PhaseIAM),
		lifecycle.ApplyPhases(p, "aws:all", "cluster:create"),
		lifecycle.Verify(p, "aws:verify"),
		lifecycle.RemovePhases(p, "aws:delete-oidc", aws.PhaseOIDC),
		lifecycle.RemovePhases(p, "aws:delete-infra", aws.PhaseInfra),
		lifecycle.RemovePhases(p, "aws:delete-iam", aws.PhaseIAM),
		lifecycle.RemovePhases(p, "aws:cleanup"),
		lifecycle.Orphans(p, "aws:orphans"),
	})...)
}
