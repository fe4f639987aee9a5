package karmadasim

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/karmadatools"
)

// approveAgents approves the requests for an agent's certificate that come from someone who may have one.
func approveAgents(ctx context.Context, c client.Client) error {
	var requests certificatesv1.CertificateSigningRequestList
	err := c.List(ctx, &requests, client.MatchingFields{"spec.signerName": certificatesv1.KubeAPIServerClientSignerName})
	for _, csr := range requests.Items {
		if len(csr.Status.Conditions) == 0 {
			err = errors.Join(err, approveAgent(ctx, c, &csr))
		}
	}
	return err
}

func approveAgent(ctx context.Context, c client.Client, csr *certificatesv1.CertificateSigningRequest) error {
	block, _ := pem.Decode(csr.Spec.Request) // The API server has parsed it.
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return err
	}
	subject := request.Subject
	inGroup := slices.Equal(subject.Organization, []string{karmadatools.AgentGroup})
	if !inGroup || !strings.HasPrefix(subject.CommonName, karmadatools.AgentPrefix) {
		return nil
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:   csr.Spec.Username,
		Groups: csr.Spec.Groups,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "create", Group: certificatesv1.GroupName, Resource: "certificatesigningrequests", Subresource: "clusteragent",
		},
	}}
	if err := c.Create(ctx, review); err != nil || !review.Status.Allowed {
		return err
	}
	csr.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "AutoApproved",
	}}
	return c.SubResource("approval").Update(ctx, csr)
}
