package operator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/hosted/release"
	"hcpkit/tools/internal/kube"
)

// installer runs the hypershift program, as a Job or on this machine.
type installer interface {
	// dir is where the program finds its files.
	dir() string
	run(ctx context.Context, call call) (output string, err error)
	// close removes all that the runs needed.
	close(ctx context.Context) error
}

// call is one run of the hypershift program.
type call struct {
	purpose string
	args    []string
	files   map[string][]byte
	// admin gives it the right to change the cluster.
	admin bool
}

// failure shows the end of the installer's log.
func (c call) failure(cause, log string) error {
	const shown = 25
	lines := strings.Split(strings.TrimSpace(log), "\n")
	lines = lines[max(0, len(lines)-shown):]
	return fault.New("hypershift %s failed (%s). Its log ends:\n    %s", c.purpose, cause, strings.Join(lines, "\n    ")).
		Fix("Correct what the log names, and run the task again.")
}

func (o *Operator) withInstaller(ctx context.Context, image string, use func(installer) error) (err error) {
	var program installer
	if o.localProgram() != "" {
		program, err = o.newLocal(ctx)
	} else {
		program, err = o.newJobs(ctx, image)
	}
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := kube.Afterwards(ctx)
		defer cancel()
		err = errors.Join(err, program.close(ctx))
	}()
	return use(program)
}

// install runs the installer. approve, if not nil, may refuse before anything but the installer's own namespace is made.
func (o *Operator) install(ctx context.Context, in installation, during stage, approve func(context.Context, installer) error) error {
	next := record{Stage: during, Options: o.wanted(in, during)}
	if in.record != nil {
		next.Objects = in.record.Objects
	}
	err := o.withInstaller(ctx, next.Options.Image, func(program installer) error {
		if approve != nil {
			if err := approve(ctx, program); err != nil {
				return err
			}
		}
		objects, err := o.render(ctx, program, next.Options, "resources")
		if err != nil {
			return err
		}
		next.Objects = o.inventory(next.Objects, objects, next.Options)
		files, err := o.secretFiles(ctx, next.Options)
		if err != nil {
			return err
		}
		if err := o.client.EnsureNamespace(ctx, o.namespace); err != nil {
			return err
		}
		if err := o.writeRecord(ctx, next); err != nil {
			return err
		}
		return o.runInstaller(ctx, program, next.Options, files)
	})
	if err != nil {
		return err
	}
	if err := o.awaitVersions(ctx); err != nil {
		return err
	}
	next.Stage = installed
	return o.writeRecord(ctx, next)
}

func (o *Operator) runInstaller(ctx context.Context, program installer, opts options, files map[string][]byte) error {
	keepRights := func() error {
		if opts.ExternalDNS == nil {
			return nil
		}
		return KeepExternalDNSRights(ctx, o.client)
	}
	if err := keepRights(); err != nil {
		return err
	}
	_, err := program.run(ctx, call{purpose: "install", args: opts.installArgs(o.namespace, program.dir()), files: files, admin: true})
	if err == nil {
		return keepRights()
	}
	// The installer only says that the rollout timed out. The Pods say why.
	if deployment, _ := o.deployment(ctx, o.namespace, operatorDeployment); deployment != nil {
		if trouble := o.client.DeploymentTrouble(ctx, deployment); trouble != "" {
			return fmt.Errorf("%w\n  The operator's %s", err, trouble)
		}
	}
	return err
}

// awaitVersions waits for the first sign that the operator works, which the release check needs too.
func (o *Operator) awaitVersions(ctx context.Context) error {
	wait.Progress(ctx, "waiting for the operator to publish ConfigMap %s", versionsMap)
	deadline := time.Now().Add(availableWithin)
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		_, known, err := o.readVersions(ctx)
		if !known && err == nil && time.Now().After(deadline) {
			err = o.noVersions()
		}
		return known, err
	})
}

// A Pod's log mixes stderr into the manifests.
var logLine = regexp.MustCompile(`(?m)^(\{"level":|[IWEF]\d{4} \d\d:|\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:).*\n`)

// render gives the installer placeholders, because older versions print Secrets.
func (o *Operator) render(ctx context.Context, program installer, opts options, outputs string) ([]*unstructured.Unstructured, error) {
	c := call{purpose: "install render", args: opts.renderArgs(o.namespace, program.dir(), outputs)}
	if opts.ExternalDNS != nil {
		c.files = map[string][]byte{pullSecretFile: []byte(`{"auths":{}}`), credentialsFile: []byte("{}")}
	}
	output, err := program.run(ctx, c)
	if err != nil {
		return nil, err
	}
	objects, err := kube.ParseManifests([]byte(logLine.ReplaceAllString(output, "")))
	if err != nil {
		return nil, fault.New("the output of hypershift install render cannot be read: %w", err).
			Fix("If the node cut the Job's log short, set %s to a local hypershift program.", settings.HypershiftCLI.Name)
	}
	return objects, nil
}

// inventory adds rendered objects to the earlier ones, and the Secrets that newer installers leave out.
func (o *Operator) inventory(earlier []kube.Ref, rendered []*unstructured.Unstructured, opts options) []kube.Ref {
	all := slices.Clone(earlier)
	add := func(ref kube.Ref) {
		if ref.Kind != "CustomResourceDefinition" && !slices.Contains(all, ref) {
			all = append(all, ref)
		}
	}
	for _, object := range rendered {
		add(kube.RefTo(object))
	}
	if opts.ExternalDNS != nil {
		for _, name := range []string{pullSecretName, ExternalDNSSecret} {
			add(kube.Ref{APIVersion: "v1", Kind: "Secret", Namespace: o.namespace, Name: name})
		}
	}
	return all
}

// pullSecret is nil when none is named and the default file is absent: the default image is public.
func (o *Operator) pullSecret() ([]byte, error) {
	secret, err := release.ReadPullSecret(o.settings)
	if errors.Is(err, fs.ErrNotExist) && !o.settings.IsSet(settings.PullSecret) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return secret.JSON, nil
}

// secretFiles gathers what External DNS needs. What this run was not given stays as it is installed.
func (o *Operator) secretFiles(ctx context.Context, opts options) (map[string][]byte, error) {
	if opts.ExternalDNS == nil {
		return nil, nil
	}
	var credentials []byte
	pull, err := o.installedSecret(ctx, pullSecretName, corev1.DockerConfigJsonKey)
	if err == nil && len(pull) == 0 {
		pull, err = o.pullSecret()
	}
	if err != nil {
		return nil, err
	}
	if len(pull) == 0 {
		return nil, fault.New("the external-dns image needs a pull secret, and there is none").Fix("Set %s.", settings.PullSecret.Name)
	}
	if o.ExternalDNS != nil && o.ExternalDNS.Credentials != nil {
		credentials, err = o.ExternalDNS.Credentials(ctx)
	} else {
		credentials, err = o.installedSecret(ctx, ExternalDNSSecret, ExternalDNSSecretKey)
	}
	if err == nil && len(credentials) == 0 {
		err = fault.New("the operator is recorded with External DNS, but Secret %s/%s is missing", o.namespace, ExternalDNSSecret).
			Fix("Run `%s`.", tasks.MgmtUpgrade.With(settings.ExternalDNSDomain.Name+"="+opts.ExternalDNS.Domain))
	}
	fault.Hide(string(credentials))
	return map[string][]byte{pullSecretFile: pull, credentialsFile: credentials}, err
}

func (o *Operator) installedSecret(ctx context.Context, name, key string) ([]byte, error) {
	var secret corev1.Secret
	_, err := o.client.Find(ctx, o.namespace, name, &secret)
	return secret.Data[key], err
}
