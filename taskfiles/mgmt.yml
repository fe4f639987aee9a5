version: '3.51.0'

tasks:
  verify-access:
    desc: Check your rights on the management cluster, its storage and its APIs
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'mgmt:verify-access'}}

  check-capacity:
    desc: Show how many more control planes fit on the management cluster
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'mgmt:check-capacity'}}

  install:
    desc: Install the HyperShift operator, unless one is there
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'mgmt:install'}}

  verify:
    desc: Check that the operator runs, and show which releases it supports
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'mgmt:verify'}}

  setup:
    desc: Check the management cluster, install the operator and verify it
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'mgmt:setup'}}

  upgrade:
    desc: Change the operator's image (HYPERSHIFT_IMAGE) or add a PLATFORM, keeping its other options
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'mgmt:upgrade'}}

  render:
    desc: Print the operator's manifests, without Secrets, for GitOps
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'mgmt:render'}}

  check-hosted-clusters:
    desc: Fail if any HostedCluster exists, as cleanup does
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'mgmt:check-hosted-clusters'}}

  cleanup:
    desc: Remove the operator that hcpkit installed (DELETE_CRDS=1 also its unused CRDs)
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'mgmt:cleanup'}}
