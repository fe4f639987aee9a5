package azurecloud

import (
	"testing"
	"time"
)

func TestANewGroupIsNotKnownEverywhere(t *testing.T) {
	r := newRig(t, Config{})
	r.tune(func(k *Knobs) { k.GroupLag = time.Hour })
	const group = subscriptionPath + "/resourceGroups/new"
	r.create(group, eastUS)
	r.refuses(r.put(group+"/providers/"+typeIdentity+"/worker", eastUS), 404, "ResourceGroupNotFound")
	r.answers(r.arm("GET", group+"/resources", ""), 404, "ResourceGroupNotFound")
	r.create(identityID, eastUS) // Its group is older than the lag.
}

func TestTheBlobServiceDoesNotKnowANewAccount(t *testing.T) {
	r := newRig(t, Config{})
	r.tune(func(k *Knobs) { k.StorageLag = time.Hour })
	r.create(accountID, accountBody(`"allowBlobPublicAccess":true`))
	r.refuses(r.put(containerID, `{}`), 404, "ContainerOperationFailure")
	r.answers(r.send("", "PUT", r.BlobEndpoint+"/issuer/keys/jwks", ""), 404, "ResourceNotFound")
}

func TestADeletedContainerKeepsItsName(t *testing.T) {
	r := newRig(t, Config{})
	service := r.publicContainer()
	r.tune(func(k *Knobs) { k.StorageLag = time.Hour })
	r.answers(r.arm("DELETE", containerID, ""), 200, "")
	r.refuses(r.put(containerID, `{}`), 409, "ContainerOperationFailure")
	_, err := service.CreateContainer(t.Context(), "keys", nil)
	r.refuses(err, 409, "ContainerBeingDeleted")
	r.create(containerID+"2", `{}`)
}

func TestABlobVersionThatHasNotRolledOutIsRefused(t *testing.T) {
	r := newRig(t, Config{})
	r.publicContainer()
	blob := r.BlobEndpoint + "/issuer/keys/jwks"
	r.answers(r.send("", "GET", blob, "", "x-ms-version", "2026-12-06"), 400, "InvalidHeaderValue")
	r.answers(r.send("", "GET", blob, "", "x-ms-version", "2021-08-06"), 404, "BlobNotFound")
}
