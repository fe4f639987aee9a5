package azurecloud

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

const storageAudience = "https://storage.azure.com"

// accessToken holds the claims of the tokens that the Cloud issues. Only the Cloud verifies them,
// so they are signed with a secret key, which is far cheaper than RSA.
type accessToken struct {
	Audience string `json:"aud"`
	Issuer   string `json:"iss"`
	Subject  string `json:"sub"`
	IssuedAt int64  `json:"iat"`
	Expiry   int64  `json:"exp"`
	ObjectID string `json:"oid"`
	TenantID string `json:"tid"`
	AppID    string `json:"appid"`
	Kind     string `json:"idtyp"`
}

func (c *Cloud) signToken(p *principal, audience string, lifetime time.Duration) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: c.tokenKey}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	now := time.Now()
	return jwt.Signed(signer).Claims(accessToken{
		Audience: audience, Issuer: c.AuthorityHost + "/" + tenantID + "/", Subject: p.ID,
		IssuedAt: now.Unix(), Expiry: now.Add(lifetime).Unix(),
		ObjectID: p.ID, TenantID: tenantID, AppID: p.AppID, Kind: "app",
	}).Serialize()
}

// bearerToken returns nil unless the request bears a token that this Cloud signed.
func (c *Cloud) bearerToken(r *http.Request) *accessToken {
	text, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !found {
		return nil
	}
	var claims accessToken
	token, err := jwt.ParseSigned(text, []jose.SignatureAlgorithm{jose.HS256})
	if err != nil || token.Claims(c.tokenKey, &claims) != nil {
		return nil
	}
	return &claims
}

func (c *Cloud) authenticate(r *call, audiences ...string) *refusal {
	var code, message string
	switch {
	case r.Header.Get("Authorization") == "":
		code, message = "AuthenticationFailed", "Authentication failed. The 'Authorization' header is missing."
	case r.token == nil:
		code, message = "InvalidAuthenticationToken", "The access token is invalid."
	case time.Now().Unix() > r.token.Expiry:
		code = "ExpiredAuthenticationToken"
		message = "The access token expiry UTC time is earlier than current UTC time."
	case !slices.Contains(audiences, r.token.Audience):
		code = "InvalidAuthenticationTokenAudience"
		message = fmt.Sprintf("The access token has been obtained for wrong audience or resource '%s'. It should match '%s'.",
			r.token.Audience, strings.Join(audiences, "' or '"))
	default:
		return nil
	}
	refused := refuse(http.StatusUnauthorized, code, "%s", message)
	challenge := fmt.Sprintf(`Bearer authorization_uri="%s/%s", error="invalid_token"`, c.AuthorityHost, tenantID)
	if slices.Contains(audiences, storageAudience) {
		refused.Code = "InvalidAuthenticationInfo"
		challenge = fmt.Sprintf("Bearer authorization_uri=%s/%s/oauth2/authorize resource_id=%s",
			c.AuthorityHost, tenantID, storageAudience)
	}
	refused.header = http.Header{"Www-Authenticate": {challenge}}
	return refused
}
