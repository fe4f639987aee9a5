package azcli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"hcpkit/tools/sandbox/internal/stage"
)

// Command is the sandbox's name for Reroute.
const Command = "az-rest"

// Rerouted lists the commands that crash in Debian's az 2.45 before they send anything.
func Rerouted() []string { return slices.Sorted(maps.Keys(translations)) }

// Reroute sends one such command's write through `az rest`, and waits for its end as the command
// would. It reads without az, so that a command still costs one start of az and a baseline is not inflated.
func Reroute(ctx context.Context, folder stage.Folder, args []string) error {
	if len(args) == 0 {
		return errors.New("give the path of az, then its arguments")
	}
	program := args[0]
	c := parse(args[1:])
	translate := translations[c.name]
	if translate == nil {
		return fmt.Errorf("az %s is not one of: %s", c.name, strings.Join(Rerouted(), ", "))
	}
	p, err := folder.Access()
	if err != nil {
		return err
	}
	credential, options, err := p.SignIn()
	if err != nil {
		return err
	}
	client, err := arm.NewClient("azcli", "v1.0.0", credential, options)
	if err != nil {
		return err
	}
	c.subscription = "/subscriptions/" + p.SubscriptionID
	c.read = func(target string, into any) error { return get(ctx, client, target, into) }
	w := translate(c)
	if err := c.finish(); err != nil {
		return err
	}
	if err := w.send(ctx, program); err != nil {
		return err
	}
	// Deleting a record and assigning a role are complete once Azure has replied.
	if w.method != http.MethodPut || strings.Contains(w.target, assignments) {
		return nil
	}
	return awaitProvisioning(ctx, client, w.target)
}

// write is a request to Resource Manager. target is a path with its api-version.
type write struct {
	method, target string
	body           any
}

func (w write) send(ctx context.Context, program string) error {
	cmd := exec.CommandContext(ctx, program, "rest", "--method", strings.ToLower(w.method), "--url", w.target, "--output", "none")
	cmd.Stderr = os.Stderr
	if w.body != nil {
		body, err := json.Marshal(w.body)
		if err != nil {
			return err
		}
		cmd.Args = append(cmd.Args, "--body", "@-")
		cmd.Stdin = bytes.NewReader(body)
	}
	return cmd.Run()
}

func get(ctx context.Context, client *arm.Client, target string, into any) error {
	req, err := runtime.NewRequest(ctx, http.MethodGet, client.Endpoint()+target)
	if err != nil {
		return err
	}
	resp, err := client.Pipeline().Do(req) //nolint:bodyclose // The pipeline has read and closed it.
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return runtime.NewResponseError(resp)
	}
	return runtime.UnmarshalAsJSON(resp, into)
}

func awaitProvisioning(ctx context.Context, client *arm.Client, target string) error {
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 10*time.Minute, true, func(ctx context.Context) (bool, error) {
		var live struct {
			Properties struct{ ProvisioningState string }
		}
		err := get(ctx, client, target, &live)
		if live.Properties.ProvisioningState == "Failed" {
			err = errors.New("the operation failed on " + target)
		}
		return live.Properties.ProvisioningState == "Succeeded", err
	})
}

// command is a command line. Each option is taken once, and one that nothing takes is refused.
type command struct {
	name, subscription string
	options            map[string][]string
	read               func(target string, into any) error
	errs               []error
}

func parse(args []string) *command {
	c := &command{options: map[string][]string{}}
	option := ""
	for _, arg := range args {
		switch {
		case strings.HasPrefix(arg, "-"):
			option = arg
			c.options[option] = nil
		case option == "":
			c.name = strings.TrimSpace(c.name + " " + arg)
		default:
			c.options[option] = append(c.options[option], arg)
		}
	}
	return c
}

func (c *command) list(option string) []string {
	values, given := c.options[option]
	delete(c.options, option)
	if !given {
		c.errs = append(c.errs, fmt.Errorf("az %s lacks %s", c.name, option))
	}
	return values
}

func (c *command) text(option string) *string { return new(strings.Join(c.list(option), " ")) }

func (c *command) number(option string) *int32 {
	n, err := strconv.ParseInt(*c.text(option), 10, 32)
	c.errs = append(c.errs, err)
	return new(int32(n))
}

func (c *command) boolean(option string) *bool {
	b, err := strconv.ParseBool(*c.text(option))
	c.errs = append(c.errs, err)
	return &b
}

func (c *command) tags() map[string]*string {
	tags := map[string]*string{}
	for _, pair := range c.list("--tags") {
		name, text, _ := strings.Cut(pair, "=")
		tags[name] = &text
	}
	return tags
}

func (c *command) finish() error {
	delete(c.options, "--output")
	for _, option := range slices.Sorted(maps.Keys(c.options)) {
		c.errs = append(c.errs, fmt.Errorf("az %s: %s has no translation", c.name, option))
	}
	return errors.Join(c.errs...)
}
