package mgmt

import "context"

// Foreign reports that there is an operator, and that hcpkit did not install it.
func (o *Operator) Foreign(ctx context.Context) (bool, error) {
	in, err := o.find(ctx)
	return in.deployment != nil && in.record == nil, err
}

// Exclusively runs work that must not overlap another run's, or an install. It cannot be nested.
func (o *Operator) Exclusively(ctx context.Context, work func(context.Context) error) error {
	return o.exclusively(ctx, work)
}
