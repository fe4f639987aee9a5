package settings

// The groups that steer a run rather than describe a cluster.
var (
	GroupRun       = Group{Order: 90, Title: "Any task"}
	GroupArguments = Group{Order: 100, Title: "Arguments of single tasks", Arguments: true}
)

// What any task takes.
var (
	EnvFile = define(anyText, Setting{Name: "ENV_FILE", Group: GroupRun, Path: true, Default: ".env",
		Meaning: "The settings file."})
	DryRun = define(flag, Setting{Name: "DRY_RUN", Group: GroupRun, Default: "0",
		Meaning: "1 shows what the task would change, and changes nothing."})
	Explain = define(flag, Setting{Name: "EXPLAIN", Group: GroupRun, Default: "0",
		Meaning: "1 prints the equivalent commands as a shell script, and changes nothing."})
	Output = define(OneOf("text", "json", "markdown", "mermaid"), Setting{Name: "OUTPUT", Group: GroupRun, Default: "text",
		Meaning: "text, json (JSON Lines on stdout), markdown for a dry run or drift (a run that would make changes refuses it), " +
			"or mermaid, which draws the plan and changes nothing."})
	OutputDir = define(anyText, Setting{Name: "OUTPUT_DIR", Group: GroupRun, Path: true, Default: ".hcpkit",
		Meaning: "Holds a folder of keys and output files for each cluster."})
	LogFile = define(anyText, Setting{Name: "LOG_FILE", Group: GroupRun, Path: true,
		Meaning: "A file to append the run's log to. Without one, each run gets its own in hcpkit/logs in your cache folder."})
	Timeout = define(duration, Setting{Name: "TIMEOUT", Group: GroupRun, Default: "60m",
		Meaning: "How long a task may take to make its changes and wait for them."})
	Wait = define(flag, Setting{Name: "WAIT", Group: GroupRun, Default: "1",
		Meaning: "0 returns once a change is submitted, without waiting for the cluster to follow."})
	Force = define(flag, Setting{Name: "FORCE", Group: GroupRun, Default: "0",
		Meaning: "1 overrides a refusal that names it. The task first says what is at stake."})
	Adopt = define(flag, Setting{Name: "ADOPT", Group: GroupRun, Default: "0",
		Meaning: "1 marks existing resources under hcpkit's names as its own, so that teardown deletes them."})
)

// Arguments that several namespaces share.
var (
	File = define(anyText, Setting{Name: "FILE", Group: GroupArguments, Path: true,
		Meaning: "The manifest that the task applies. The dns:operator tasks also take a kustomize folder."})
	Method = define(anyText, Setting{Name: "METHOD", Group: GroupArguments,
		Meaning: "How to install: olm (default) or direct for the ExternalDNS Operator; " +
			"helm (default), karmadactl or operator for Karmada."})
)
