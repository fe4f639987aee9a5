package settings

import (
	"path/filepath"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
)

// Switches are the settings that say how far a run may go.
type Switches struct{ Force, Adopt, Wait bool }

// Switches resolves FORCE, ADOPT and WAIT.
func (v *Values) Switches() Switches {
	return Switches{Force: Force.Of(v), Adopt: Adopt.Of(v), Wait: Wait.Of(v)}
}

// Override turns the refusals in err whose switch is on into warnings.
func (s Switches) Override(err error) error {
	return fault.Override(err, func(which fault.Switch) bool {
		return which == fault.Force && s.Force || which == fault.Adopt && s.Adopt
	})
}

// Names are what every part of hcpkit calls a cluster by.
type Names struct {
	Name, Namespace, Prefix, InfraID string
	// BaseDomain is PARENT_DNS_ZONE.
	BaseDomain string
}

// Names resolves the cluster's names. One whose setting is missing or faulty is empty.
func (v *Values) Names() Names {
	return Names{
		Name:       ClusterName.Of(v),
		Namespace:  ClusterNamespace.Of(v),
		Prefix:     Prefix.Of(v),
		InfraID:    InfraID.Of(v),
		BaseDomain: ParentDNSZone.Of(v),
	}
}

// Complete reports whether the names are enough to name the cluster's resources.
// If not, the cluster gets no steps, and the settings' checks say why.
func (n Names) Complete() bool {
	return n.Name != "" && n.Namespace != "" && n.Prefix != "" && n.InfraID != ""
}

// Title is "namespace/name", which tags and records use to name the cluster.
func (n Names) Title() string { return n.Namespace + "/" + n.Name }

// KeyFiles are where a cluster's signing key pair is.
type KeyFiles struct {
	PrivatePath, PublicPath string
	// FromPreview says that the key is the one that Red Hat's preview left in the working folder.
	FromPreview bool
	// Chosen says that the private file is the user's, and not one among the cluster's own files.
	Chosen bool
}

// KeyFiles locates the key pair. It reads neither file.
func (v *Values) KeyFiles() KeyFiles {
	keys := KeyFiles{PrivatePath: SigningKeyPath.Of(v), Chosen: v.IsSet(SigningKeyPath)}
	previewKey := filepath.Join(v.Dir, "serviceaccount-signer.private")
	// With OUTPUT_DIR set, the user has said where this cluster's files are.
	placed := keys.Chosen || v.IsSet(OutputDir)
	if !placed && !files.Exists(keys.PrivatePath) && files.Exists(previewKey) {
		keys.PrivatePath, keys.Chosen = previewKey, true
		v = v.With(Given{Name: SigningKeyPath.Name, Text: previewKey, Origin: "the working folder"})
	}
	keys.FromPreview = keys.PrivatePath == previewKey
	keys.PublicPath = PublicKeyPath.Of(v)
	return keys
}
