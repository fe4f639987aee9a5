// Command azure runs every task that needs Azure.
package main

import (
	"slices"

	"hcpkit/tools/internal/feature/day2"
	"hcpkit/tools/internal/feature/doctor"
	"hcpkit/tools/internal/feature/wizard"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/flow/fleet"
	"hcpkit/tools/internal/platform/azure"
	"hcpkit/tools/internal/ui/cli"
)

func main() {
	cli.Main(slices.Concat(
		azure.Commands(),
		wizard.Commands(azure.Wizard),
		flow.Commands(azure.Platform),
		day2.CloudCommands(azure.Platform),
		doctor.Commands(azure.Platform),
		fleet.Commands(azure.Platform),
	)...)
}
