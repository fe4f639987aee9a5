# What karmadactl register makes in the control plane, for the member NAME.
apiVersion: v1
kind: List
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: "system:karmada:NAME:agent"}
    rules:
      - {apiGroups: [cluster.karmada.io], resources: [clusters], resourceNames: ["NAME"], verbs: [get, delete]}
      - {apiGroups: [cluster.karmada.io], resources: [clusters], verbs: [create, list, watch]}
      - {apiGroups: [cluster.karmada.io], resources: [clusters/status], resourceNames: ["NAME"], verbs: [update]}
      - {apiGroups: [""], resources: [namespaces], verbs: [get]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: "system:karmada:NAME:agent"}
    roleRef: {kind: ClusterRole, name: "system:karmada:NAME:agent"}
    subjects: &agent [{kind: User, name: "system:karmada:agent:NAME"}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {namespace: karmada-cluster, name: "system:karmada:NAME:agent-secret"}
    rules:
      - {apiGroups: [""], resources: [secrets], resourceNames: ["NAME", NAME-impersonator], verbs: [get, patch]}
      - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {namespace: karmada-cluster, name: "system:karmada:NAME:agent-secret"}
    roleRef: {kind: Role, name: "system:karmada:NAME:agent-secret"}
    subjects: *agent
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {namespace: karmada-es-NAME, name: "system:karmada:NAME:agent-work"}
    rules:
      - {apiGroups: [work.karmada.io], resources: [works], verbs: [get, create, list, watch, update, delete]}
      - {apiGroups: [work.karmada.io], resources: [works/status], verbs: [patch, update]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {namespace: karmada-es-NAME, name: "system:karmada:NAME:agent-work"}
    roleRef: {kind: Role, name: "system:karmada:NAME:agent-work"}
    subjects: *agent
