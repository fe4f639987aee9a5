package aws

// Place implements platform.Account.
func (a *account) Place() string { return a.Where() }
