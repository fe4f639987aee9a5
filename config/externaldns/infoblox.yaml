# Publishes annotated Services in an Infoblox grid.
#   task dns:operator:create FILE=config/externaldns/infoblox.yaml DNS_CREDS=infoblox.json
apiVersion: externaldns.olm.openshift.io/v1beta1
kind: ExternalDNS
metadata:
  name: infoblox
spec:
  provider:
    type: Infoblox
    infoblox:
      gridHost: grid.example.com
      wapiPort: 443
      wapiVersion: 2.3.1
      credentials:
        name: infoblox-dns-credentials
  source:
    type: Service
    hostnameAnnotation: Allow
    service:
      serviceType: [LoadBalancer]
  domains:
    - filterType: Include
      matchType: Exact
      name: example.com # The zone's own name.
