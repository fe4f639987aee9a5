package main

import (
	"cmp"
	"strings"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/shell"
)

const envExampleHead = `# Copy this file to .env and fill in the required settings, or run: task init
#
# Strongest first: task NAME=value, the environment, this file, the default.
# A relative path starts at this file's folder; ~ and ${NAME} expand.
# docs/09-reference.md also lists the arguments of single tasks.
# This file is written by: task docs
`

// envExample leaves the required settings empty, so that an unchanged copy creates nothing.
func envExample() string {
	var text strings.Builder
	text.WriteString(envExampleHead)
	var group settings.Group
	for _, s := range settings.All() {
		if s.Group.Arguments || s.Group == settings.GroupGitHub || s == settings.EnvFile.Setting {
			continue
		}
		if s.Group != group {
			group = s.Group
			text.WriteString("\n# ---- " + group.Title + " ----\n")
		}
		meaning, value := s.Meaning, s.Default
		if s.Derive != nil {
			meaning, value = meaning+" Default: "+s.Default+".", ""
		}
		if s.Example != "" {
			meaning += " Example: " + s.Example
		}
		line := s.Name + "=" + value
		if group != settings.GroupRequired {
			line = "#" + line
		}
		text.WriteString("\n" + shell.Comment(foldWords(meaning, 78)) + "\n" + line + "\n")
	}
	return text.String()
}

func foldWords(text string, width int) string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}

func settingTables() string {
	var text strings.Builder
	var group settings.Group
	for _, s := range settings.All() {
		if s.Group != group {
			group = s.Group
			text.WriteString("\n### " + group.Title + "\n\n" + tableHead("Setting", "Default", "Meaning"))
		}
		value, meaning := code(s.Default), prose(s.Meaning)
		if s.Derive != nil && strings.Contains(s.Default, " ") {
			value = prose(s.Default)
		}
		if s.Example != "" {
			meaning += " Example: " + code(s.Example)
		}
		text.WriteString(tableRow(code(s.Name), cmp.Or(value, "none"), meaning))
	}
	return text.String()
}
