package azure

import (
	"context"
	"fmt"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform/azure/access"
)

// unlessGone drops a list's "not found" only if reading its parent says so too.
// Otherwise the list has failed, and taking it for empty could cost someone's resources.
func unlessGone(err error, readParent func() error) error {
	if !access.NotFound(err) {
		return err
	}
	if parentErr := readParent(); parentErr != nil {
		return access.IgnoreNotFound(parentErr)
	}
	// Not wrapped, so that no caller can take it for a missing resource.
	return fault.New("Azure failed to list what it holds: %s", fmt.Sprint(access.Describe(err))).Fix("Run the task again.")
}

// unlessGroupGone is unlessGone for a list of what a resource group holds.
func (a *Account) unlessGroupGone(ctx context.Context, err error, group string) error {
	return unlessGone(err, func() error {
		if group == "" {
			return nil // The list was of the subscription.
		}
		_, err := a.resources.NewResourceGroupsClient().Get(ctx, group, nil)
		return err
	})
}
