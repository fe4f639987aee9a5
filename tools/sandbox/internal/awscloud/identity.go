package awscloud

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// patterns are one string or several, in which * and ? are wildcards.
type patterns []string

func (p *patterns) UnmarshalJSON(text []byte) error {
	*p = patterns{""}
	if json.Unmarshal(text, &(*p)[0]) == nil {
		return nil
	}
	return json.Unmarshal(text, (*[]string)(p))
}

func (p patterns) match(text string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		return regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(text)
	})
}

type statement struct {
	Effect           string
	Principal        struct{ Federated patterns }
	Action, Resource patterns
	Condition        struct{ StringEquals, StringLike map[string]patterns }
}

// allows applies IAM's rule, an Allow and no Deny, to the statements that apply.
func allows(documents []string, applies func(statement) bool) (allowed bool, err error) {
	for _, text := range documents {
		if decoded, err := url.PathUnescape(text); err == nil {
			text = decoded
		}
		var policy struct{ Statement []statement }
		if err := json.Unmarshal([]byte(text), &policy); err != nil {
			return false, fmt.Errorf("the sandbox cannot read this policy: %w", err)
		}
		for _, s := range policy.Statement {
			if applies(s) && s.Effect != "Allow" {
				return false, nil
			}
			allowed = allowed || applies(s)
		}
	}
	return allowed, nil
}

// simulate knows inline policies, and ignores their conditions.
func (s serving) simulate(ctx context.Context) (reply, error) {
	source, kind := s.r.form.Get("PolicySourceArn"), "User"
	if strings.Contains(source, ":role/") {
		kind = "Role"
	}
	listed, err := s.Call(ctx, "iam:List"+kind+"Policies", kind+"Name", path.Base(source))
	if err != nil {
		return reply{}, err
	}
	var documents []string
	for _, name := range listed.Texts("member") {
		policy, err := s.Call(ctx, "iam:Get"+kind+"Policy", kind+"Name", path.Base(source), "PolicyName", name)
		if err != nil {
			return reply{}, err
		}
		documents = append(documents, policy.Text("PolicyDocument"))
	}
	results := ""
	for i := 1; s.r.form.Has(fmt.Sprint("ActionNames.member.", i)); i++ {
		action, decision := s.r.form.Get(fmt.Sprint("ActionNames.member.", i)), "implicitDeny"
		if allowed, err := allows(documents, func(st statement) bool {
			return st.Action.match(action) && st.Resource.match(s.r.form.Get("ResourceArns.member.1"))
		}); err != nil {
			return reply{}, err
		} else if allowed {
			decision = "allowed"
		}
		results += "<member><EvalActionName>" + escaped(action) + "</EvalActionName><EvalDecision>" + decision + "</EvalDecision></member>"
	}
	return reply{status: http.StatusOK, body: []byte("<SimulatePrincipalPolicyResponse><SimulatePrincipalPolicyResult><IsTruncated>false</IsTruncated><EvaluationResults>" +
		results + "</EvaluationResults></SimulatePrincipalPolicyResult></SimulatePrincipalPolicyResponse>")}, nil
}

func invalidToken(format string, args ...any) error {
	return &Error{http.StatusBadRequest, "InvalidIdentityToken", fmt.Sprintf(format, args...)}
}

// checkWebIdentity does what STS does and moto does not: it finds the provider, fetches the keys, verifies the token and reads the trust policy.
func (c *Cloud) checkWebIdentity(ctx context.Context, r *call) error {
	var claims jwt.Claims
	token, err := jwt.ParseSigned(r.form.Get("WebIdentityToken"), []jose.SignatureAlgorithm{jose.RS256})
	if err != nil || token.UnsafeClaimsWithoutVerification(&claims) != nil {
		return invalidToken("The token is not a JWT signed with RS256.")
	}
	name := strings.TrimSuffix(strings.TrimPrefix(claims.Issuer, "https://"), "/")
	providerARN := "arn:aws:iam::" + Account + ":oidc-provider/" + name
	c.turn.Lock()
	provider, providerErr := c.Direct.Call(ctx, "iam:GetOpenIDConnectProvider", "OpenIDConnectProviderArn", providerARN)
	role, roleErr := c.Direct.Call(ctx, "iam:GetRole", "RoleName", path.Base(r.form.Get("RoleArn")))
	c.turn.Unlock()
	if providerErr != nil {
		return invalidToken("No OpenIDConnect provider found in your account for %s", claims.Issuer)
	}
	clientIDs := provider.Items("ClientIDList")
	audience := slices.IndexFunc(clientIDs, func(id Node) bool { return claims.Audience.Contains(strings.TrimSpace(id.Value)) })
	if audience < 0 {
		return invalidToken("Incorrect token audience")
	}
	if err := c.verify(ctx, token, claims); err != nil {
		return err
	}
	values := map[string]string{name + ":sub": claims.Subject, name + ":aud": strings.TrimSpace(clientIDs[audience].Value)}
	trusted := false
	if roleErr == nil {
		trusted, err = allows([]string{role.Text("AssumeRolePolicyDocument")}, func(s statement) bool {
			holds := s.Action.match(r.action()) && slices.Contains(s.Principal.Federated, providerARN)
			for key, accepted := range s.Condition.StringEquals {
				holds = holds && slices.Contains(accepted, values[key])
			}
			for key, accepted := range s.Condition.StringLike {
				holds = holds && accepted.match(values[key])
			}
			return holds
		})
	}
	if !trusted && err == nil {
		return &Error{http.StatusForbidden, "AccessDenied", "Not authorized to perform sts:AssumeRoleWithWebIdentity"}
	}
	return err
}

func (c *Cloud) verify(ctx context.Context, token *jwt.JSONWebToken, claims jwt.Claims) error {
	var discovery struct {
		Issuer string `json:"issuer"`
		KeySet string `json:"jwks_uri"`
	}
	var keys jose.JSONWebKeySet
	if err := c.fetch(ctx, strings.TrimSuffix(claims.Issuer, "/")+"/.well-known/openid-configuration", &discovery); err != nil {
		return err
	}
	if err := c.fetch(ctx, discovery.KeySet, &keys); err != nil {
		return err
	}
	if discovery.Issuer != claims.Issuer || token.Claims(keys, &claims) != nil {
		return invalidToken("Couldn't retrieve verification key from your identity provider")
	}
	if claims.Validate(jwt.Expected{Time: time.Now()}) != nil {
		return &Error{http.StatusBadRequest, "ExpiredTokenException", "Token expired"}
	}
	return nil
}

// fetch reads only from loopback, like all of the sandbox.
func (c *Cloud) fetch(ctx context.Context, address string, into any) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" || !net.ParseIP(parsed.Hostname()).IsLoopback() {
		return invalidToken("The sandbox reads issuers only over HTTPS on loopback, which %s is not.", address)
	}
	answer, err := Client{HTTP: c.HTTP}.exchange(ctx, http.MethodGet, address, http.Header{}, nil)
	if err != nil || answer.status >= http.StatusInternalServerError || answer.status == http.StatusTooManyRequests {
		return &Error{http.StatusBadRequest, "IDPCommunicationError", "Could not reach " + address}
	}
	if answer.status != http.StatusOK || json.Unmarshal(answer.body, into) != nil {
		return invalidToken("Couldn't retrieve %s from your identity provider", address)
	}
	return nil
}
