# A pool of memory-optimised machines on AWS, replaced two at a time.
# The subnet and instance profile come from the cluster.
apiVersion: hypershift.openshift.io/v1beta1
kind: NodePool
metadata:
  name: memory
spec:
  replicas: 2
  management:
    replace:
      strategy: RollingUpdate
      rollingUpdate:
        maxSurge: 2
        maxUnavailable: 0
  platform:
    aws:
      instanceType: r5.xlarge
      rootVolume:
        size: 200
