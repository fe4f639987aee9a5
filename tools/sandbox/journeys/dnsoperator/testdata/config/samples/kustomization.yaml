# The traps of the operator's samples: two versions of one object, no credentials, and several providers.
resources:
  - samples.yaml
