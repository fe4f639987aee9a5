package kube

import apierrors "k8s.io/apimachinery/pkg/api/errors"

// Tried takes the error of a server-side dry run, which needs the same right as the write itself.
// Under AS_READER=1 a forbidden one is no fault: the real run makes it again before its first write.
func (c *Client) Tried(err error) error {
	if c.reader && apierrors.IsForbidden(err) {
		return nil
	}
	return err
}
