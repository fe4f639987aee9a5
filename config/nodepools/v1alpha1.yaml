# A manifest as older guides wrote it. It is converted on the way: nodeCount becomes replicas.
apiVersion: hypershift.openshift.io/v1alpha1
kind: NodePool
metadata:
  name: extra
spec:
  nodeCount: 1
