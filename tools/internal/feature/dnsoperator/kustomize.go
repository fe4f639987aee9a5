package dnsoperator

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/kio"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/kube"
)

// manifestSource says how a task reads FILE.
type manifestSource struct {
	// folder is the one to build in a checkout of the operator.
	folder string
	// remote lets kustomize fetch the bases that a kustomization names by URL.
	remote bool
	fix    string
}

var (
	operatorManifests = manifestSource{folder: "config/default", remote: true, fix: nameTheManifests}
	instanceManifests = manifestSource{folder: "config/samples", fix: startFromASample}
)

// read reads a rendered file, or builds a kustomize folder without changing it.
func (s manifestSource) read(path string) ([]*manifest, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return kube.ReadManifests(settings.File.Name, path, s.fix)
	}
	if inCheckout := filepath.Join(path, s.folder); files.Exists(inCheckout) {
		path = inCheckout
	}
	disk := &kustomizeDisk{FileSystem: filesys.MakeFsOnDisk(), remote: s.remote}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, path)
	if disk.refusal != nil {
		return nil, disk.refusal
	}
	if err != nil {
		return nil, fault.New("FILE: kustomize cannot build %s: %w", files.Display(path), err).Fix("%s", s.fix)
	}
	content, err := built.AsYaml()
	if err != nil {
		return nil, err
	}
	objects, err := kube.ParseManifests(content)
	if err != nil {
		return nil, fileError(path, err, s.fix)
	}
	return objects, nil
}

func fileError(path string, err error, fix string) error {
	return fault.New("FILE: %s: %w", files.Display(path), err).Fix("%s", fix)
}

// kustomizeDisk sees each file before kustomize does, which has no switch that keeps it off the network.
type kustomizeDisk struct {
	filesys.FileSystem
	remote bool
	// refusal is kept here, since kustomize takes a file that it cannot read for one that is missing.
	refusal error
}

func (d *kustomizeDisk) ReadFile(path string) ([]byte, error) {
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
	content, err := d.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := string(content)
	if isKustomization || slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
		text, err = files.ReadText(settings.File.Name, path)
	}
	if address := remoteIn(text, isKustomization); address != "" && !d.remote {
		err = fileError(path, fmt.Errorf("it names %s, which hcpkit does not fetch", printable(address)),
			"Name a copy on disk, or set FILE to what `oc kustomize` builds.")
	}
	if !errors.Is(err, fs.ErrNotExist) {
		d.refusal = cmp.Or(d.refusal, err)
	}
	return []byte(text), err
}

var (
	// pathField matches the fields of a kustomization, and of a built-in plugin, that kustomize loads.
	pathField = regexp.MustCompile(`(?i)^(resources|bases|components|crds|configurations|generators|transformers|validators` +
		`|patchesStrategicMerge|paths?|files|envs?|targetFilePath)$`)
	remotePath = regexp.MustCompile(`(?i)^([^=/]+=)?(git::|[a-z]+://|github\.com[/:]|[a-z][a-z0-9-]*@)`)
)

// remoteIn returns an address that kustomize would fetch for this file. It leaves faulty YAML for kustomize to report.
func remoteIn(text string, isKustomization bool) string {
	documents, _ := kio.FromBytes([]byte(text))
	for _, document := range documents {
		fields, _ := document.Map()
		if !isKustomization && document.GetApiVersion() != konfig.BuiltinPluginApiVersion {
			continue
		}
		if address := remoteBelow("", fields); address != "" {
			return address
		}
	}
	return ""
}

func remoteBelow(field string, value any) (address string) {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			address = cmp.Or(address, remoteBelow(name, inner))
		}
	case []any:
		for _, inner := range value {
			address = cmp.Or(address, remoteBelow(field, inner))
		}
	case string:
		switch {
		case !pathField.MatchString(field):
		case remotePath.MatchString(value):
			return value
		case strings.Contains(value, konfig.BuiltinPluginApiVersion): // A plugin may be written in place of its path.
			return remoteIn(value, false)
		}
	}
	return address
}
