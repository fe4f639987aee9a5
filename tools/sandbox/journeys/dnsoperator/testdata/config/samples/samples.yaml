apiVersion: externaldns.olm.openshift.io/v1beta1
kind: ExternalDNS
metadata: {name: routes}
spec:
  provider: {type: AWS}
  source: {type: OpenShiftRoute}
  intervalSeconds: 120
---
apiVersion: externaldns.olm.openshift.io/v1alpha1
kind: ExternalDNS
metadata: {name: routes}
spec:
  provider: {type: AWS}
  source: {type: OpenShiftRoute}
---
apiVersion: externaldns.olm.openshift.io/v1alpha1
kind: ExternalDNS
metadata: {name: shops}
spec:
  provider: {type: AWS, aws: {credentials: {name: shared}}}
  source: {type: Service, fqdnTemplate: ['{{.Name}}.shops.example.com']}
---
apiVersion: externaldns.olm.openshift.io/v1alpha1
kind: ExternalDNS
metadata: {name: banks}
spec:
  provider: {type: AWS, aws: {credentials: {name: shared}}}
  source: {type: Service, fqdnTemplate: ['{{.Name}}.banks.example.com']}
---
apiVersion: externaldns.olm.openshift.io/v1beta1
kind: ExternalDNS
metadata: {name: elsewhere}
spec:
  provider: {type: GCP}
  source: {type: OpenShiftRoute}
