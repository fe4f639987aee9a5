# What a plan and a drift report read on the management cluster, for the service account hcpkit-read in kube-system.
# Repeat the last two objects for each other CLUSTER_NAMESPACE.
apiVersion: v1
kind: ServiceAccount
metadata: {name: hcpkit-read, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hcpkit-read}
rules:
  - apiGroups: [""]
    resources: [configmaps, events, namespaces, nodes, pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [external-dns-credentials]
    verbs: [get]
  - apiGroups:
      - apiextensions.k8s.io
      - apps
      - batch
      - cluster.x-k8s.io
      - hypershift.openshift.io
      - rbac.authorization.k8s.io
      - storage.k8s.io
    resources: ["*"]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: hcpkit-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hcpkit-read}
subjects: [{kind: ServiceAccount, name: hcpkit-read, namespace: kube-system}]
---
# A plan compares the clusters' keys and pull secrets, so it has to read them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hcpkit-read-secrets}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list]
---
apiVersion: v1
kind: Namespace
metadata: {name: clusters}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: hcpkit-read-secrets, namespace: clusters}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hcpkit-read-secrets}
subjects: [{kind: ServiceAccount, name: hcpkit-read, namespace: kube-system}]
