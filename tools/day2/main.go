// Command day2 runs the day 2 tasks that need no cloud.
package main

import (
	"hcpkit/tools/internal/cli"
	"hcpkit/tools/internal/day2"
)

func main() { cli.Main(day2.Commands()...) }
