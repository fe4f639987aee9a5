// Command karmada installs Karmada, joins clusters to it and sends workloads to them.
package main

import (
	"hcpkit/tools/internal/feature/karmada/install"
	"hcpkit/tools/internal/feature/karmada/member"
	"hcpkit/tools/internal/feature/karmada/status"
	"hcpkit/tools/internal/feature/karmada/token"
	"hcpkit/tools/internal/feature/karmada/workload"
	"hcpkit/tools/internal/ui/cli"
)

func main() {
	cli.Main(install.Commands(), member.Commands(), token.Commands(), workload.Commands(), status.Commands())
}
