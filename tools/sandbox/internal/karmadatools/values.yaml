# The defaults of Karmada's two charts, for the values that the stand-in reads.
kubectl:
  image: {registry: docker.io, repository: bitnamisecure/kubectl, tag: latest}
staticResourceJob: {ttlSecondsAfterFinished: 10}
etcd:
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {labelSelector: {matchLabels: {app: etcd}}, topologyKey: kubernetes.io/hostname}
  internal:
    replicaCount: 1
    image: {registry: registry.k8s.io, repository: etcd, tag: 3.6.6-0}
apiServer:
  replicaCount: 1
  image: {registry: registry.k8s.io, repository: kube-apiserver, tag: v1.35.2}
  strategy: {rollingUpdate: {maxUnavailable: 1, maxSurge: 1}}
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {labelSelector: {matchLabels: {app: karmada-apiserver}}, topologyKey: kubernetes.io/hostname}
kubeControllerManager:
  replicaCount: 1
  image: {registry: registry.k8s.io, repository: kube-controller-manager, tag: v1.35.2}
  strategy: &surge {rollingUpdate: {maxUnavailable: 0, maxSurge: 50%}}
aggregatedApiServer:
  replicaCount: 1
  image: {registry: docker.io, repository: karmada/karmada-aggregated-apiserver, tag: v1.18.1}
  strategy: *surge
controllerManager:
  replicaCount: 1
  image: {registry: docker.io, repository: karmada/karmada-controller-manager, tag: v1.18.1}
  strategy: *surge
scheduler:
  replicaCount: 1
  image: {registry: docker.io, repository: karmada/karmada-scheduler, tag: v1.18.1}
  strategy: *surge
webhook:
  replicaCount: 1
  image: {registry: docker.io, repository: karmada/karmada-webhook, tag: v1.18.1}
  strategy: *surge
operator:
  replicaCount: 1
  image: {registry: docker.io, repository: karmada/karmada-operator, tag: v1.18.1}
  strategy: *surge
