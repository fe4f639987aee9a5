// Command mgmt looks after the management cluster's HyperShift operator, and the ExternalDNS Operator.
package main

import (
	"hcpkit/tools/internal/cli"
	"hcpkit/tools/internal/dnsoperator"
	"hcpkit/tools/internal/mgmt"
)

func main() { cli.Main(append(mgmt.Commands(), dnsoperator.Commands()...)...) }
