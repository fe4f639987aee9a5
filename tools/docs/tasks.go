package main

import (
	"fmt"
	"regexp"
	"strings"

	"hcpkit/tools/internal/config/tasks"
)

// namespaces holds the tasks by namespace, in order. That of the top-level tasks is "".
func namespaces() (names []string, byName map[string][]*tasks.Task) {
	byName = map[string][]*tasks.Task{}
	for _, t := range tasks.All() {
		namespace, _, namespaced := strings.Cut(t.Name, ":")
		if !namespaced {
			namespace = ""
		}
		if byName[namespace] == nil {
			names = append(names, namespace)
		}
		byName[namespace] = append(byName[namespace], t)
	}
	return names, byName
}

func taskTables() string {
	var text strings.Builder
	names, byName := namespaces()
	for _, namespace := range names {
		if namespace != "" {
			text.WriteString("\n### " + namespace + " tasks\n\n")
		}
		text.WriteString(tableHead("Task", "What it does"))
		for _, t := range byName[namespace] {
			text.WriteString(tableRow(code(t.Name), prose(t.Help)))
		}
	}
	return text.String()
}

var writtenPart = regexp.MustCompile(`(?s)(# task docs writes from here[^\n]*\n).*(  # task docs writes up to here)`)

// taskfiles returns the content of each Taskfile by its path. Of the top one, only the marked part is replaced.
func taskfiles(top string) map[string]string {
	content := map[string]string{}
	_, byName := namespaces()
	for namespace, list := range byName {
		var entries []string
		for _, t := range list {
			entries = append(entries, taskfileEntry(namespace, t))
		}
		text := strings.Join(entries, "\n")
		if namespace == "" {
			content["Taskfile.yml"] = writtenPart.ReplaceAllString(top, "${1}"+strings.ReplaceAll(text, "$", "$$")+"${2}")
			continue
		}
		const head = "# task docs writes this file, out of tools/internal/config/tasks.\nversion: '3'\n\ntasks:\n"
		content["taskfiles/"+namespace+".yml"] = head + text
	}
	return content
}

// typedPlatform chooses a cloud's helper for a task that must not read the settings file, which may be missing or broken.
const typedPlatform = `'{{if eq (lower (default "" .PLATFORM)) "aws"}}aws{{else}}azure{{end}}'`

func taskfileEntry(namespace string, t *tasks.Task) string {
	entry := fmt.Sprintf("  %s:\n    desc: %s\n", strings.TrimPrefix(t.Name, namespace+":"), t.Help)
	if t.SameAs != nil {
		t = t.SameAs
	}
	call := func(task, vars string) string {
		if namespace != "" {
			task = ":" + task // The starters are in the top Taskfile.
		}
		return fmt.Sprintf("{task: '%s', vars: {%s}}", task, vars)
	}
	if len(t.Builds) > 0 {
		entry += "    deps:\n"
		for _, helper := range append([]tasks.Helper{t.Helper}, t.Builds...) {
			entry += "      - " + call("build", helperVariable(helper)) + "\n"
		}
	}
	starter, vars := "run", helperVariable(t.Helper)+", "
	switch {
	case t.Helper == tasks.DistHelper, t.Helper == tasks.DocsHelper:
		starter = "exec-from-source"
	case t.Standalone:
		starter = "exec"
	case t.Helper == tasks.PlatformHelper:
		starter, vars = "on-platform", ""
	case t.Helper == tasks.MgmtOrPlatformHelper:
		starter, vars = "on-platform-for-dns", helperVariable(tasks.MgmtHelper)+", "
	}
	return entry + "    cmd: " + call(starter, vars+"COMMAND: '"+t.Name+"'") + "\n"
}

func helperVariable(helper tasks.Helper) string {
	if helper == tasks.PlatformHelper {
		return "HELPER: " + typedPlatform
	}
	return "HELPER: " + string(helper)
}
