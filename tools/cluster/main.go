// Command cluster watches hosted clusters and fetches their credentials. It needs no cloud.
package main

import (
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/ui/cli"
)

func main() { cli.Main(hosted.Commands()) }
