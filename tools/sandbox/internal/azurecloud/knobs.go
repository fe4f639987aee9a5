package azurecloud

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// Knobs are the conditions under which the subscription runs. The zero value is a subscription
// with nothing in the way.
type Knobs struct {
	// Quota replaces limits by usage name: "cores", "virtualMachines", a family such as
	// "standardDSv5Family", "PublicIPAddresses" or "roleAssignments".
	Quota           map[string]int64 `json:"quota,omitempty"`
	SKURestrictions []SKURestriction `json:"skuRestrictions,omitempty"`
	// UnregisteredProviders holds namespaces such as "Microsoft.Storage".
	UnregisteredProviders []string `json:"unregisteredProviders,omitempty"`
	// UnregisteredFeatures holds names such as "Microsoft.Compute/EncryptionAtHost".
	UnregisteredFeatures []string `json:"unregisteredFeatures,omitempty"`
	// Locks includes those made through Resource Manager.
	Locks []Lock `json:"locks,omitempty"`

	// DeniedTypes holds resource types that a policy forbids, such as "Microsoft.Network/publicIPAddresses".
	DeniedTypes []string `json:"deniedTypes,omitempty"`
	// DenyPublicBlobs refuses a storage account unless allowBlobPublicAccess is false.
	DenyPublicBlobs bool `json:"denyPublicBlobs,omitempty"`
	// DenySharedKeys refuses a storage account unless allowSharedKeyAccess is false.
	DenySharedKeys bool `json:"denySharedKeys,omitempty"`
	// DisableSharedKeys acts as a modify policy: accounts are accepted with shared keys turned off.
	DisableSharedKeys bool `json:"disableSharedKeys,omitempty"`
	// DisablePublicBlobs does the same to allowBlobPublicAccess.
	DisablePublicBlobs bool `json:"disablePublicBlobs,omitempty"`
	// RequiredTag names a tag without which a policy refuses any resource that takes tags, groups aside.
	RequiredTag string `json:"requiredTag,omitempty"`
	// PolicyExemptions holds the IDs of the groups in which none of these policies holds.
	PolicyExemptions []string `json:"policyExemptions,omitempty"`
	// TakenStorageNames are held by other subscriptions.
	TakenStorageNames []string `json:"takenStorageNames,omitempty"`
	// NewestBlobVersion says that the Blob service's newest version has reached every account.
	NewestBlobVersion bool `json:"newestBlobVersion,omitempty"`

	// TokenLifetime is an hour when zero. It also holds for the sessions that the sandbox's AWS gives a web identity.
	TokenLifetime time.Duration `json:"tokenLifetime,omitempty"`
	// ReplicationLag is how long a new identity gives ParentResourceNotFound, a new principal
	// PrincipalNotFound (unless the request names its type) and a new federated credential AADSTS70021.
	ReplicationLag time.Duration `json:"replicationLag,omitempty"`
	// GroupLag is how long requests for what is in a new resource group give ResourceGroupNotFound.
	GroupLag time.Duration `json:"groupLag,omitempty"`
	// StorageLag is how long the Blob service does not know a new account, and holds on to the
	// name of a deleted container.
	StorageLag time.Duration `json:"storageLag,omitempty"`
	// RoleLag is how long a new role assignment grants nothing.
	RoleLag time.Duration `json:"roleLag,omitempty"`
}

// SKURestriction withholds a VM size in a location, or only in some of its zones.
type SKURestriction struct {
	Size     string   `json:"size"`
	Location string   `json:"location"`
	Zones    []string `json:"zones,omitempty"`
}

// The levels of a Lock.
const (
	CanNotDelete = "CanNotDelete"
	ReadOnly     = "ReadOnly"
)

// Lock is a management lock on the subscription, a group or a resource, whose ID is Scope.
type Lock struct {
	Scope string `json:"scope"`
	Name  string `json:"name"`
	Level string `json:"level"`
	Notes string `json:"notes,omitempty"`
}

// Role is a role definition. Its JSON form is the one that `az role definition create` reads.
type Role struct {
	Name           string   `json:"name"`
	Actions        []string `json:"actions"`
	NotActions     []string `json:"notActions"`
	DataActions    []string `json:"dataActions"`
	NotDataActions []string `json:"notDataActions"`
	// ManagesApplications also lets the role's holder use Graph, which no Azure role does.
	ManagesApplications bool `json:"managesApplications,omitempty"`
	// ReadsApplications stands for Graph's permission Application.Read.All.
	ReadsApplications bool `json:"readsApplications,omitempty"`
}

// Knobs returns a copy of the present settings.
func (c *Cloud) Knobs() Knobs {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.knobs.clone()
}

// Tune changes the settings through change, which must not call the Cloud.
func (c *Cloud) Tune(change func(*Knobs)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	knobs := c.knobs.clone()
	change(&knobs)
	if err := knobs.validate(); err != nil {
		return err
	}
	c.knobs = knobs.clone()
	return nil
}

func (k Knobs) clone() Knobs {
	quota := map[string]int64{}
	maps.Copy(quota, k.Quota)
	k.Quota = quota
	k.SKURestrictions = slices.Clone(k.SKURestrictions)
	k.UnregisteredProviders = slices.Clone(k.UnregisteredProviders)
	k.UnregisteredFeatures = slices.Clone(k.UnregisteredFeatures)
	k.Locks = slices.Clone(k.Locks)
	k.DeniedTypes = slices.Clone(k.DeniedTypes)
	k.PolicyExemptions = slices.Clone(k.PolicyExemptions)
	k.TakenStorageNames = slices.Clone(k.TakenStorageNames)
	return k
}

// validate refuses settings that would silently do nothing.
func (k Knobs) validate() error {
	for name := range k.Quota {
		if _, known := defaultQuota[name]; !known {
			return fmt.Errorf("unknown quota %q: use one of %v", name, slices.Sorted(maps.Keys(defaultQuota)))
		}
	}
	for _, restriction := range k.SKURestrictions {
		if findSize(restriction.Size) == nil || findRegion(restriction.Location) == nil {
			return fmt.Errorf("cannot restrict size %q in location %q: the sandbox does not offer it there",
				restriction.Size, restriction.Location)
		}
	}
	for _, lock := range k.Locks {
		if err := lock.validate(); err != nil {
			return err
		}
	}
	for _, namespace := range k.UnregisteredProviders {
		if !containsFold(providers, namespace) {
			return fmt.Errorf("unknown provider %q: use one of %v", namespace, providers)
		}
	}
	for _, feature := range k.UnregisteredFeatures {
		if !containsFold(features, feature) {
			return fmt.Errorf("unknown feature %q: use one of %v", feature, features)
		}
	}
	for _, denied := range k.DeniedTypes {
		if kindOf(denied) == nil {
			return fmt.Errorf("cannot deny %q: the sandbox has no such resource type", denied)
		}
	}
	return nil
}

func (k Knobs) quota(name string) int64 {
	if limit, set := k.Quota[name]; set {
		return limit
	}
	return defaultQuota[name]
}

func (c *Cloud) replicating(created time.Time) bool {
	return time.Since(created) < c.knobs.ReplicationLag
}
