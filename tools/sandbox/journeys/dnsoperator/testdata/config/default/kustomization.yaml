# A small stand-in for the operator's manifests, with the traps of the real ones.
namespace: external-dns-operator
resources:
  - operator.yaml
