package azurecloud

import (
	"context"
	"net/http"
)

// Control reaches a Cloud in another process, through /sandbox/ on its ARM port.
type Control struct {
	ARMEndpoint string
	// Client must trust the Cloud's certificate.
	Client *http.Client
}

// Inventory returns what the subscription and the directory hold.
func (c Control) Inventory(context.Context) (Inventory, error) { return nil, errNotServing }

// Knobs returns the present settings.
func (c Control) Knobs(context.Context) (Knobs, error) { return Knobs{}, errNotServing }

// Tune reads the settings, passes them to change and writes them back.
func (c Control) Tune(context.Context, func(*Knobs)) error { return errNotServing }

// AddPrincipal makes a service principal that holds role on the subscription.
func (c Control) AddPrincipal(context.Context, Role) (Principal, error) {
	return Principal{}, errNotServing
}
