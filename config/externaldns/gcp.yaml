# Publishes annotated Services in Cloud DNS, except under internal.example.com.
# On OpenShift this works only on GCP, and only in the cluster's own project.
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
      matchType: Exact
      name: example.com # The zone's own name.
    - filterType: Exclude
      matchType: Exact
      name: internal.example.com
