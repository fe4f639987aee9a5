package operator

import (
	"context"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/sandbox/internal/stage"
)

// Platform makes the Cloud of one hosted cluster.
type Platform func(*stage.Stage) Cloud

// Cloud is what a hosted cluster's components do in their cloud, signed in as the cluster's own
// identities. Every method may be called again after it has failed or succeeded. The two machine
// methods run concurrently.
type Cloud interface {
	// Judge only reads. An error means that the cloud gave no answer, and the last Verdict stands.
	Judge(ctx context.Context, cluster Cluster) (Verdict, error)
	// NodeSecurityGroup makes the group that the control plane gives all nodes, on a cloud where it does, and returns its ID.
	NodeSecurityGroup(ctx context.Context, cluster Cluster) (string, error)
	CreateMachine(ctx context.Context, cluster Cluster, pool *hyperv1.NodePool, name string) error
	DeleteMachine(ctx context.Context, cluster Cluster, name string) error
	// Publish makes what a cluster with nodes makes: its ingress, DNS records and a volume.
	Publish(ctx context.Context, cluster Cluster) error
	// CleanUp removes what Publish made.
	CleanUp(ctx context.Context, cluster Cluster) error
}

// Verdict holds a message for each thing that is wrong. The zero value is a healthy cloud.
type Verdict struct {
	// Broken keeps the cluster from being Available: trust, roles or its network.
	Broken string
	// NoLoadBalancer keeps a new cluster from becoming Available, and any cluster's nodes offline.
	NoLoadBalancer string
	// NoEgress keeps nodes from reaching the control plane.
	NoEgress string
	// Unresolved is a published host name without a DNS record. It keeps new nodes from ignition.
	Unresolved string
	// Pending keeps a rollout from completing.
	Pending string
}

// Cluster is a hosted cluster as its Cloud sees it.
type Cluster struct {
	*hyperv1.HostedCluster
	*Signer
}

// IngressDomain is the domain of the cluster's routes.
func (c Cluster) IngressDomain() string {
	prefix := c.Name + "."
	if given := c.Spec.DNS.BaseDomainPrefix; given != nil {
		if prefix = *given; prefix != "" {
			prefix += "."
		}
	}
	return "apps." + prefix + c.Spec.DNS.BaseDomain
}

// Hostnames lists the names that the cluster's services ask external DNS for.
func (c Cluster) Hostnames() (names []string) {
	for _, service := range c.Spec.Services {
		if service.Route != nil && service.Route.Hostname != "" {
			names = append(names, service.Route.Hostname)
		}
	}
	return names
}

// Signer issues service account tokens as the cluster's API server does.
type Signer struct {
	issuer string
	key    *rsa.PrivateKey

	mu     sync.Mutex
	tokens map[[2]string]signed
}

type signed struct {
	token string
	at    time.Time
}

// Token returns a token for subject and audience. Signing is dear, so tokens are reused.
func (s *Signer) Token(subject, audience string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cached := s.tokens[[2]string{subject, audience}]; time.Since(cached.at) < 30*time.Minute {
		return cached.token, nil
	}
	der, err := x509.MarshalPKIXPublicKey(&s.key.PublicKey)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(der)
	key := jose.JSONWebKey{Key: s.key, KeyID: base64.RawURLEncoding.EncodeToString(sum[:])}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil)
	if err != nil {
		return "", err
	}
	now := time.Now()
	token, err := jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: s.issuer, Subject: subject, Audience: jwt.Audience{audience},
		IssuedAt: jwt.NewNumericDate(now), NotBefore: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(now.Add(time.Hour)),
	}).Serialize()
	if err == nil {
		s.tokens[[2]string{subject, audience}] = signed{token, now}
	}
	return token, err
}
