// Command cluster watches and imports hosted clusters, and fetches their credentials. It needs no cloud.
package main

import (
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/importer"
	"hcpkit/tools/internal/ui/cli"
)

func main() { cli.Main(hosted.Commands(), importer.Commands()) }
