package aws

import (
	"context"
	"slices"
	"strings"

	"hcpkit/tools/internal/engine/shell"
)

// command writes a call of the aws CLI in this region.
// Each ? in line stands for the next value, and the remaining values follow the line. A value is always one word.
func (c *clients) command(line string, values ...string) string {
	args := []string{"aws"}
	for word := range strings.FieldsSeq(line) {
		if word == "?" {
			word, values = values[0], values[1:]
		}
		args = append(args, word)
	}
	return shell.Cmd(slices.Concat(args, values, []string{"--region", c.region})...)
}

// commandsOn explains a removal by one command for each line, with the ID as its value.
func (c *clients) commandsOn(lines ...string) func(context.Context, string) []string {
	return func(_ context.Context, id string) (commands []string) {
		for _, line := range lines {
			commands = append(commands, c.command(line, id))
		}
		return commands
	}
}
