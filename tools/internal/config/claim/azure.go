package claim

import (
	"path"
	"strings"

	"hcpkit/tools/internal/config/settings"
)

func onAzure(v *settings.Values) []Claim {
	container := on(v, "the issuer container", settings.Container.Setting).workable()
	if url := settings.IssuerURL.Of(v); strings.Contains(url, ".blob.") {
		container.Value, container.Setting = path.Base(url), settings.IssuerURL.Setting
	}
	container.within = settings.StorageAccount.Of(v)
	group := func(s *settings.Setting) Claim {
		return Claim{What: "the resource group", Value: v.Text(s), Setting: s, InAccount: true}
	}
	persistent := group(settings.PersistentGroup.Setting)
	persistent.Shared = true
	return []Claim{
		container,
		persistent,
		group(settings.ManagedGroup.Setting),
		group(settings.VNetGroup.Setting).workable(),
		group(settings.NSGGroup.Setting).workable(),
	}
}
