// Command docs regenerates the Taskfiles, .env.example and the marked sections of the pages under docs/.
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/ui/cli"
)

func main() { cli.Main(cli.Commands{tasks.Docs: regenerate}) }

func regenerate(ctx context.Context, s *cli.Session) error {
	root, err := cli.Root()
	if err != nil {
		return err
	}
	stale, err := staleFiles(ctx, root)
	if err != nil {
		return err
	}
	if len(stale) == 0 {
		s.Report.Say("The docs are up to date.")
	}
	for _, name := range slices.Sorted(maps.Keys(stale)) {
		if s.Previewing() {
			s.Report.Say("%s is stale.", name)
			continue
		}
		if err := os.WriteFile(filepath.Join(root, name), []byte(stale[name]), 0o644); err != nil {
			return err
		}
		s.Report.Say("Wrote %s.", name)
	}
	return nil
}

// staleFiles returns the right content of each file that lacks it, by its path from root.
func staleFiles(ctx context.Context, root string) (map[string]string, error) {
	sections, err := allSections(ctx, root)
	if err != nil {
		return nil, err
	}
	top, err := os.ReadFile(filepath.Join(root, "Taskfile.yml"))
	if err != nil {
		return nil, err
	}
	stale := taskfiles(string(top))
	stale[".env.example"] = envExample()
	maps.DeleteFunc(stale, func(name, want string) bool {
		have, err := os.ReadFile(filepath.Join(root, name))
		return err == nil && string(have) == want
	})
	pages, err := os.ReadDir(filepath.Join(root, "docs"))
	if err != nil {
		return nil, err
	}
	for _, page := range pages {
		name := filepath.Join("docs", page.Name())
		if filepath.Ext(name) != ".md" {
			continue
		}
		have, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return nil, err
		}
		want, err := fill(string(have), sections)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if want != string(have) {
			stale[name] = want
		}
	}
	return stale, nil
}

func allSections(ctx context.Context, root string) (map[string]string, error) {
	sections, err := underTheHood(ctx)
	if err != nil {
		return nil, err
	}
	sections["tasks"] = taskTables()
	sections["settings"] = settingTables()
	sections["records"], err = recordTable(root)
	return sections, err
}

const opening, closing = "<!-- task docs writes: ", "<!-- end -->"

var marked = regexp.MustCompile(`(?s)` + opening + `([\w-]+) -->\n.*?` + closing)

// fill replaces what lies between each pair of marks.
func fill(page string, sections map[string]string) (string, error) {
	pairs := marked.FindAllStringSubmatch(page, -1)
	if len(pairs) != strings.Count(page, opening) {
		return "", fmt.Errorf("a generated section lacks its %s", closing)
	}
	for _, pair := range pairs {
		text, known := sections[pair[1]]
		if !known {
			return "", fmt.Errorf("there is no section %s, only %s", pair[1], strings.Join(slices.Sorted(maps.Keys(sections)), ", "))
		}
		page = strings.Replace(page, pair[0], opening+pair[1]+" -->\n\n"+strings.TrimSpace(text)+"\n\n"+closing, 1)
	}
	return page, nil
}

func tableHead(titles ...string) string {
	return tableRow(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

func tableRow(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

// prose keeps Markdown from reading <NAME> as a tag and * as emphasis. Code spans stay as they are.
func prose(text string) string {
	pieces := strings.Split(text, "`")
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = strings.NewReplacer("<", "&lt;", "*", `\*`).Replace(pieces[i])
	}
	return strings.Join(pieces, "`")
}
