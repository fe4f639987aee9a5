// Package fault holds errors that tell the user what to do about them.
package fault

import (
	"errors"
	"fmt"
	"slices"
)

// Error is a cause together with its remedy.
type Error struct {
	cause   error
	fix     Remedy
	warning bool
	// unless overrides the refusal, with effect.
	unless Switch
	effect string
}

// New describes a cause, as fmt.Errorf does. Add the remedy with Fix.
func New(format string, args ...any) *Error {
	return &Error{cause: fmt.Errorf(format, args...)}
}

// Warn describes something that the user should know but that stops nothing.
func Warn(format string, args ...any) *Error {
	return &Error{cause: fmt.Errorf(format, args...), warning: true}
}

// Fix sets the remedy, as Advise makes it.
func (e *Error) Fix(format string, args ...any) error {
	e.fix = Advise(format, args...)
	return e
}

func (e *Error) Error() string { return e.cause.Error() }
func (e *Error) Unwrap() error { return e.cause }

// RemedyOf returns the outermost remedy in err, followed by the switch that would override err.
func RemedyOf(err error) Remedy {
	var fix Remedy
	var e *Error
	for cause := err; errors.As(cause, &e); cause = e.cause {
		fix = fix.Or(e.fix)
	}
	if e := overridable(err); e != nil {
		return Advise("%s %s", fix, e.wayOut())
	}
	return fix
}

// FixOf is RemedyOf as plain text, without any run's settings.
func FixOf(err error) string { return RemedyOf(err).String() }

// IsWarning reports whether err was made by Warn.
func IsWarning(err error) bool {
	var e *Error
	return errors.As(err, &e) && e.warning
}

// Stops reports whether err holds a fault that is no mere warning.
func Stops(err error) bool {
	return slices.ContainsFunc(Split(err), func(e error) bool { return !IsWarning(e) })
}

// Split undoes errors.Join, so that each fault can be shown with its own fix.
func Split(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, e := range joined.Unwrap() {
		all = append(all, Split(e)...)
	}
	return all
}
