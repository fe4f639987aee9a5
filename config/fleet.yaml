# yaml-language-server: $schema=fleet.schema.json
#
# Copy this file, list your clusters, and run: task fleet:plan FLEET=my-fleet.yaml
# The names are those of .env, which still gives whatever is not set here,
# such as PARENT_DNS_ZONE and the credentials. docs/fleets.md has the rest.

defaults:
  LOCATION: eastus
  RELEASE_IMAGE: 4.21.0

# fleet:upgrade goes in this order, so put first the cluster that matters least.
clusters:
  - PREFIX: team-a

  - PREFIX: team-b
    NODE_POOL_REPLICAS: 3
    TAGS: {team: payments}
    # Each takes the arguments of day2:nodepool:add, and is named <CLUSTER_NAME>-<NODEPOOL>.
    nodePools:
      - NODEPOOL: infra
        REPLICAS: 1
        VM_SIZE: Standard_D8s_v5
        LABELS: {tier: infra}
        TAINTS: ['dedicated=infra:NoSchedule']
