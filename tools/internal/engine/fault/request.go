package fault

import "errors"

// refusedRequest keeps the ID out of the message, so that like failures still read alike and are shown once.
type refusedRequest struct {
	error
	id string
}

func (r refusedRequest) Unwrap() error { return r.error }

// WithRequestID notes which request of a cloud's a single fault came from.
func WithRequestID(err error, id string) error {
	if err == nil || id == "" {
		return err
	}
	return refusedRequest{err, id}
}

// RequestIDOf returns the ID that WithRequestID has noted in err, or "".
func RequestIDOf(err error) string {
	var r refusedRequest
	if errors.As(err, &r) {
		return r.id
	}
	return ""
}
