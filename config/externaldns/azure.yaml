# Publishes the Routes of OpenShift's default router in one Azure DNS zone.
#   task dns:operator:create FILE=config/externaldns/azure.yaml DNS_CREDS=azure.json
apiVersion: externaldns.olm.openshift.io/v1beta1
kind: ExternalDNS
metadata:
  name: azure
spec:
  provider:
    type: Azure
    azure:
      configFile:
        name: azure-dns-credentials
  source:
    type: OpenShiftRoute
    openshiftRouteOptions:
      routerName: default
  domains:
    - filterType: Include
      matchType: Exact
      name: example.com # The zone's own name.
  # hcpkit fills in the zones that the domains select. To choose them yourself:
  # zones: [/subscriptions/SUBSCRIPTION/resourceGroups/GROUP/providers/Microsoft.Network/dnszones/example.com]
