package dnsoperator

import (
	"cmp"
	"context"
	"errors"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
)

// The values of METHOD.
const (
	methodOLM    = "olm"
	methodDirect = "direct"
)

// operandImageVariable tells the operator which external-dns image to run.
const operandImageVariable = "RELATED_IMAGE_EXTERNAL_DNS"

func (t *target) install(ctx context.Context) error {
	given := t.method
	if t.record != nil {
		given = cmp.Or(given, t.record.Method)
	}
	method, err := settings.OneOf(methodOLM, methodDirect)(cmp.Or(given, methodOLM))
	switch {
	case err != nil:
		return fault.New("%s is %q, but %w", settings.Method.Name, given, err).Fix("Leave it out to install through OLM.")
	case t.record == nil && t.deployment != nil:
		return t.installedByOthers()
	case t.record != nil && t.record.Method != method:
		return fault.New("the ExternalDNS Operator is installed with %s=%s", settings.Method.Name, t.record.Method).
			Fix("Run `%s` first.", t.suggest(tasks.DNSOperatorUninstall))
	}
	addSteps, unused := t.addOLMInstall, directArguments
	if method == methodDirect {
		addSteps, unused = t.addDirectInstall, olmArguments
	}
	t.pullSecret, err = readPullSecret(t.pullSecretFile)
	b := graph.NewBuilder()
	err = errors.Join(err, t.refuseUnused("with METHOD="+method, unused...), addSteps(ctx, b))
	return t.Apply(ctx, gate.Job{
		Checks: []check.Check{t.adminCheck(), check.Known("dns/"+method, "", err)},
		Steps:  b,
		Next:   []string{t.suggest(tasks.DNSOperatorCreate, "PROVIDER=azure", "DNS_CREDS=azure.json")},
	})
}

func (t *target) installedByOthers() error {
	return fault.New("the ExternalDNS Operator on %s was not installed by hcpkit, which leaves it as it is", t.client.Config.Host).
		Fix("`%s` works with it. To change or remove it, use what installed it.", t.suggest(tasks.DNSOperatorCreate))
}
