package settings

// AsReader is for the plan of a pull request, whose identity must not be able to apply it.
var AsReader = define(flag, Setting{Name: "AS_READER", Group: GroupRun, Default: "0",
	Meaning: "1 is DRY_RUN=1 for an identity that may only read. The checks that need a right to write are left to the real run."})
