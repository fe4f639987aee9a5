package safety

import (
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/kube"
	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/harness"
)

func failedLists(s *site) {
	other := newSite(s.T, s.box, "beside").with("PERSISTENT_RG_NAME=" + s.prefix + "-common")
	other.must("azure:identities")
	lists := []string{s.prefix + "-common/resources$", "/dns/providers/Microsoft.Authorization/roleAssignments$", "/dnszones$"}
	for _, list := range lists {
		s.must("azure:all")
		s.box.SetFaults(s.T, harness.Fault{
			Fault:  azurecloud.Fault{Status: http.StatusNotFound, Code: "NotFound"},
			Method: http.MethodGet,
			Path:   "(?i)" + list,
			Times:  1,
		})
		s.says(s.user.MustFail(s.T, "teardown", yes).Stderr, "failed to list")
		s.box.SetFaults(s.T)
		require.True(s, s.has("/beside-hc-ingress"), list)
	}
	other.must("teardown", yes)
	s.tearsDown()
}

func keptNetwork(s *site) {
	managed := s.prefix + "-managed-rg"
	s = s.with(s.network(managed)...)
	theirs := s.things().IDs()
	s.must("setup", "ADOPT=1")
	s.must("teardown", yes)
	require.Equal(s, theirs, s.things().IDs())

	// An earlier release has marked the group.
	s.must("setup")
	s.put(s.group(managed), `{"location": "eastus", "tags": {"hcpkit-infra-id": "`+s.cluster().Spec.InfraID+`"}}`)
	s.says(s.user.MustFail(s.T, "teardown", yes).Stderr, "keep   resource group "+managed, "which stays")
	require.Equal(s, theirs, s.things().IDs())
}

func sharedNetwork(s *site) {
	s.must("setup")
	guest := newSite(s.T, s.box, "guest").with(s.sharedNetwork()...)
	guest.must("setup")
	s.says(s.user.MustFail(s.T, "teardown", yes).Stderr, "it is still used by cluster clusters/guest-hc", "still there")
	require.Nil(s, s.cluster())
	guest.must("drift")
	guest.tearsDown()
	s.tearsDown()
}

func trustedIssuer(s *site) {
	s.must("setup")
	application := s.group("shop") + identities + "checkout"
	s.put(s.group("shop"), eastUS)
	s.put(application, eastUS)
	s.put(application+"/federatedIdentityCredentials/pods", `{"properties": {"issuer": "`+s.cluster().Spec.IssuerURL+`",
		"subject": "system:serviceaccount:shop:checkout", "audiences": ["api://AzureADTokenExchange"]}}`)
	container := "/containers/" + s.cluster().Spec.InfraID
	s.says(s.user.MustFail(s.T, "teardown", yes).Stderr, "it is still used by identity shop/checkout")
	require.True(s, s.has(container))
	s.says(s.must("azure:orphans"), container)

	s.box.Meddle(s.T, http.MethodDelete, application+"/federatedIdentityCredentials/pods", "")
	s.tearsDown()
}

func appsRecord(s *site) {
	s.put(s.group("dns")+network+"dnszones/example.com/A/*.apps."+s.name(),
		`{"properties": {"TTL": 60, "ARecords": [{"ipv4Address": "192.0.2.7"}]}}`)
	s.says(s.refuses("setup"), "*.apps."+s.name()+".example.com exists and is not this cluster's")
}

func changedSettings(s *site) {
	moved := []string{
		"PERSISTENT_RG_NAME=" + s.prefix + "-other",
		"OIDC_STORAGE_ACCOUNT_NAME=elsewhere",
		"PARENT_DNS_ZONE=example.org",
		"INFRA_ID=other",
	}
	s.must("setup")
	s.must("cluster:destroy", yes)
	s.says(s.tearsDown(moved...), "PERSISTENT_RG_NAME is \""+s.prefix+"-other\" now")

	// Each of two places takes a run.
	s.must("azure:identities")
	s.must("azure:identities", moved[0])
	s.says(s.user.MustFail(s.T, "teardown", yes).Stderr, s.prefix+"-common"+identities)
	s.tearsDown(moved[0])
}

func withoutRecord(s *site) {
	s.must("setup")
	record := &corev1.ConfigMap{ObjectMeta: kube.Meta("clusters", s.name()+"-hcpkit-record")}
	require.NoError(s, s.box.Kube.Delete(s.Context(), record))
	s.must("drift")
	infraID := s.cluster().Spec.InfraID
	text := s.user.MustFail(s.T, "teardown", yes, "PERSISTENT_RG_NAME="+s.prefix+"-other").Stderr
	_, list, _ := strings.Cut(text, "still there")
	s.says(list, s.name()+"-ingress", "/containers/"+infraID)
	s.tearsDown()
}

// Without either of these the cluster cannot delete its machines.
func deletedByHand(s *site) {
	for _, part := range []string{"/containers/" + s.name(), identities + s.name() + "-nodepool-mgmt"} {
		s.must("setup", "NODE_POOL_REPLICAS=2")
		ids := s.things().IDs()
		s.box.Meddle(s.T, http.MethodDelete, ids[slices.IndexFunc(ids, func(id string) bool { return strings.Contains(id, part) })], "")
		s.says(s.tearsDown(), "so hcpkit deletes the machines in the cluster's place")
	}
}
