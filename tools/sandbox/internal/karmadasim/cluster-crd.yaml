# Karmada serves this kind from an aggregated API server, and has no CRD for it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.cluster.karmada.io
spec:
  group: cluster.karmada.io
  scope: Cluster
  names: {kind: Cluster, plural: clusters, singular: cluster}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Version, type: string, jsonPath: .status.kubernetesVersion}
        - {name: Mode, type: string, jsonPath: .spec.syncMode}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 48, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
            spec:
              type: object
              required: [syncMode]
              properties:
                id: {type: string}
                syncMode: {type: string, enum: [Push, Pull]}
                apiEndpoint: {type: string, pattern: '^https?://[^@?#]+$'}
                proxyURL: {type: string, pattern: '^((https?|socks5)://.*)?$'}
                insecureSkipTLSVerification: {type: boolean}
                secretRef: &reference
                  type: object
                  required: [namespace, name]
                  properties:
                    namespace: {type: string, minLength: 1}
                    name: {type: string, minLength: 1}
                impersonatorSecretRef: *reference
                provider: &label {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$'}
                region: *label
                zones: {type: array, items: *label}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
