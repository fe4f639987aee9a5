package azurecloud

import "time"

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
	// DenyPublicBlobs refuses a storage account with allowBlobPublicAccess true.
	DenyPublicBlobs bool `json:"denyPublicBlobs,omitempty"`
	// DenySharedKeys refuses a storage account unless allowSharedKeyAccess is false.
	DenySharedKeys bool `json:"denySharedKeys,omitempty"`
	// DisableSharedKeys acts as a modify policy: accounts are accepted with shared keys turned off.
	DisableSharedKeys bool `json:"disableSharedKeys,omitempty"`
	// TakenStorageNames are held by other subscriptions.
	TakenStorageNames []string `json:"takenStorageNames,omitempty"`

	// TokenLifetime is an hour when zero.
	TokenLifetime time.Duration `json:"tokenLifetime,omitempty"`
	// ReplicationLag is how long a new identity gives ParentResourceNotFound, a new principal
	// PrincipalNotFound (unless the request names its type) and a new federated credential AADSTS70021.
	ReplicationLag time.Duration `json:"replicationLag,omitempty"`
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
}
