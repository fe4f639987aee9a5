// Command karmada installs Karmada, joins hosted clusters to it and sends workloads to them.
package main

import (
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/ui/cli"
)

func main() { cli.Main(karmada.Commands()...) }
