# A team's namespace, with the same quota and rights on each member that is named.
#
#   task karmada:propagate FILE=config/karmada/team.yaml MEMBERS=east-hc,west-hc
apiVersion: v1
kind: Namespace
metadata:
  name: payments
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: compute
  namespace: payments
spec:
  hard: {requests.cpu: '8', requests.memory: 32Gi}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: developers
  namespace: payments
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: payments-developers}
