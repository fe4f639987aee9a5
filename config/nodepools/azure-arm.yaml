# An autoscaled pool of Arm machines in one Azure zone. It needs a -multi release.
apiVersion: hypershift.openshift.io/v1beta1
kind: NodePool
metadata:
  name: arm
spec:
  arch: arm64
  autoScaling:
    min: 1
    max: 3
  platform:
    azure:
      vmSize: Standard_D4ps_v5
      availabilityZone: "1"
      osDisk:
        sizeGiB: 128
