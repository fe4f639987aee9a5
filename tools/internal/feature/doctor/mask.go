package doctor

import (
	"context"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/feature/hosted/release"
	"hcpkit/tools/internal/kube"
)

var (
	secretName = regexp.MustCompile(`(?i)` + fault.SecretWord)
	// publicEntry matches the entries of a Secret that are no secret, and whose masking would garble much.
	publicEntry = regexp.MustCompile(`(?i)^namespace$|\.(crt|pub)$|(subscription|tenant|client)[-_]?id$|region$`)
)

// masker hides the values of the Secrets that it has been shown, and whatever looks like a secret.
type masker struct{ values []string }

// newMasker reads the Secrets of the namespaces. With an error it still masks what it could read.
func newMasker(ctx context.Context, c *kube.Client, namespaces ...string) (m *masker, err error) {
	m = &masker{}
	for _, namespace := range namespaces {
		var secrets corev1.SecretList
		err = errors.Join(err, c.List(ctx, &secrets, client.InNamespace(namespace)))
		m.learn(secrets.Items)
	}
	return m, err
}

func (m *masker) learn(secrets []corev1.Secret) {
	const shortest = 8 // Anything shorter would garble ordinary words.
	for _, secret := range secrets {
		for entry, value := range secret.Data {
			if entry == corev1.DockerConfigJsonKey {
				_, _ = release.ParsePullSecret(value) // It hides the credentials within. A malformed one is still masked whole.
			}
			if text := strings.TrimSpace(string(value)); len(text) >= shortest && !publicEntry.MatchString(entry) {
				m.values = append(m.values, text, base64.StdEncoding.EncodeToString(value))
			}
		}
	}
	slices.SortFunc(m.values, func(a, b string) int { return len(b) - len(a) })
}

func (m *masker) mask(text string) string {
	for _, value := range m.values {
		text = strings.ReplaceAll(text, value, fault.Masked)
	}
	return fault.ScrubForeign(text)
}

// maskFields masks every string of a decoded object in place, before encoding can quote or fold it.
func (m *masker) maskFields(value any) any {
	switch value := value.(type) {
	case string:
		return m.mask(value)
	case []any:
		for i := range value {
			value[i] = m.maskFields(value[i])
		}
	case map[string]any:
		delete(value, "managedFields")
		delete(value, corev1.LastAppliedConfigAnnotation)
		if name, _ := value["name"].(string); value["value"] != nil && secretName.MatchString(name) {
			value["value"] = fault.Masked // An environment variable, or an HTTP header.
		}
		for field := range value {
			value[field] = m.maskFields(value[field])
		}
	}
	return value
}
