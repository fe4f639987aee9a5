package azure

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/issuer"
)

const (
	containerStep = "azure/container"
	issuerStep    = "azure/issuer"
)

// issuerStore is the blob container behind a cluster's issuer. It is nil for an issuer that the user hosts.
type issuerStore struct {
	cloud     *Cloud
	account   *storageAccount
	container string
	// given is OIDC_ISSUER_URL, where that names this container.
	given string
	live  *armstorage.ContainerProperties
}

func (c *Cloud) issuerSteps(ctx context.Context) []*graph.Step {
	given := c.Settings.Text(settings.IssuerURL)
	c.issuer = &issuer.Issuer{URL: func() string { return given }, HTTP: c.anonymous, Reset: "azure:delete-oidc"}
	dir := c.Settings.ClusterFile("issuer")
	if c.store = c.chooseStore(ctx, given); c.store == nil {
		documents := c.issuer.Step(issuerStep, c.Keys, dir)
		look := documents.Look
		documents.Look = func(ctx context.Context) (graph.State, error) {
			state, err := look(ctx)
			state.Conflict = errors.Join(state.Conflict, c.issuerChange())
			return state, err
		}
		return graph.For(c.Name, PhaseOIDC, documents)
	}
	s := c.store
	c.issuer.URL, c.issuer.Put, c.issuer.ExplainPut = s.url, s.upload, s.explainUpload
	c.issuer.ExplainReplace = s.explainReplace
	c.issuer.HTTP = &http.Client{Transport: patientReader{s.account, c.anonymous.Transport}}
	container := &graph.Step{
		Name: containerStep, Title: "container " + s.container, Needs: []string{s.account.step.Name},
		Look: s.look, Apply: s.apply, Remove: s.remove, Explain: s.explain,
		ExplainRemove: func() []string {
			return []string{shell.Cmd(slices.Concat([]string{"az", "storage", "container-rm", "delete"}, s.where(), []string{"--yes"})...)}
		},
	}
	// Credentials that go with their identity must be gone first too: see urlNeeds.
	for _, part := range components {
		container.RemoveAfter = append(container.RemoveAfter, part.identityStep())
	}
	// Whoever takes a freed address can sign in wherever that issuer is trusted.
	platform.Spare(container, c.outsideTrust, c.NeighboursThat(func(n platform.Neighbour) bool { return n.SignsFor(s.url()) }))
	documents := c.issuer.Step(issuerStep, c.Keys, dir, containerStep)
	return append([]*graph.Step{s.account.step}, graph.For(c.Name, PhaseOIDC, container, documents)...)
}

func (c *Cloud) chooseStore(ctx context.Context, given string) *issuerStore {
	v, account := c.Settings, c.storageAccountName()
	container, inside := containerIn(given, account)
	inherited := v.Origin(settings.IssuerURL) == hosted.FromCluster
	// Settings that contradict an existing cluster's issuer are followed here, and so get refused as a change.
	contradicted := inherited && (v.IsSet(settings.Container) || !inside && v.IsSet(settings.StorageAccount))
	if given != "" && !inside && !contradicted {
		return nil
	}
	s := &issuerStore{cloud: c, account: c.storageAccountNamed(account), container: container, given: given}
	if given == "" || contradicted {
		s.given, s.container = "", settings.Container.Of(v)
		if c.Keys.FromPreview && !v.IsSet(settings.Container) {
			// The preview names its container after the account. Any fault here comes up again in the step's Look.
			if _, err := c.storage.NewBlobContainersClient().Get(ctx, c.persistent.name, account, account, nil); !access.NotFound(err) {
				s.container = account
			}
		}
	}
	return s
}

// containerIn reads the container from a URL inside the account, which Azure names in the host and Azurite in the path.
func containerIn(issuerURL, account string) (container string, inside bool) {
	u, err := url.Parse(issuerURL)
	if err != nil {
		return "", false
	}
	parts := strings.Split(strings.Trim(u.Path, "/"), "/")
	switch {
	case len(parts) == 1 && parts[0] != "" && strings.HasPrefix(u.Host, account+".") && strings.Contains(u.Host, ".blob."):
		return parts[0], true
	case len(parts) == 2 && parts[0] == account:
		return parts[1], true
	}
	return "", false
}

// issuerChange refuses an issuer other than the one in an existing cluster's tokens.
func (c *Cloud) issuerChange() error {
	if c.Existing == nil || c.issuer.URL() == c.Existing.Spec.IssuerURL || c.issuer.URL() == "" && c.store.given != "" {
		return nil
	}
	return fault.New("the settings would move the issuer of cluster %s from %s, but issuerURL is immutable", c.Name, c.Existing.Spec.IssuerURL).
		Fix("Restore OIDC_ISSUER_URL, OIDC_STORAGE_ACCOUNT_NAME and OIDC_CONTAINER_NAME.")
}

// urlNeeds are the steps after which the issuer's URL is known. Credentials
// need the container too, so that they are always removed before it: a freed
// name that credentials still trust could be taken by someone else.
func (s *issuerStore) urlNeeds() []string {
	if s == nil {
		return []string{issuerStep}
	}
	return []string{containerStep}
}

func (s *issuerStore) url() string {
	endpoint := s.account.blobEndpoint()
	if endpoint == "" {
		return ""
	}
	if strings.TrimSuffix(s.given, "/") == endpoint+s.container {
		return s.given // A final slash is part of an issuer.
	}
	return endpoint + s.container
}

func (s *issuerStore) id() string {
	return s.account.id + "/blobServices/default/containers/" + s.container
}

// metadataTags reads a container's metadata, whose names cannot hold hyphens, as tags.
func metadataTags(container *armstorage.ContainerProperties) tags {
	return renamed(value(container).Metadata, "_", "-")
}

func renamed(t tags, old, replacement string) tags {
	changed := tags{}
	for name, text := range t {
		changed[strings.ReplaceAll(name, old, replacement)] = text
	}
	return changed
}

func (s *issuerStore) marks() tags { return renamed(s.cloud.marks(exclusive), "-", "_") }

func (s *issuerStore) get(ctx context.Context) (*armstorage.ContainerProperties, error) {
	reply, err := s.cloud.storage.NewBlobContainersClient().Get(ctx, s.account.in.name, s.account.name, s.container, nil)
	if access.HasCode(err, "StorageAccountIsNotProvisioned") {
		return nil, nil
	}
	return reply.ContainerProperties, access.IgnoreNotFound(err)
}

func (s *issuerStore) look(ctx context.Context) (state graph.State, err error) {
	c, title := s.cloud, "container "+s.container
	if s.live = nil; s.account.live != nil {
		if s.live, err = s.get(ctx); err != nil {
			return state, err
		}
	}
	if s.live != nil {
		state = c.judge(title, exclusive, metadataTags(s.live), c.marks(exclusive))
		if level := value(s.live.PublicAccess); level != armstorage.PublicAccessBlob && level != armstorage.PublicAccessContainer {
			state.Diffs = append(state.Diffs, graph.Compare("publicAccess", armstorage.PublicAccessBlob, level)...)
			if state.Foreign {
				state.Conflict = fault.New("%s is private and was not made by hcpkit, which will not make it public", title).Fix("Choose another OIDC_CONTAINER_NAME.")
			}
		}
	}
	if s.given != "" && s.url() != "" && s.url() != s.given {
		state.Conflict = fault.New("OIDC_ISSUER_URL is %s, but the account serves that container at %s", s.given, s.url()).Fix("Correct OIDC_ISSUER_URL, or unset it.")
	}
	state.Conflict = errors.Join(state.Conflict, c.issuerChange())
	return state, nil
}

func (s *issuerStore) apply(ctx context.Context, seen graph.State) error {
	client, group := s.cloud.storage.NewBlobContainersClient(), s.account.in.name
	want := armstorage.BlobContainer{ContainerProperties: &armstorage.ContainerProperties{PublicAccess: new(armstorage.PublicAccessBlob), Metadata: tags{}}}
	maps.Copy(want.ContainerProperties.Metadata, value(s.live).Metadata)
	maps.Copy(want.ContainerProperties.Metadata, s.marks())
	if seen.Exists {
		_, err := client.Update(ctx, group, s.account.name, s.container, want, nil)
		return err
	}
	if _, err := client.Create(ctx, group, s.account.name, s.container, want, nil); !access.HasCode(err, "ContainerAlreadyExists") {
		return err
	}
	return nil
}

func (s *issuerStore) remove(ctx context.Context) error {
	c := s.cloud
	uploaders, err := c.marked(ctx, s.id())
	client := c.storage.NewBlobContainersClient()
	if err := unlessGone(err, func() error {
		_, err := client.Get(ctx, s.account.in.name, s.account.name, s.container, nil)
		return err
	}); err != nil {
		return err
	}
	if err := c.unassign(ctx, uploaders...); err != nil {
		return err
	}
	if _, err = client.Delete(ctx, s.account.in.name, s.account.name, s.container, nil); err == nil {
		c.deleted.Store(strings.ToLower(s.id()), true)
	}
	return c.nameLocks(ctx, access.IgnoreNotFound(err), s.account.id)
}

func (s *issuerStore) where() []string {
	return []string{"--resource-group", s.account.in.name, "--storage-account", s.account.name, "--name", s.container}
}

func (s *issuerStore) explain() []string {
	address := shell.Assign("ISSUER", shell.Var("BLOB_ENDPOINT")+s.container)
	if s.live != nil && !s.cloud.owns(exclusive, metadataTags(s.live)) {
		return []string{address}
	}
	return []string{
		shell.Cmd(slices.Concat([]string{"az", "storage", "container-rm", "create"}, s.where(),
			[]string{"--public-access", "blob", "--metadata"}, s.marks().words(), []string{"--output", "none"})...),
		address,
	}
}
