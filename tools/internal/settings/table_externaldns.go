package settings

// ExternalDNSCreds is for the external-dns that serves hosted control planes.
var ExternalDNSCreds = define(anyText, Setting{Name: "EXTERNAL_DNS_CREDS", Group: GroupManagement, Path: true,
	Meaning: "Your own credentials file for external-dns (on Azure, its azure.json). Without it hcpkit makes a principal that can write only the domain's zone."})
