package azurecloud

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestFederatedExchange(t *testing.T) {
	r := newRig(t, Config{})
	blobs := r.publicContainer()
	issuer := r.BlobEndpoint + "/issuer/keys"
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	otherKey := must(rsa.GenerateKey(rand.Reader, 2048))
	publish := func(name string, content []byte) { must(blobs.UploadBuffer(t.Context(), "keys", name, content, nil)) }
	r.create(identityID, eastUS)
	clientID := r.property(identityID, "clientId")
	sign := func(key *rsa.PrivateKey, change func(*jwt.Claims)) string {
		claims := jwt.Claims{
			Issuer:   issuer,
			Subject:  "worker",
			Audience: jwt.Audience{"openshift"},
			Expiry:   jwt.NewNumericDate(time.Now().Add(time.Hour)),
		}
		change(&claims)
		signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: jose.JSONWebKey{Key: key, KeyID: "one"}}, nil))
		return must(jwt.Signed(signer).Claims(claims).Serialize())
	}
	refused := func(number int, assertion string) {
		t.Helper()
		form := url.Values{
			"grant_type":       {"client_credentials"},
			"client_id":        {clientID},
			"client_assertion": {assertion},
			"scope":            {r.ARMEndpoint + "//.default"},
		}
		answer := r.send("", "POST", r.AuthorityHost+"/"+tenantID+"/oauth2/v2.0/token", form.Encode()).body
		require.Contains(t, answer, fmt.Sprintf(`"error_codes":[%d]`, number))
	}
	good := sign(key, func(*jwt.Claims) {})

	refused(70025, good)
	r.create(identityID+"/federatedIdentityCredentials/one", credentialBody(issuer, "worker"))
	refused(90061, good)
	publish(discoveryPath[1:], fmt.Appendf(nil, `{"issuer":%q,"jwks_uri":%q}`, issuer, issuer+"/jwks"))
	publish("jwks", toJSON(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), KeyID: "one"}}}))
	refused(700211, sign(key, func(c *jwt.Claims) { c.Issuer += "/" }))
	refused(700213, sign(key, func(c *jwt.Claims) { c.Subject = "other" }))
	refused(700212, sign(key, func(c *jwt.Claims) { c.Audience = jwt.Audience{"other"} }))
	refused(700024, sign(key, func(c *jwt.Claims) { c.Expiry = jwt.NewNumericDate(time.Now().Add(-time.Hour)) }))
	refused(700027, sign(otherKey, func(*jwt.Claims) {}))
	refused(50027, "not a token")

	r.create(assignmentID(groupID), assignmentBody(r.property(identityID, "principalId"), readerRoleID))
	worker := r
	goodAssertion := func(context.Context) (string, error) { return good, nil }
	worker.credential = must(azidentity.NewClientAssertionCredential(tenantID, clientID, goodAssertion,
		&azidentity.ClientAssertionCredentialOptions{ClientOptions: r.ClientOptions(), DisableInstanceDiscovery: true}))
	r.answers(worker.arm("GET", groupID, ""), 200, "Main")
	r.answers(worker.arm("GET", zoneID, ""), 403, clientID)

	publish("jwks", []byte(`{"keys":[]}`))
	refused(700027, good)
	r.tune(func(k *Knobs) { k.ReplicationLag = time.Hour })
	refused(70021, good)
}

func TestSecretsAndAudiences(t *testing.T) {
	r := newRig(t, Config{})
	_, err := r.as(Principal{ClientID: r.User.ClientID, ClientSecret: "wrong"}).token(r.ARMEndpoint)
	require.ErrorContains(t, err, "AADSTS7000215")
	_, err = r.as(Principal{ClientID: uuid.NewString(), ClientSecret: "any"}).token(r.ARMEndpoint)
	require.ErrorContains(t, err, "AADSTS700016")
	_, err = r.token("api://unknown")
	require.ErrorContains(t, err, "AADSTS500011")
	r.answers(r.send("", "GET", r.AuthorityHost+"/"+uuid.NewString()+"/v2.0"+discoveryPath, ""), 400, "AADSTS90002")

	group := r.ARMEndpoint + groupID + "?api-version=1"
	r.answers(r.send("", "GET", group, ""), 401, "AuthenticationFailed")
	r.answers(r.send(storageAudience, "GET", group, ""), 401, "InvalidAuthenticationTokenAudience")
	r.answers(r.send(r.ARMEndpoint, "GET", r.GraphEndpoint+"/v1.0/applications", ""), 401, "InvalidAuthenticationToken")
	r.tune(func(k *Knobs) { k.TokenLifetime = time.Second })
	bearer := "Bearer " + must(r.as(r.User).token(r.ARMEndpoint))
	accepted := func() bool { return r.send("", "GET", group, "", "Authorization", bearer).status == 200 }
	for deadline := time.Now().Add(waitLimit); time.Now().Before(deadline) && accepted(); {
		time.Sleep(10 * tick)
	}
	r.answers(r.send("", "GET", group, "", "Authorization", bearer), 401, "ExpiredAuthenticationToken")
}

func TestGraphApplicationLifecycle(t *testing.T) {
	r := newRig(t, Config{})
	outsider := r.as(r.AddPrincipal(Role{Name: "everything", Actions: []string{"*"}}))
	before := r.Inventory()
	graph := func(method, path, body string, headers ...string) exchange {
		return r.send(r.GraphEndpoint, method, r.GraphEndpoint+"/v1.0/"+path, body, headers...)
	}
	const byName, body = "applications(uniqueName='dns')", `{"displayName":"it's DNS","tags":["ours"],"notes":"n"}`
	r.answers(outsider.send(r.GraphEndpoint, "GET", r.GraphEndpoint+"/v1.0/applications", ""), 403, "Authorization_RequestDenied")
	r.answers(graph("PATCH", byName, body), 404, "Request_ResourceNotFound")
	app := decoded[application](t, graph("PATCH", byName, body, "Prefer", "create-if-missing"))
	r.answers(graph("PATCH", byName, body, "Prefer", "create-if-missing"), 204, "")
	filtered := graph("GET", "applications?$filter="+url.QueryEscape("displayName eq 'it''s DNS'"), "")
	require.Equal(t, []application{app}, decoded[page[application]](t, filtered).Value)

	addPassword := func(body string) password {
		return decoded[password](t, graph("POST", "applications/"+app.ID+"/addPassword", body))
	}
	secret := addPassword(`{"passwordCredential":{"displayName":"one"}}`)
	expired := addPassword(`{"passwordCredential":{"endDateTime":"2020-01-01T00:00:00Z"}}`)
	require.NotContains(t, graph("GET", byName, "").body, secret.Text)
	signIn := func(p password) error {
		_, err := r.as(Principal{ClientID: app.AppID, ClientSecret: p.Text}).token(r.ARMEndpoint)
		return err
	}
	require.ErrorContains(t, signIn(secret), "AADSTS7000229")
	created := decoded[principal](t, graph("POST", "servicePrincipals", `{"appId":"`+app.AppID+`"}`))
	r.answers(graph("POST", "servicePrincipals", `{"appId":"`+app.AppID+`"}`), 409, "SameKeyValue")
	r.answers(graph("GET", "servicePrincipals?$filter="+url.QueryEscape("appId eq '"+app.AppID+"'"), ""), 200, created.ID)
	require.NoError(t, signIn(secret))
	require.ErrorContains(t, signIn(expired), "AADSTS7000222")
	r.answers(graph("POST", "applications/"+app.ID+"/removePassword", `{"keyId":"`+secret.KeyID+`"}`), 204, "")
	require.ErrorContains(t, signIn(secret), "AADSTS7000215")
	r.answers(graph("DELETE", "applications/"+app.ID, ""), 204, "")
	require.Equal(t, before, r.Inventory())
}
