// Command cluster watches hosted clusters and fetches their credentials. It needs no cloud.
package main

import (
	"hcpkit/tools/internal/cli"
	"hcpkit/tools/internal/cluster"
)

func main() { cli.Main(cluster.Commands()...) }
