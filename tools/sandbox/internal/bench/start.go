package bench

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/sandbox/internal/process"
)

// atOnce is the longest that a task may take to start.
const atOnce = time.Second

// measureStart works in a copy of the checkout in which nothing is built, with a fence in place of every service.
func measureStart(ctx context.Context, b *Bench) error {
	b.Say("Starting tasks in a fresh copy of the checkout.")
	root := filepath.Join(b.dir, "checkout")
	if err := copyCheckout(b.Root, root); err != nil {
		return err
	}
	fence := process.NewFence()
	defer fence.Close()
	u := user{b.Task, root, root, fence.Environ()}
	if err := files.Write(filepath.Join(root, ".env"), []byte("PREFIX=demo\nPARENT_DNS_ZONE example.com\n")); err != nil {
		return err
	}
	for _, c := range []struct {
		measure, task, failure string
		// needed is what the task cannot do without: only a helper can read the settings.
		needed []string
	}{
		{"--list", "--list", "", nil},
		{"an error in .env", "setup", "line 2", []string{"prereq"}},
	} {
		took, err := best(func(int) (time.Duration, error) {
			f, err := u.run(ctx, c.task)
			if c.failure == "" {
				return f.took, err
			}
			if err == nil || !strings.Contains(err.Error(), c.failure) {
				return 0, errors.Join(fmt.Errorf("task %s did not report %s of .env", c.task, c.failure), err)
			}
			return f.took, nil
		})
		if err != nil {
			return err
		}
		built, err := os.ReadDir(filepath.Join(root, "bin"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		needless := len(slices.DeleteFunc(built, func(helper fs.DirEntry) bool { return slices.Contains(c.needed, helper.Name()) }))
		requests := len(fence.Refused())
		b.add(Row{
			c.measure, fmt.Sprintf("%s, %d needless builds, %d requests", seconds(took), needless, requests),
			"within 1 s, and none of either", took.Seconds(), atOnce.Seconds(), took <= atOnce && needless == 0 && requests == 0,
		})
	}
	return nil
}

func copyCheckout(from, to string) error {
	for _, dir := range []string{"taskfiles", "scripts", "tools"} {
		if err := os.CopyFS(filepath.Join(to, dir), os.DirFS(filepath.Join(from, dir))); err != nil {
			return err
		}
	}
	for _, name := range []string{"Taskfile.yml", "go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return err
		}
		if err := files.Write(filepath.Join(to, name), content); err != nil {
			return err
		}
	}
	return nil
}
