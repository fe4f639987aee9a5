package importer

import (
	"path/filepath"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/files"
)

// givesAccess reports a setting that says how to reach the management cluster, the cloud or the registry, whatever the cluster.
func givesAccess(s *settings.Setting) bool {
	switch s.Group {
	case settings.GroupAzureAccess, settings.GroupAWS, settings.GroupManagement:
		return !s.In(settings.AWSRegion, settings.OIDCBucket, settings.VPCCIDR, settings.ExternalDNSDomain, settings.ExternalDNSCreds)
	}
	return s.In(settings.PullSecret, settings.CABundle, settings.ReleaseRepository, settings.OutputDir)
}

// withExistingFile gives the task's settings. A settings file that exists lends those that give access,
// and stays as it is: unless it is this very cluster's import, ENV_FILE then names a new file beside it.
func withExistingFile(in settings.Invocation) (*settings.Values, error) {
	v := in.Direct()
	if !files.Exists(settings.EnvFile.Of(v)) {
		return v, nil
	}
	loaded, err := in.Load()
	if err != nil {
		return nil, err
	}
	for _, s := range settings.All() {
		if !v.IsSet(s) && loaded.IsSet(s) && (givesAccess(s) || s == settings.ClusterNamespace.Setting) {
			v = v.With(settings.Given{Name: s.Name, Text: loaded.Text(s), Origin: loaded.Origin(s)})
		}
	}
	alone, err := settings.Invocation{Dir: in.Dir, Environment: map[string]string{settings.EnvFile.Name: loaded.File}}.Load()
	if err == nil && settings.Imported.Of(alone) && alone.Names().Title() == v.Names().Title() {
		return v, nil
	}
	beside := filepath.Join(filepath.Dir(loaded.File), settings.ClusterName.Of(v)+".env")
	return v.With(settings.Given{Name: settings.EnvFile.Name, Text: beside, Origin: settings.FromCommandLine}), nil
}
