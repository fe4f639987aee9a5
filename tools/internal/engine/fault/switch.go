package fault

import "errors"

// Switch is a setting that overrides the refusals that name it.
type Switch string

// The switches.
const (
	Force Switch = "FORCE"
	Adopt Switch = "ADOPT"
)

// On is the switch as the user turns it on.
func (s Switch) On() string { return string(s) + "=1" }

// Unless names the one switch that overrides this refusal. The effect
// completes the sentence "FORCE=1 ...", which ends the remedy.
func (e *Error) Unless(s Switch, effect string) *Error {
	e.unless, e.effect = s, effect
	return e
}

// Override turns each refusal in err whose switch is on into a warning that says so.
func Override(err error, on func(Switch) bool) error {
	var all []error
	for _, one := range Split(err) {
		if e := overridable(one); e != nil && on(e.unless) {
			one = Warn("%s overrides this refusal: %v. It %s", e.unless.On(), one, e.effect)
		}
		all = append(all, one)
	}
	if len(all) == 1 {
		return all[0]
	}
	return errors.Join(all...)
}

func overridable(err error) *Error {
	var e *Error
	for ; errors.As(err, &e) && !e.warning; err = e.cause {
		if e.unless != "" {
			return e
		}
	}
	return nil
}

func (e *Error) wayOut() string { return e.unless.On() + " " + e.effect + "." }
