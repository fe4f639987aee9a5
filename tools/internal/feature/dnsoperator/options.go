package dnsoperator

import "hcpkit/tools/internal/config/settings"

// The arguments that only one way of doing a task heeds.
var (
	olmArguments    = []*settings.Setting{settings.Channel.Setting, settings.CatalogSource.Setting, settings.CatalogImage.Setting}
	directArguments = []*settings.Setting{settings.File.Setting, settings.OperatorImage.Setting}
	// specArguments describe an ExternalDNS where FILE does not.
	specArguments = []*settings.Setting{
		settings.DNSInstance.Setting, settings.DNSDomain.Setting, settings.DNSZones.Setting, settings.DNSSource.Setting,
		settings.InfobloxGridHost.Setting, settings.InfobloxPort.Setting, settings.InfobloxVersion.Setting,
	}
)

// options are the settings of the dns:operator tasks. A plain string has no default, so is empty unless given.
type options struct {
	onHosted, wait, deleteCRDs bool
	file                       string

	method, catalogImage, operatorImage, operandImage, pullSecretFile string
	channel, catalogSource                                            option[string]

	provider, name, credentialsFile, gridHost, parentZone string
	domain, source, wapiVersion                           option[string]
	wapiPort                                              option[int32]
	zones                                                 option[[]string]
}

// option is a setting whose default is for a new object, and must not change one that exists.
type option[T any] struct {
	value T
	given bool
}

func optionOf[T any](v *settings.Values, key settings.Key[T]) option[T] {
	return option[T]{key.Of(v), v.IsSet(key)}
}

func (o option[T]) set(field *T, isNew bool) {
	if isNew || o.given {
		*field = o.value
	}
}

func optionsOf(v *settings.Values) options {
	return options{
		onHosted:        settings.Target.Of(v) == "hosted",
		wait:            settings.Wait.Of(v),
		deleteCRDs:      settings.DeleteCRDs.Of(v),
		file:            settings.File.Of(v),
		method:          settings.Method.Of(v),
		catalogImage:    settings.CatalogImage.Of(v),
		operatorImage:   settings.OperatorImage.Of(v),
		operandImage:    settings.OperandImage.Of(v),
		pullSecretFile:  settings.OperatorPullSecret.Of(v),
		parentZone:      settings.ParentDNSZone.Of(v),
		channel:         optionOf(v, settings.Channel),
		catalogSource:   optionOf(v, settings.CatalogSource),
		provider:        settings.Provider.Of(v),
		name:            settings.DNSInstance.Of(v),
		credentialsFile: settings.DNSCreds.Of(v),
		domain:          optionOf(v, settings.DNSDomain),
		gridHost:        settings.InfobloxGridHost.Of(v),
		source:          optionOf(v, settings.DNSSource),
		wapiVersion:     optionOf(v, settings.InfobloxVersion),
		wapiPort:        optionOf(v, settings.InfobloxPort),
		zones:           optionOf(v, settings.DNSZones),
	}
}
