// Package claim lists what only one cluster can have. A fleet file's entries are
// compared by it, and so is a new cluster with those that exist.
package claim

import (
	"path"
	"strings"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/files"
)

// Claim is something that only one cluster can have.
type Claim struct {
	What, Value string
	// Setting is the one to change.
	Setting *settings.Setting
	// Shared claims clash only with exclusive ones.
	Shared bool
	// Workable marks what two clusters can share and still run, at a risk.
	Workable bool
	// Local marks a file, which means nothing on another machine.
	Local bool

	// within narrows where the value must be unique.
	within string
}

// Key is equal for two claims on the same thing. Azure's names, and file names on macOS and Windows, ignore case.
func (c Claim) Key() [3]string { return [3]string{c.What, c.within, strings.ToLower(c.Value)} }

// Clashes reports whether two clusters cannot have both.
func (c Claim) Clashes(other Claim) bool {
	return c.Value != "" && c.Key() == other.Key() && (!c.Shared || !other.Shared)
}

// Group is what a claim on a resource group is called.
const Group = "the resource group"

// Of lists the claims of the cluster that the settings describe.
func Of(v *settings.Values) []Claim {
	of := func(what string, s *settings.Setting) Claim { return Claim{What: what, Value: v.Text(s), Setting: s} }
	workable := func(c Claim) Claim {
		c.Workable = true
		return c
	}
	keys := v.KeyFiles()
	controlPlane := v.Text(settings.ClusterNamespace) + "-" + v.Text(settings.ClusterName)
	issuer := strings.TrimRight(settings.IssuerURL.Of(v), "/")
	claims := []Claim{
		workable(of("the prefix", settings.Prefix.Setting)),
		workable(of("the name", settings.ClusterName.Setting)),
		of("the infra ID", settings.InfraID.Setting),
		{What: "the control plane namespace", Value: controlPlane, Setting: settings.ClusterName.Setting},
		{What: "the signing key", Value: files.Display(keys.PrivatePath), Setting: settings.SigningKeyPath.Setting, Local: true},
		{What: "the public key", Value: files.Display(keys.PublicPath), Setting: settings.PublicKeyPath.Setting, Local: true},
		{What: "the issuer", Value: issuer, Setting: settings.IssuerURL.Setting, Workable: true},
		workable(of("the Karmada member name", settings.KarmadaMemberName.Setting)),
	}
	if settings.Platform.Of(v) != settings.Azure {
		return claims
	}
	container := workable(of("the issuer container", settings.Container.Setting))
	if url := settings.IssuerURL.Of(v); strings.Contains(url, ".blob.") {
		container.Value, container.Setting = path.Base(url), settings.IssuerURL.Setting
	}
	container.within = settings.StorageAccount.Of(v)
	persistent := of(Group, settings.PersistentGroup.Setting)
	persistent.Shared = true
	return append(claims, container, persistent, of(Group, settings.ManagedGroup.Setting),
		workable(of(Group, settings.VNetGroup.Setting)), workable(of(Group, settings.NSGGroup.Setting)))
}
