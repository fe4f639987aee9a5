// Command azure runs every task that needs Azure.
package main

import (
	"slices"

	"hcpkit/tools/internal/azure"
	"hcpkit/tools/internal/cli"
	"hcpkit/tools/internal/day2"
	"hcpkit/tools/internal/doctor"
	"hcpkit/tools/internal/fleet"
	"hcpkit/tools/internal/lifecycle"
	"hcpkit/tools/internal/wizard"
)

func main() {
	cli.Main(slices.Concat(
		azure.Commands(),
		wizard.Commands(azure.Wizard),
		lifecycle.Commands(azure.Platform),
		day2.CloudCommands(azure.Platform),
		doctor.Commands(azure.Platform),
		fleet.Commands(azure.Platform),
	)...)
}
