# Three clusters that ask for membership. `task karmada:demo` makes the same three.
#
#   task fleet:apply FLEET=config/karmada/fleet.yaml    creates and joins them
#   task karmada:join FLEET=config/karmada/fleet.yaml   joins them, if they exist
name: karmada-members
defaults:
  KARMADA_MEMBER: push
clusters:
  - PREFIX: east
  - PREFIX: west
  - PREFIX: edge
    KARMADA_MEMBER: pull
