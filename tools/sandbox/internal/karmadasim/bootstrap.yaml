# What the chart and karmadactl init give the control plane, so that an agent can register with a bootstrap token.
apiVersion: v1
kind: List
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {namespace: kube-public, name: &info "system:karmada:bootstrap-signer-clusterinfo"}
    rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [cluster-info], verbs: [get]}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {namespace: kube-public, name: *info}
    roleRef: {kind: Role, name: *info}
    subjects: [{kind: User, name: "system:anonymous"}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: "system:karmada:agent-bootstrap"}
    roleRef: {kind: ClusterRole, name: "system:node-bootstrapper"}
    subjects: &bootstrappers [{kind: Group, name: "system:bootstrappers:karmada:default-cluster-token"}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: &first "system:karmada:certificatesigningrequest:autoapprover"}
    rules: [{apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/clusteragent], verbs: [create]}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: "system:karmada:agent-autoapprove-bootstrap"}
    roleRef: {kind: ClusterRole, name: *first}
    subjects: *bootstrappers
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: &renewal "system:karmada:certificatesigningrequest:selfautoapprover"}
    rules: [{apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/selfclusteragent], verbs: [create]}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: "system:karmada:agent-autoapprove-certificate-rotation"}
    roleRef: {kind: ClusterRole, name: *renewal}
    subjects: [{kind: Group, name: "system:karmada:agents"}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: &generator "system:karmada:agent-rbac-generator"}
    rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: *generator}
    roleRef: {kind: ClusterRole, name: *generator}
    subjects: [{kind: User, name: "system:karmada:agent:rbac-generator"}]
