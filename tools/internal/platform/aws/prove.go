package aws

import (
	"context"
	"crypto/rsa"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sts"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform/signing"
)

// trustedWithin is how long STS may take to learn of a new role or provider.
const trustedWithin = 45 * time.Second

func broken(link, format string, args ...any) error {
	return fault.New(link+": "+format, args...).Fix("Run `%s`, which repairs what hcpkit made; `%s` shows it first.", tasks.Setup, tasks.Drift)
}

// Prove reads the chain link by link first, since STS says only that it refuses.
func (c *cloud) Prove(ctx context.Context, key *rsa.PrivateKey) error {
	if err := c.proveIssuer(ctx, key); err != nil {
		return err
	}
	if !c.provider.exists() {
		return broken("issuer", "IAM has no OIDC provider for %s", c.issuerURL())
	}
	for _, fix := range c.provider.seen[0].repairs {
		if fix.Want == signing.Audience {
			return broken("audience", "tokens carry %q, but the provider accepts %q", fix.Want, fix.Have)
		}
	}
	faults := make([]error, len(components))
	var wg sync.WaitGroup
	for i, p := range components {
		wg.Go(func() { faults[i] = c.proveRole(ctx, key, p, c.roles[i]) })
	}
	wg.Wait()
	return errors.Join(faults...)
}

func (c *cloud) proveIssuer(ctx context.Context, key *rsa.PrivateKey) error {
	published, err := c.Issuer().Read(ctx)
	switch url := c.issuerURL(); {
	case err != nil:
		return err
	case published.Discovery == nil:
		return broken("issuer", "%s serves no discovery document to anonymous readers", url)
	case published.Discovery.Issuer != url:
		return broken("issuer", "tokens name %s, but its discovery document says %s", url, published.Discovery.Issuer)
	case !published.Has(&key.PublicKey):
		return broken("key set", "the signing key is %s, but the issuer publishes %q", signing.ID(&key.PublicKey), strings.Join(published.KeyIDs(), ", "))
	}
	return nil
}

func (c *cloud) proveRole(ctx context.Context, key *rsa.PrivateKey, p component, role *resource) error {
	if !role.exists() {
		return broken("role", "%s does not exist", role.title)
	}
	// A role that someone else made may say the same in other words, so only STS judges it.
	if f := role.seen[0]; len(f.repairs) > 0 && c.owns(f) {
		link := "role"
		if f.repairs[0].Field == trustField {
			link = "subject"
		}
		return broken(link, "%s: %v", role.title, f.repairs[0].Diff)
	}
	for _, subject := range p.subjects() {
		token, err := signing.Token(key, c.issuerURL(), subject)
		if err != nil {
			return err
		}
		fault.Hide(token)
		if err := patiently(ctx, trustedWithin, func(err error) bool {
			return denied(err) || is(err, "InvalidIdentityToken", "IDPCommunicationError")
		}, func(ctx context.Context) error {
			return only(c.sts.AssumeRoleWithWebIdentity(ctx, &sts.AssumeRoleWithWebIdentityInput{
				RoleArn: new(role.id()), RoleSessionName: new("hcpkit-verify"), WebIdentityToken: &token, DurationSeconds: new(int32(900)),
			}))
		}); err != nil {
			return fault.New("subject: STS does not let %s assume %s: %w", subject, role.id(), err).
				Fix("Look for a statement that denies it, in the role's trust policy or the organization's policies, and check that AWS can reach the issuer.")
		}
	}
	return nil
}
