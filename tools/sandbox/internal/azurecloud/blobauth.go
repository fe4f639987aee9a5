package azurecloud

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
)

// authorizeBlob accepts an account key, an Entra token with the right role, or no credential
// where the account and the container allow that.
func (c *Cloud) authorizeBlob(r *blobCall) *refusal {
	scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch scheme {
	case "SharedKey":
		if !allowsSharedKeys(modelOf[armstorage.AccountProperties](r.account)) {
			return refuse(http.StatusForbidden, "KeyBasedAuthenticationNotPermitted",
				"Key based authentication is not permitted on this storage account.")
		}
		return r.checkSignature(credential)
	case "":
		return r.checkAnonymous()
	}
	if refused := c.authenticate(r.call, storageAudience); refused != nil {
		return refused
	}
	needed := target{typ: typeContainer}
	if r.blobName != "" || r.lists() {
		needed.typ = TypeBlob
	}
	if !c.allowed(r.token.ObjectID, needed.action(r.Method), r.containerID) {
		return refuse(http.StatusForbidden, "AuthorizationPermissionMismatch",
			"This request is not authorized to perform this operation using this permission.")
	}
	return nil
}

func (r *blobCall) checkAnonymous() *refusal {
	if !r.reads() {
		return refuse(http.StatusUnauthorized, "NoAuthenticationInformation", "Server failed to authenticate the request.")
	}
	if !allowsPublicBlobs(r.account) {
		return publicAccessNotPermitted()
	}
	if r.container != nil {
		level := value(modelOf[armstorage.ContainerProperties](r.container).PublicAccess)
		if level == armstorage.PublicAccessContainer || level == armstorage.PublicAccessBlob && r.blobName != "" {
			return nil
		}
	}
	return unknownToBlobService()
}

func (r *blobCall) checkSignature(credential string) *refusal {
	failed := func(detail string) *refusal {
		return refuse(http.StatusForbidden, "AuthenticationFailed", "Server failed to authenticate the request: %s.", detail)
	}
	date := r.Header.Get("X-Ms-Date")
	if date == "" {
		date = r.Header.Get("Date")
	}
	if sent, err := http.ParseTime(date); err != nil || time.Since(sent).Abs() > 15*time.Minute {
		return failed("its date is missing or more than 15 minutes off")
	}
	for _, encoded := range r.account.accountKeys {
		key, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return failed(err.Error())
		}
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(r.stringToSign()))
		if hmac.Equal([]byte(credential), []byte(r.account.Name+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))) {
			return nil
		}
	}
	return failed("its signature is not the same as any computed signature")
}

// headerOrder gives the service's collation, which skips hyphens and puts underscores before digits.
var headerOrder = strings.NewReplacer("-", "", "_", "!")

// stringToSign follows "Authorize with Shared Key" in the storage REST reference.
func (r *blobCall) stringToSign() string {
	length := ""
	if len(r.body) > 0 {
		length = strconv.Itoa(len(r.body))
	}
	lines := []string{r.Method, r.Header.Get("Content-Encoding"), r.Header.Get("Content-Language"), length}
	const signedHeaders = "Content-MD5 Content-Type Date If-Modified-Since If-Match If-None-Match If-Unmodified-Since Range"
	for name := range strings.FieldsSeq(signedHeaders) {
		lines = append(lines, r.Header.Get(name))
	}
	headers := mapped(slices.Collect(maps.Keys(r.Header)), strings.ToLower)
	slices.SortFunc(headers, func(a, b string) int { return strings.Compare(headerOrder.Replace(a), headerOrder.Replace(b)) })
	for _, name := range headers {
		if strings.HasPrefix(name, "x-ms-") {
			lines = append(lines, name+":"+strings.Join(r.Header.Values(name), ","))
		}
	}
	lines = append(lines, "/"+r.account.Name+r.URL.EscapedPath())
	for _, name := range slices.Sorted(maps.Keys(r.query)) {
		lines = append(lines, strings.ToLower(name)+":"+strings.Join(slices.Sorted(slices.Values(r.query[name])), ","))
	}
	return strings.Join(lines, "\n")
}
