package main

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// task is a public task.
type task struct {
	namespace, name, description string
	// aliases are whole names.
	aliases []string
}

// taskfile holds nodes, since maps would lose the order.
type taskfile struct{ Includes, Tasks yaml.Node }

type include struct {
	Taskfile string
	Aliases  []string
}

// readTasks lists the public tasks in the order of the Taskfiles.
func readTasks(root string) ([]task, error) {
	top, tasks, err := readTaskfile(root, "", include{Taskfile: "Taskfile.yml"})
	if err != nil {
		return nil, err
	}
	for namespace, node := range entries(top.Includes) {
		in := include{Taskfile: node.Value}
		if node.Kind == yaml.MappingNode {
			if err := node.Decode(&in); err != nil {
				return nil, fmt.Errorf("include %s: %w", namespace, err)
			}
		}
		_, more, err := readTaskfile(root, namespace, in)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, more...)
	}
	return tasks, nil
}

func readTaskfile(root, namespace string, in include) (file taskfile, tasks []task, err error) {
	content, err := os.ReadFile(filepath.Join(root, in.Taskfile))
	if err != nil {
		return file, nil, err
	}
	if err := yaml.Unmarshal(content, &file); err != nil {
		return file, nil, fmt.Errorf("%s: %w", in.Taskfile, err)
	}
	for name, node := range entries(file.Tasks) {
		var spec struct {
			Desc     string
			Internal bool
			Aliases  []string
		}
		if err := node.Decode(&spec); err != nil {
			return file, nil, fmt.Errorf("%s: task %s: %w", in.Taskfile, name, err)
		}
		if spec.Internal {
			continue
		}
		t := task{namespace: namespace, name: qualified(namespace, name), description: spec.Desc}
		for _, alias := range spec.Aliases {
			t.aliases = append(t.aliases, qualified(namespace, alias))
		}
		for _, alias := range in.Aliases {
			t.aliases = append(t.aliases, qualified(alias, name))
		}
		tasks = append(tasks, t)
	}
	return file, tasks, nil
}

func qualified(namespace, name string) string { return strings.TrimPrefix(namespace+":"+name, ":") }

func entries(mapping yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		for i := 0; i+1 < len(mapping.Content) && yield(mapping.Content[i].Value, mapping.Content[i+1]); i += 2 {
		}
	}
}

func taskTables(tasks []task) string {
	head := tableHead("Task", "What it does")
	var text strings.Builder
	text.WriteString(head)
	namespace := ""
	for _, t := range tasks {
		if t.namespace != namespace {
			namespace = t.namespace
			text.WriteString("\n### " + namespace + " tasks\n\n" + head)
		}
		text.WriteString(tableRow(code(t.name), prose(t.description)))
	}
	return text.String()
}
