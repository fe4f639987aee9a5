package aws

import (
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
)

// principal is the user or role behind the credentials, or "" for one that IAM cannot simulate.
func (a *account) principal(ctx context.Context) (string, error) {
	who, err := a.identity(ctx)
	kind, rest, _ := strings.Cut(who.Resource, "/")
	switch {
	case settings.AWSRoleARN.Of(a.settings) != "":
		return settings.AWSRoleARN.Of(a.settings), err
	case kind == "assumed-role":
		role, _, _ := strings.Cut(rest, "/")
		who.Service, who.Resource = "iam", "role/"+role
	case kind != "user":
		return "", err
	}
	return who.String(), err
}

// checkRights asks about the first cluster's resources.
func (a *account) checkRights(ctx context.Context, phases map[string]bool) (string, error) {
	i := slices.IndexFunc(a.clouds, func(c *cloud) bool { return c.unusable == nil })
	if i < 0 {
		return "", nil
	}
	c, needed := a.clouds[i], map[string]string{}
	for _, r := range rights {
		if r.example != nil && phases[r.phase] {
			needed[r.sid] = r.example(c)
		}
	}
	if b := c.bucket; b != nil && phases[PhaseOIDC] && absent(only(b.bucketTags(ctx, b.name, b.owner()))) {
		needed["IssuerBucket"] = b.arn()
	}
	return a.holds(ctx, needed)
}

// holds asks IAM's simulator about each statement named in needed, on the resource given there.
func (a *account) holds(ctx context.Context, needed map[string]string) (string, error) {
	principal, err := a.principal(ctx)
	if principal == "" {
		return "", err
	}
	var faults []error
	for _, r := range rights {
		resource := needed[r.sid]
		if resource == "" {
			continue
		}
		refused, unsure, err := a.home().simulate(ctx, principal, r.actions, resource)
		if err != nil {
			return "", fault.Warn("could not check the rights of %s: %w", principal, err)
		}
		fix := "Grant statement " + r.sid + " of " + policyFile + "."
		if len(refused) > 0 {
			faults = append(faults, fault.New("%s may not %s on %s", principal, strings.Join(refused, ", "), resource).Fix("%s", fix))
		}
		if len(unsure) > 0 {
			faults = append(faults, fault.Warn("a condition or an organization's policy may keep %s from %s", principal, strings.Join(unsure, ", ")).Fix("%s", fix))
		}
	}
	return "the credentials have the rights to create all this", errors.Join(faults...)
}

// simulate is unsure where the simulator lacks the request's context, in which it is known to refuse wrongly.
func (c *clients) simulate(ctx context.Context, principal string, wanted words, resource string) (refused, unsure []string, err error) {
	// Whoever may create but not delete can still run setup.
	wanted = slices.DeleteFunc(slices.Clone(wanted), func(action string) bool {
		return slices.ContainsFunc([]string{":Delete", ":Detach", ":Remove"}, func(verb string) bool { return strings.Contains(action, verb) })
	})
	results, err := all(ctx, iam.NewSimulatePrincipalPolicyPaginator(c.iam, &iam.SimulatePrincipalPolicyInput{
		PolicySourceArn: &principal, ActionNames: wanted, ResourceArns: []string{resource},
		ContextEntries: []types.ContextEntry{{ContextKeyName: new("aws:RequestedRegion"), ContextKeyType: types.ContextKeyTypeEnumString, ContextKeyValues: []string{c.region}}},
	}), func(p *iam.SimulatePrincipalPolicyOutput) []types.EvaluationResult { return p.EvaluationResults })
	for _, r := range results {
		switch {
		case r.EvalDecision == types.PolicyEvaluationDecisionTypeAllowed:
		case len(r.MissingContextValues) > 0 || r.OrganizationsDecisionDetail != nil && !r.OrganizationsDecisionDetail.AllowedByOrganizations:
			unsure = append(unsure, sdk.ToString(r.EvalActionName))
		default:
			refused = append(refused, sdk.ToString(r.EvalActionName))
		}
	}
	return refused, unsure, err
}
