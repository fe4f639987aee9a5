package karmada

import (
	"strings"
	"time"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
)

// AgentCertificateLife is what hcpkit asks for, and what `karmadactl register` does by default.
const AgentCertificateLife = 365 * 24 * time.Hour

// CertificateAnnotation holds the Validity of a Pull member's certificate on its Cluster, since the member may be out of reach.
const CertificateAnnotation = "hcpkit/agent-certificate"

// Validity is the time in which a certificate is accepted.
type Validity struct{ From, Until time.Time }

func (v Validity) String() string {
	return v.From.UTC().Format(time.RFC3339) + "/" + v.Until.UTC().Format(time.RFC3339)
}

// Due reports whether the certificate should be renewed, which is so from its last third on.
func (v Validity) Due(now time.Time) bool { return v.Until.Sub(now) < v.Until.Sub(v.From)/3 }

// AgentCertificate is the recorded validity. Without a record it is that of a certificate issued with the Cluster.
func (c *Cluster) AgentCertificate() (v Validity, recorded bool) {
	fromText, untilText, _ := strings.Cut(c.Annotations[CertificateAnnotation], "/")
	from, fromErr := time.Parse(time.RFC3339, fromText)
	until, untilErr := time.Parse(time.RFC3339, untilText)
	if fromErr != nil || untilErr != nil {
		return Validity{c.CreationTimestamp.Time, c.CreationTimestamp.Add(AgentCertificateLife)}, false
	}
	return Validity{from, until}, true
}

// certificateWarning is nil unless the member has an agent whose certificate is due.
func (c *Cluster) certificateWarning(now time.Time) error {
	validity, recorded := c.AgentCertificate()
	ended := now.After(validity.Until)
	renewedUnseen := !recorded && ended && c.Ready()
	if c.Spec.SyncMode != Pull || !validity.Due(now) || renewedUnseen {
		return nil
	}
	verb := "ends"
	if ended {
		verb = "ended"
	}
	if !recorded {
		verb = "probably " + verb
	}
	warning := fault.Warn("the certificate of %s's agent %s on %s", c.Name, verb, validity.Until.UTC().Format(time.DateOnly))
	if !kube.Owned(c) {
		return warning.Fix("hcpkit did not join it. Unless its agent rotates the certificate, unregister it and register it again.")
	}
	return warning.Fix("Renew it with `%s`, and that cluster's CLUSTER_NAME or MEMBER_KUBECONFIG.", tasks.KarmadaJoin)
}
