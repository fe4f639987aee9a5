// Command aws runs every task that needs AWS.
package main

import (
	"hcpkit/tools/internal/flow/helper"
	"hcpkit/tools/internal/platform/aws"
	"hcpkit/tools/internal/ui/cli"
)

func main() { cli.Main(helper.Commands(aws.Platform)...) }
