# Publishes each labelled LoadBalancer Service in one Route 53 zone, under the Service's name.
#   task dns:operator:create FILE=config/externaldns/aws.yaml DNS_CREDS=aws-credentials
apiVersion: externaldns.olm.openshift.io/v1beta1
kind: ExternalDNS
metadata:
  name: aws
spec:
  provider:
    type: AWS
    aws:
      credentials:
        name: aws-dns-credentials
  source:
    type: Service
    fqdnTemplate: ['{{.Name}}.apps.example.com']
    labelFilter:
      matchLabels:
        dns: public
    service:
      serviceType: [LoadBalancer]
  domains:
    - filterType: Include
      matchType: Exact
      name: example.com # The zone's own name.
  # Where a private zone has the same name, choose by ID:
  # zones: [Z0000000000000000000]
