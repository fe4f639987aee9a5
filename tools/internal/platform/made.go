package platform

import (
	"strings"

	"hcpkit/tools/internal/engine/ownership"
)

// Resource is a line of an inventory.
type Resource struct {
	ID   string            `json:"id"`
	Type string            `json:"type"`
	Tags map[string]string `json:"tags,omitempty"`
}

// Made is a resource that hcpkit made for a cluster.
type Made struct {
	// Cluster is "namespace/name", or less where the resource does not say.
	Cluster string `json:"cluster"`
	InfraID string `json:"infraID"`
	ID      string `json:"id"`
	// Management is empty if no management cluster could be reached when it was made.
	Management string `json:"managementCluster"`
	// Title is shorter than ID, for people.
	Title string `json:"-"`
}

// Bears reports whether the resource has the cluster's mark.
func (m Made) Bears(c *Cluster) bool {
	if m.Cluster == c.Title() && m.Management == c.Management && c.Management != "" {
		return true // Whatever INFRA_ID says now.
	}
	have := ownership.Marks{InfraID: m.InfraID, Management: m.Management}
	if strings.Contains(m.Cluster, "/") {
		have.Cluster = m.Cluster
	}
	want := ownership.Marks{InfraID: c.InfraID, Cluster: c.Title(), Management: c.Management}
	return ownership.Judge(have, want).Taken(false)
}
