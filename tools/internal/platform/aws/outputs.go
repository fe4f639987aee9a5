package aws

import (
	"context"
	"encoding/json"
	"slices"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
)

func (c *cloud) jsonFile(name string, needs []*resource, content func() any) *graph.Step {
	path := c.Settings.ClusterFile(name)
	text := func() ([]byte, error) { return json.MarshalIndent(content(), "", "  ") }
	step := graph.DerivedFile("aws/"+name, path, append(names(needs...), publicZoneStep), func(context.Context) ([]byte, error) {
		if slices.ContainsFunc(needs, func(r *resource) bool { return !r.exists() }) {
			return nil, nil
		}
		data, err := text()
		return append(data, '\n'), err
	})
	step.Explain = func() []string {
		data, _ := text() // Only plain structs come here.
		return shell.SaveInFolder(string(data), path)
	}
	step.ExplainRemove = func() []string { return []string{shell.Cmd("rm", "-f", path)} }
	return step
}

// infraFile is what `hypershift create cluster aws --infra-json` reads.
type infraFile struct {
	Region        string      `json:"region"`
	InfraID       string      `json:"infraID"`
	MachineCIDR   string      `json:"machineCIDR"`
	VPCID         string      `json:"vpcID"`
	Zones         []infraZone `json:"zones"`
	Name          string      `json:"Name"`
	BaseDomain    string      `json:"baseDomain"`
	PublicZoneID  string      `json:"publicZoneID"`
	PrivateZoneID string      `json:"privateZoneID"`
	LocalZoneID   string      `json:"localZoneID"`
}

type infraZone struct {
	Name     string `json:"name"`
	SubnetID string `json:"subnetID"`
}

func (c *cloud) infra() infraFile {
	file := infraFile{
		Region: c.region, InfraID: c.id, MachineCIDR: c.cidr.String(), VPCID: c.vpc.id(), Name: c.Name, BaseDomain: c.baseDomain,
		PublicZoneID: c.publicZoneID(), PrivateZoneID: c.privateZone.id(), LocalZoneID: c.localZone.id(),
	}
	for _, z := range c.pooledZones() {
		file.Zones = append(file.Zones, infraZone{z.name, z.private.id()})
	}
	return file
}

// iamFile is what --iam-json reads.
type iamFile struct {
	Region      string              `json:"region"`
	ProfileName string              `json:"profileName"`
	InfraID     string              `json:"infraID"`
	IssuerURL   string              `json:"issuerURL"`
	Roles       hyperv1.AWSRolesRef `json:"roles"`
}

func (c *cloud) iamOutput() iamFile {
	file := iamFile{Region: c.region, ProfileName: c.profileName(), InfraID: c.id, IssuerURL: c.issuerURL()}
	for _, p := range components {
		*p.field(&file.Roles) = c.roleARN(p.suffix)
	}
	return file
}
