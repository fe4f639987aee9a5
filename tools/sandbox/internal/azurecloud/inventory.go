package azurecloud

// Inventory lists everything in the subscription and the directory, sorted by ID.
type Inventory []Item

// Item is a group, resource, child resource, record set, role assignment, lock, blob or directory object.
type Item struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	// State is the item as JSON, less ETags, times and secrets.
	State string `json:"state"`
}
