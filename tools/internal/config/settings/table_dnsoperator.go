package settings

// What the dns:operator tasks take.
var (
	Target = define(OneOf("mgmt", "hosted"), Setting{Name: "TARGET", Group: GroupArguments, Default: "mgmt",
		Meaning: "Where the ExternalDNS Operator runs: mgmt, or hosted for the cluster named by CLUSTER_NAME."})
	Channel = define(matching(`[A-Za-z0-9][A-Za-z0-9._-]*`, "the name of a channel"),
		Setting{Name: "CHANNEL", Group: GroupArguments, Default: "stable-v1",
			Meaning: "The ExternalDNS Operator's OLM channel."})
	CatalogSource = define(matching(labelPattern+`/[a-z0-9][a-z0-9.-]*`, "namespace/name"),
		Setting{Name: "CATALOG_SOURCE", Group: GroupArguments, Default: "openshift-marketplace/redhat-operators",
			Meaning: "The existing CatalogSource that carries the ExternalDNS Operator."})
	CatalogImage = define(image, Setting{Name: "CATALOG_IMAGE", Group: GroupArguments,
		Meaning: "Your own catalog (index) image, to make a CatalogSource from."})
	OperatorImage = define(image, Setting{Name: "OPERATOR_IMAGE", Group: GroupArguments,
		Meaning: "With METHOD=direct, your own ExternalDNS Operator image."})
	OperandImage = define(image, Setting{Name: "OPERAND_IMAGE", Group: GroupArguments,
		Meaning: "The external-dns image that the ExternalDNS Operator runs."})
	OperatorPullSecret = define(anyText, Setting{Name: "OPERATOR_PULL_SECRET", Group: GroupArguments, Path: true,
		Meaning: "A pull secret file for a private catalog, bundle, ExternalDNS Operator or external-dns image."})

	Provider = define(OneOf("Azure", "AWS", "GCP", "BlueCat", "Infoblox"),
		Setting{Name: "PROVIDER", Group: GroupArguments, Example: "azure",
			Meaning: "The DNS provider: azure, aws, gcp, bluecat or infoblox."})
	DNSInstance = define(dnsLabel, Setting{Name: "DNS_INSTANCE", Group: GroupArguments,
		Meaning: "The ExternalDNS object's name, if not the provider's in lower case."})
	DNSCreds = define(anyText, Setting{Name: "DNS_CREDS", Group: GroupArguments, Path: true,
		Meaning: "The file with the DNS provider's credentials."})
	DNSDomain = define(dnsName,
		Setting{Name: "DNS_DOMAIN", Group: GroupArguments, Default: "<PARENT_DNS_ZONE>", Derive: suffixed(ParentDNSZone, ""),
			Example: "example.com",
			Meaning: "The zone in which an ExternalDNS may write records. It also selects the zones below it, but none above."})
	DNSZones = define(listOf(anyText), Setting{Name: "DNS_ZONES", Group: GroupArguments,
		Meaning: "Up to 10 zone IDs for an ExternalDNS. Without it, the zones that DNS_DOMAIN selects."})
	DNSSource = define(OneOf("service", "route"), Setting{Name: "DNS_SOURCE", Group: GroupArguments, Default: "service",
		Meaning: "What an ExternalDNS publishes: service (annotated LoadBalancer Services) or route."})
	InfobloxGridHost = define(matching(`[A-Za-z0-9.:-]+`, "a host name or an address"),
		Setting{Name: "INFOBLOX_GRID_HOST", Group: GroupArguments,
			Meaning: "The Infoblox grid manager."})
	InfobloxPort = define(number(1, 65535), Setting{Name: "INFOBLOX_WAPI_PORT", Group: GroupArguments, Default: "443",
		Meaning: "The port of its API."})
	InfobloxVersion = define(matching(`\d+(\.\d+)+`, "a version such as 2.12.2"),
		Setting{Name: "INFOBLOX_WAPI_VERSION", Group: GroupArguments, Default: "2.3.1",
			Meaning: "The version of its API."})
)
