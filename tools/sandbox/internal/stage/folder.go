package stage

import "path/filepath"

// Folder is the absolute path of a sandbox's files.
type Folder string

// The files of a Folder.
const (
	EnvFile              = "env"
	KubeconfigFile       = "management.kubeconfig"
	AzureCredsFile       = "azure-credentials.json"
	AWSCredsFile         = "aws-credentials"
	CABundleFile         = "ca.pem"
	PullSecretFile       = "pull-secret.json"
	SecondPullSecretFile = "pull-secret-2.json"
	RequestsFile         = "requests.jsonl"
	FaultsFile           = "faults.json"
	InstallerFile        = "hypershift"
	LogFile              = "daemon.log"
	CRDFolder            = "crds"
	OutputFolder         = "output"
)

// Path names a file in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }
