package azurecloud

import (
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/msi/armmsi"
)

const maxCredentials = 20

func identityKinds() []*kind {
	const pattern = `[A-Za-z0-9][\w-]*`
	return []*kind{{
		typ: typeIdentity, place: regional, stateless: true,
		name:  names(pattern, 3, 128, "BadRequest"),
		spell: func(id string) string { return strings.Replace(id, "/resourceGroups/", "/resourcegroups/", 1) },
		check: typed(checkIdentity),
		removed: func(c *Cloud, r *resource) {
			c.removePrincipal(value(modelOf[armmsi.UserAssignedIdentityProperties](r).ClientID))
		},
	}, {
		typ: typeCredential, stateless: true,
		name:  names(pattern, 3, 120, "BadRequest"),
		check: typed(checkCredential),
	}}
}

func checkIdentity(w *write, p *armmsi.UserAssignedIdentityProperties) *refusal {
	if w.old != nil {
		*p = *modelOf[armmsi.UserAssignedIdentityProperties](w.old)
		return nil
	}
	clientID := w.cloud.nextGUID("identity", w.ID)
	p.ClientID = &clientID
	p.PrincipalID = new(principalID(clientID))
	p.TenantID = new(tenantID)
	w.effects = append(w.effects, func(stored *resource) {
		w.cloud.addPrincipal(&principal{AppID: clientID, DisplayName: stored.Name, Type: "ManagedIdentity", identity: stored})
	})
	return nil
}

func checkCredential(w *write, p *armmsi.FederatedIdentityCredentialProperties) *refusal {
	if findRegion(w.region()).noFederation {
		return refuse(http.StatusMethodNotAllowed, "MethodNotAllowed",
			"Federated identity credentials are not supported in the region '%s'.", w.region())
	}
	if len(p.Audiences) != 1 {
		return badRequest("BadRequest", "Federated identity credentials must have exactly one audience.")
	}
	for _, text := range []string{value(p.Issuer), value(p.Subject), value(p.Audiences[0])} {
		if text == "" || len(text) > 600 || strings.Contains(text, "*") {
			return badRequest("BadRequest",
				"The issuer, subject and audience are required, hold up to 600 characters and take no wildcards.")
		}
	}
	others := w.others()
	if len(others) >= maxCredentials {
		return badRequest("BadRequest", "A managed identity can have at most %d federated identity credentials.", maxCredentials)
	}
	for _, other := range others {
		taken := modelOf[armmsi.FederatedIdentityCredentialProperties](other)
		if *taken.Issuer == *p.Issuer && *taken.Subject == *p.Subject {
			return badRequest("BadRequest",
				"Issuer and subject combination already exists for this Managed Identity, in '%s'.", other.Name)
		}
	}
	return nil
}
