# A pool for routers and monitoring, on any platform.
#   task day2:nodepool:apply FILE=config/nodepools/infra.yaml
# The namespace, cluster, release and machine come from the cluster.
apiVersion: hypershift.openshift.io/v1beta1
kind: NodePool
metadata:
  name: infra
spec:
  replicas: 2
  nodeLabels:
    node-role.kubernetes.io/infra: ""
  taints:
    - key: node-role.kubernetes.io/infra
      effect: NoSchedule
  management:
    autoRepair: true
