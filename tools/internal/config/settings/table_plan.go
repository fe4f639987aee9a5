package settings

// The files of a reviewed plan.
var (
	PlanOut = define(anyText, Setting{Name: "PLAN_OUT", Group: GroupRun, Path: true, Example: "plan.json",
		Meaning: "The file in which a dry run saves its plan. Only on the command line."})
	Plan = define(anyText, Setting{Name: "PLAN", Group: GroupRun, Path: true, Example: "plan.json",
		Meaning: "A saved plan to carry out with no question. The task refuses if anything that bears on it has changed. " +
			"Only on the command line."})
)
