package operator

import (
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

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

// Token returns a token for subject and audience. Signing is slow, so tokens are reused.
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
