// Package azcli signs the real az in to a sandbox, so that explain's scripts can be run as users run them.
package azcli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/sandbox/internal/process"
	"hcpkit/tools/sandbox/internal/stage"
)

// CLI is an az with a configuration of its own, which reaches nothing but the sandbox.
type CLI struct {
	// Program is the real az, and Version its release.
	Program, Version string
	// Bin leads PATH. It holds the az that scripts find.
	Bin string
	// Fence refuses, and records, each request of az for anything but the sandbox.
	Fence *process.Fence

	dir     string
	environ []string
}

// Login keeps its files in dir. helper is the sandbox's program, which stands in for the commands in Rerouted.
func Login(ctx context.Context, folder stage.Folder, helper, dir string) (*CLI, error) {
	program, err := exec.LookPath("az")
	if err != nil {
		return nil, err
	}
	fence := process.NewFence()
	c := &CLI{Program: program, Bin: filepath.Join(dir, "bin"), Fence: fence, dir: dir}
	c.environ = append(append(process.Scrub(os.Environ()), fence.Environ()...),
		"PATH="+c.Bin+string(os.PathListSeparator)+os.Getenv("PATH"),
		"AZURE_CONFIG_DIR="+filepath.Join(dir, "config"), "REQUESTS_CA_BUNDLE="+folder.Path(stage.CABundleFile),
		"KUBECONFIG="+folder.Path(stage.KubeconfigFile), "KUBECACHEDIR="+filepath.Join(dir, "kube-cache"),
		"AZURE_CORE_COLLECT_TELEMETRY=false", "AZURE_CORE_SURVEY_MESSAGE=false", "AZURE_EXTENSION_USE_DYNAMIC_INSTALL=no")
	if err := errors.Join(c.Install("az", dispatcher(folder, helper, program)), c.signIn(ctx, folder)); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close frees the fence's port.
func (c *CLI) Close() { c.Fence.Close() }

// Install puts a shell script on the scripts' PATH.
func (c *CLI) Install(name, script string) error {
	path := filepath.Join(c.Bin, name)
	if err := files.Write(path, []byte("#!/bin/sh\n"+script+"\n")); err != nil {
		return err
	}
	return os.Chmod(path, 0o700)
}

func dispatcher(folder stage.Folder, helper, program string) string {
	var patterns []string
	for _, command := range Rerouted() {
		patterns = append(patterns, shell.Quote(command+" ")+"*")
	}
	return fmt.Sprintf("case \"$*\" in %s) exec %s \"$@\" ;; esac\nexec %s \"$@\"",
		strings.Join(patterns, "|"), shell.Line(helper, Command, string(folder), program), shell.Quote(program))
}

func (c *CLI) signIn(ctx context.Context, folder stage.Folder) error {
	p, err := folder.Access()
	if err != nil {
		return err
	}
	secret := filepath.Join(c.dir, "client-secret")
	if err := errors.Join(files.Write(secret, []byte(p.ClientSecret)), c.pinVersion(ctx)); err != nil {
		return err
	}
	manager := p.Settings["AZURE_ARM_ENDPOINT"]
	for _, args := range [][]string{
		{"cloud", "register", "--name", "sandbox", "--endpoint-resource-manager", manager, "--suffix-storage-endpoint", "invalid"},
		{"cloud", "set", "--name", "sandbox"},
		{"login", "--service-principal", "--username", p.ClientID, "--password", "@" + secret, "--tenant", p.TenantID},
	} {
		if _, err := c.Run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// pinVersion stops az from asking the internet for updates, which it does while it has no record of its own release.
func (c *CLI) pinVersion(ctx context.Context) error {
	record := filepath.Join(c.dir, "config", "versionCheck.json")
	if err := files.Write(record, []byte(`{"versions": {"core": {}}}`)); err != nil {
		return err
	}
	version, err := c.Run(ctx, "version", "--query", `"azure-cli-core"`, "--output", "tsv")
	if err != nil {
		return err
	}
	c.Version = strings.TrimSpace(version)
	return files.Write(record, fmt.Appendf(nil, `{"versions": {"core": {"local": %q}}}`, c.Version))
}

// Run runs the real az, and returns its output.
func (c *CLI) Run(ctx context.Context, args ...string) (string, error) {
	return c.run(ctx, c.Program, args...)
}

// Script runs a script with sh, in the folder that Login was given.
func (c *CLI) Script(ctx context.Context, script string) error {
	path := filepath.Join(c.dir, "script.sh")
	if err := files.Write(path, []byte(script)); err != nil {
		return err
	}
	_, err := c.run(ctx, "sh", path)
	return err
}

func (c *CLI) run(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = c.dir, c.environ
	return process.Output(cmd)
}
