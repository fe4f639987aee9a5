# Publishes annotated Services in Cloud DNS, except under names that start with "internal".
#   task dns:operator:create FILE=config/externaldns/gcp.yaml DNS_CREDS=service-account.json
apiVersion: externaldns.olm.openshift.io/v1beta1
kind: ExternalDNS
metadata:
  name: gcp
spec:
  provider:
    type: GCP
    gcp:
      project: example-project
      credentials:
        name: gcp-dns-credentials
  source:
    type: Service
    hostnameAnnotation: Allow
    service:
      serviceType: [LoadBalancer]
  domains:
    - filterType: Include
      matchType: Pattern
      pattern: '\.apps\.example\.com$'
    - filterType: Exclude
      matchType: Pattern
      pattern: '^internal'
