package fault

import (
	"fmt"
	"slices"
	"strings"
)

// Command is a task for the user to run. It stays data until it is shown, since
// only the run knows the words that make it act on the same cluster.
type Command struct {
	Task string
	// Args are NAME=value, and win over the run's own.
	Args []string
}

// Runnable is a Command, or a task that needs no arguments to be one.
type Runnable interface{ Command() Command }

// Command implements Runnable.
func (c Command) Command() Command { return c }

// String is the command without any run's settings.
func (c Command) String() string {
	return strings.Join(slices.Concat([]string{"task", c.Task}, c.Args), " ")
}

// Remedy tells the user what to do. The zero value says nothing.
type Remedy struct {
	format string
	args   []any
}

// Advise makes a remedy, as fmt.Sprintf does. An argument may be a Runnable or another Remedy.
func Advise(format string, args ...any) Remedy { return Remedy{format, args} }

// Spell writes the remedy, with each of its commands as spell has it.
func (r Remedy) Spell(spell func(Command) string) string {
	args := slices.Clone(r.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Runnable:
			args[i] = spell(arg.Command())
		case Remedy:
			args[i] = arg.Spell(spell)
		}
	}
	return strings.TrimSpace(fmt.Sprintf(r.format, args...))
}

// String is the remedy without any run's settings.
func (r Remedy) String() string { return r.Spell(Command.String) }

// Or returns r, or other if r says nothing.
func (r Remedy) Or(other Remedy) Remedy {
	if r.String() == "" {
		return other
	}
	return r
}
