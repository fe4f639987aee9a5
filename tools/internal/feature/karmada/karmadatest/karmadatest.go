// Package karmadatest holds what the tests of Karmada's packages share.
package karmadatest

import (
	"strings"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/kube"
)

// Given are settings typed as NAME=value.
func Given(pairs ...string) *settings.Values {
	v := settings.New("/home")
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		v = v.With(settings.Given{Name: name, Text: text, Origin: settings.FromCommandLine})
	}
	return v
}

// Cluster is an API server in memory that holds the objects.
func Cluster(existing ...client.Object) *kube.Client {
	objects := fake.NewClientBuilder().WithScheme(kube.Scheme).WithObjects(existing...)
	return &kube.Client{Client: objects.Build(), Config: &rest.Config{Host: "https://127.0.0.1:1"}}
}
