# Publishes annotated Services through a BlueCat gateway. Red Hat ships this provider as a technology preview.
#   task dns:operator:create FILE=config/externaldns/bluecat.yaml DNS_CREDS=bluecat.json
apiVersion: externaldns.olm.openshift.io/v1beta1
kind: ExternalDNS
metadata:
  name: bluecat
spec:
  provider:
    type: BlueCat
    blueCat:
      configFile:
        name: bluecat-dns-credentials
  source:
    type: Service
    hostnameAnnotation: Allow
    service:
      serviceType: [LoadBalancer]
  domains:
    - filterType: Include
      matchType: Exact
      name: example.com # The zone's own name.
