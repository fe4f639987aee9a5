// Command karmada installs Karmada, joins hosted clusters to it and sends workloads to them.
package main

import (
	"hcpkit/tools/internal/cli"
	"hcpkit/tools/internal/karmada"
)

func main() { cli.Main(karmada.Commands()...) }
