apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: externaldnses.externaldns.olm.openshift.io}
spec:
  group: externaldns.olm.openshift.io
  scope: Cluster
  names: {kind: ExternalDNS, plural: externaldnses}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: external-dns}
rules:
  - {apiGroups: [''], resources: [services], verbs: [get, list, watch]}
  - {apiGroups: [route.openshift.io], resources: [routes], verbs: [get, list, watch]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: external-dns-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: external-dns}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: external-dns}
subjects:
  - {kind: Group, name: 'system:serviceaccounts:external-dns-operator'}
---
apiVersion: v1
kind: Service
metadata: {name: webhook-service}
spec:
  selector: {name: external-dns-operator}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: v1
kind: Service
metadata:
  name: metrics
  annotations: {service.beta.openshift.io/serving-cert-secret-name: metrics}
spec:
  selector: {name: external-dns-operator}
  ports: [{port: 8443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: external-dns-operator}
spec:
  selector: {matchLabels: {name: external-dns-operator}}
  template:
    metadata: {labels: {name: external-dns-operator}}
    spec:
      serviceAccountName: external-dns-operator
      securityContext: {runAsNonRoot: true}
      containers:
        - name: kube-rbac-proxy
          image: registry.example.com/proxy:v1
          volumeMounts: [{name: metrics-cert, mountPath: /certs}]
        - name: external-dns-operator
          image: registry.example.com/published:v1
      volumes:
        - {name: metrics-cert, secret: {secretName: metrics}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: validating-webhook-configuration}
webhooks:
  - name: vexternaldns.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: webhook-service, namespace: system}}
    rules:
      - {apiGroups: [externaldns.olm.openshift.io], apiVersions: [v1beta1], resources: [externaldnses], operations: [CREATE, UPDATE]}
