package aws

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

// checkRights asks about the first cluster's resources, which stand for those of the others.
func (a *account) checkRights(ctx context.Context, steps []*graph.Step) (string, error) {
	// A cluster whose names are not complete has no steps.
	first := slices.IndexFunc(a.clouds, func(c *cloud) bool { return c.unusable == nil && c.Complete() })
	if first < 0 {
		return "", nil
	}
	c := a.clouds[first]
	rights := rightsOf(steps, c.Name)
	// A bucket that exists may be the user's, which hcpkit does not change.
	if b := c.bucket; b != nil && slices.Contains(rightsOf(steps, ""), b.right()) {
		if _, err := b.bucketTags(ctx, b.name, b.accountID); absent(err) {
			rights = append(rights, b.right())
		}
	}
	return a.askIAM(ctx, rights)
}

// askIAM has the simulator try each statement that the rights name, on the first scope that they give for it.
func (a *account) askIAM(ctx context.Context, rights []graph.Right) (_ string, errs error) {
	principal, err := a.principal(ctx)
	if principal == "" {
		return "", err
	}
	for _, g := range grants {
		at := slices.IndexFunc(rights, func(r graph.Right) bool { return r.Action == g.sid })
		if at < 0 {
			continue
		}
		scope := rights[at].Scope
		refused, unsure, err := a.home().simulate(ctx, principal, scope, g.actions)
		if err != nil {
			return "", fault.Warn("could not check the rights of %s: %w", principal, err)
		}
		fix := "Grant statement " + g.sid + " of " + policyFile + "."
		if len(refused) > 0 {
			errs = errors.Join(errs, fault.New("%s may not %s on %s", principal, strings.Join(refused, ", "), scope).Fix("%s", fix))
		}
		if len(unsure) > 0 {
			const format = "a condition or an organization's policy may keep %s from %s"
			errs = errors.Join(errs, fault.Warn(format, principal, strings.Join(unsure, ", ")).Fix("%s", fix))
		}
	}
	return "the credentials have the rights to create all this", errs
}

// principal is the user or role behind the credentials, or "" for one that IAM cannot simulate.
func (a *account) principal(ctx context.Context) (string, error) {
	caller, err := a.identity(ctx)
	kind, rest, _ := strings.Cut(caller.Resource, "/")
	switch {
	case a.config.roleARN != "":
		return a.config.roleARN, err
	case kind == "assumed-role":
		role, _, _ := strings.Cut(rest, "/")
		return iamARN(caller, "role/"+role), err
	case kind == "user":
		return caller.String(), err
	}
	return "", err
}

// removingAction matches what IAM is not asked about: a user who may create but not delete can still run setup.
var removingAction = regexp.MustCompile(`:(Delete|Detach|Remove)`)

// simulate is unsure where the simulator lacks the request's context, in which it is known to refuse wrongly.
func (c *clients) simulate(ctx context.Context, principal, scope string, wanted words) (refused, unsure []string, _ error) {
	pages, err := allPages(ctx, iam.NewSimulatePrincipalPolicyPaginator(c.iam, &iam.SimulatePrincipalPolicyInput{
		PolicySourceArn: &principal,
		ActionNames:     slices.DeleteFunc(slices.Clone(wanted), removingAction.MatchString),
		ResourceArns:    []string{scope},
		ContextEntries: []types.ContextEntry{{
			ContextKeyName:   new("aws:RequestedRegion"),
			ContextKeyType:   types.ContextKeyTypeEnumString,
			ContextKeyValues: []string{c.region},
		}},
	}))
	for _, page := range pages {
		for _, r := range page.EvaluationResults {
			organization := r.OrganizationsDecisionDetail
			switch {
			case r.EvalDecision == types.PolicyEvaluationDecisionTypeAllowed:
			case len(r.MissingContextValues) > 0 || organization != nil && !organization.AllowedByOrganizations:
				unsure = append(unsure, sdk.ToString(r.EvalActionName))
			default:
				refused = append(refused, sdk.ToString(r.EvalActionName))
			}
		}
	}
	return refused, unsure, err
}
