// Command mgmt looks after the management cluster's HyperShift operator, and the ExternalDNS Operator.
package main

import (
	"hcpkit/tools/internal/feature/dnsoperator"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/ui/cli"
)

func main() { cli.Main(operator.Commands(), dnsoperator.Commands()) }
