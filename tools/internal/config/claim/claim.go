// Package claim lists what only one cluster can have. A fleet file's entries are
// compared by it, and so is a new cluster with those that exist.
package claim

import (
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
	// InFleetOnly marks what only a fleet file's entries are compared by. Between other clusters, its own feature finds a clash.
	InFleetOnly bool
	// InAccount marks a name that has to be unique only in its subscription or account.
	InAccount bool

	// within narrows where the value must be unique.
	within string
}

// Key is equal for two claims on the same thing. Azure's names, and file names on macOS and Windows, ignore case.
func (c Claim) Key() [3]string { return [3]string{c.What, c.within, strings.ToLower(c.Value)} }

// Clashes reports whether two clusters cannot have both.
func (c Claim) Clashes(other Claim) bool {
	return c.Value != "" && c.Key() == other.Key() && (!c.Shared || !other.Shared)
}

// inCloud adds, by the value of PLATFORM, the claims on what only that cloud has.
var inCloud = map[string]func(*settings.Values) []Claim{settings.Azure: onAzure}

// Of lists the claims of the cluster that the settings describe.
func Of(v *settings.Values) []Claim {
	keys := v.KeyFiles()
	controlPlane := v.Text(settings.ClusterNamespace) + "-" + v.Text(settings.ClusterName)
	issuer := strings.TrimRight(settings.IssuerURL.Of(v), "/")
	member := settings.KarmadaMemberName.Setting
	claims := []Claim{
		on(v, "the prefix", settings.Prefix.Setting).workable(),
		on(v, "the name", settings.ClusterName.Setting).workable(),
		on(v, "the infra ID", settings.InfraID.Setting),
		{What: "the control plane namespace", Value: controlPlane, Setting: settings.ClusterName.Setting},
		{What: "the signing key", Value: files.Display(keys.PrivatePath), Setting: settings.SigningKeyPath.Setting, Local: true},
		{What: "the public key", Value: files.Display(keys.PublicPath), Setting: settings.PublicKeyPath.Setting, Local: true},
		{What: "the issuer", Value: issuer, Setting: settings.IssuerURL.Setting, Workable: true},
		{What: "the Karmada member name", Value: v.Text(member), Setting: member, Workable: true, InFleetOnly: true},
	}
	if more := inCloud[settings.Platform.Of(v)]; more != nil {
		claims = append(claims, more(v)...)
	}
	return claims
}

// on is a claim on a setting's value.
func on(v *settings.Values, what string, s *settings.Setting) Claim {
	return Claim{What: what, Value: v.Text(s), Setting: s}
}

func (c Claim) workable() Claim {
	c.Workable = true
	return c
}
