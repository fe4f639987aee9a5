// Package hypershiftcli runs the real hypershift CLI against a sandbox. That program knows only Azure's public
// host names, so it reaches the stand-in through a proxy, which refuses every other host.
package hypershiftcli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/process"
	"hcpkit/tools/sandbox/internal/stage"
)

// CLI is a hypershift program that reaches nothing but one sandbox.
type CLI struct {
	program string
	folder  stage.Folder
	access  stage.Access
	fence   *process.Fence
}

// Open starts the proxy, which listens until Close.
func Open(folder stage.Folder, program string) (*CLI, error) {
	access, err := folder.Access()
	if err != nil {
		return nil, err
	}
	address := func(setting string) string { return strings.TrimPrefix(access.Settings[setting], "https://") }
	fence, err := process.NewRoutingFence(map[string]string{
		azurecloud.PublicARMHost:   address("AZURE_ARM_ENDPOINT"),
		azurecloud.PublicEntraHost: address("AZURE_AUTHORITY_HOST"),
		azurecloud.PublicGraphHost: address("AZURE_GRAPH_ENDPOINT"),
	})
	if err != nil {
		return nil, err
	}
	return &CLI{program: program, folder: folder, access: access, fence: fence}, nil
}

// Close frees the proxy's port.
func (c *CLI) Close() { c.fence.Close() }

// environ is the program's whole environment. It has nothing of the caller's: no PATH on which to find a
// signed-in az, and no variable that makes Microsoft's library ask the metadata service for a region.
func (c *CLI) environ() []string {
	return append(c.fence.Environ(),
		"HOME="+string(c.folder),
		"KUBECONFIG="+c.folder.Path(stage.KubeconfigFile),
		"SSL_CERT_FILE="+c.folder.Path(stage.CABundleFile),
		// The CLI signs in with the SDK's default chain. This cuts it down to the secret in --azure-creds.
		"AZURE_TOKEN_CREDENTIALS=EnvironmentCredential",
		// An SDK too old to know that variable asks here for a managed identity, and not the metadata service.
		"IDENTITY_ENDPOINT="+c.fence.URL,
		"IDENTITY_HEADER=none",
		"AWS_EC2_METADATA_DISABLED=true",
	)
}

func (c *CLI) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.program, args...)
	cmd.Env = c.environ()
	return cmd
}

// strayed is an error if the program has asked for a host outside the sandbox. It goes on without some answers.
func (c *CLI) strayed() error {
	if hosts := c.fence.Refused(); len(hosts) > 0 {
		return fmt.Errorf("hypershift asked for %s, which the sandbox's proxy refused", strings.Join(hosts, ", "))
	}
	return nil
}

// Cost is the time that commands took, on the clock and on the processors.
type Cost struct{ Wall, CPU time.Duration }

// Plus is the cost of both, one after the other.
func (c Cost) Plus(other Cost) Cost { return Cost{c.Wall + other.Wall, c.CPU + other.CPU} }

// Run runs a command to its end. A request for any host outside the sandbox fails it.
func (c *CLI) Run(ctx context.Context, args ...string) (Cost, error) {
	cmd := c.command(ctx, args...)
	start := time.Now()
	if _, err := process.Output(cmd); err != nil {
		return Cost{}, errors.Join(err, c.strayed())
	}
	return Cost{time.Since(start), process.CPUTime(cmd.ProcessState)}, c.strayed()
}
