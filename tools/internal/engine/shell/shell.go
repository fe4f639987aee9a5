// Package shell writes POSIX shell text in which every value stays data.
package shell

import (
	"path/filepath"
	"regexp"
	"strings"
)

var (
	reference = regexp.MustCompile(`HCPKITVAR_([A-Z0-9_]+)_RAVTIKPCH`)
	plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)
)

// Var stands for a shell variable inside any string given to this package.
// The marker is plain letters, so it survives JSON and YAML encoding.
func Var(name string) string { return "HCPKITVAR_" + name + "_RAVTIKPCH" }

// Quote makes text one shell word.
func Quote(text string) string {
	if text == "" {
		return "''"
	}
	var word strings.Builder
	last := 0
	for _, at := range reference.FindAllStringSubmatchIndex(text, -1) {
		word.WriteString(literal(text[last:at[0]]) + `"$` + text[at[2]:at[3]] + `"`)
		last = at[1]
	}
	return word.String() + literal(text[last:])
}

func literal(text string) string {
	if text == "" || plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Line quotes a command on one line.
func Line(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = Quote(arg)
	}
	return strings.Join(words, " ")
}

// Cmd quotes a command, and folds it before an option, or within a list of values, where it grows too wide to read.
func Cmd(args ...string) string {
	const width = 60
	var text strings.Builder
	column := 0
	for i, arg := range args {
		switch {
		case column > width && (strings.HasPrefix(arg, "--") || !strings.HasPrefix(args[i-1], "-") && strings.Contains(arg, "=")):
			text.WriteString(" \\\n  ")
			column = 0
		case i > 0:
			text.WriteString(" ")
		}
		word := Quote(arg)
		text.WriteString(word)
		column += len(word) + 1
	}
	return text.String()
}

// Capture stores a command's output in the variable that Var(name) stands for.
func Capture(name, command string) string { return name + "=$(" + command + ")" }

// Assign sets a variable.
func Assign(name, value string) string { return name + "=" + Quote(value) }

// Pipe feeds text to a command.
func Pipe(text, command string) string {
	return `printf '%s\n' ` + Quote(strings.TrimRight(text, "\n")) + " | " + command
}

// Save writes text to a file.
func Save(text, path string) string {
	return `printf '%s\n' ` + Quote(strings.TrimRight(text, "\n")) + " > " + Quote(path)
}

// SaveInFolder is Save, after the command that makes the file's folder.
func SaveInFolder(text, path string) []string {
	return []string{Cmd("mkdir", "-p", filepath.Dir(path)), Save(text, path)}
}

// Comment comments out every line of text.
func Comment(text string) string { return "# " + strings.ReplaceAll(text, "\n", "\n# ") }

// Unshowable stands in for a command that cannot be written, and stops the script there.
func Unshowable(cause error) string { return Comment("Cannot be shown: "+cause.Error()) + "\nexit 1" }
