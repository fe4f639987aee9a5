// Command azure runs every task that needs Azure.
package main

import (
	"hcpkit/tools/internal/flow/helper"
	"hcpkit/tools/internal/platform/azure"
	"hcpkit/tools/internal/ui/cli"
)

func main() { cli.Main(helper.Commands(azure.Platform)...) }
