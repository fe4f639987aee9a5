# task docs writes this file, out of tools/internal/config/tasks.
version: '3'

tasks:
  oidc:
    desc: Publish the issuer, and read it back anonymously
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:oidc'}}

  identities:
    desc: Create the 7 managed identities and workload-identities.json
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:identities'}}

  federated-creds:
    desc: Create the 12 federated credentials
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:federated-creds'}}

  infra:
    desc: Create the groups, network, private zone and load balancer, and infra.json
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:infra'}}

  roles:
    desc: Create the 15 role assignments
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:roles'}}

  all:
    desc: Create everything that the cluster needs in Azure
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:all'}}

  verify:
    desc: Exchange a token for each of the 12 subjects with Entra, and check its roles
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:verify'}}

  list-identities:
    desc: List the managed identities
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:list-identities'}}

  list-federated-creds:
    desc: List the federated credentials
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:list-federated-creds'}}

  orphans:
    desc: List what hcpkit made for clusters that no longer exist
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:orphans'}}

  delete-oidc:
    desc: Delete the issuer, and the federated credentials that trust it
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:delete-oidc'}}

  delete-federated-creds:
    desc: Delete the federated credentials
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:delete-federated-creds'}}

  delete-roles:
    desc: Delete the role assignments
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:delete-roles'}}

  delete-identities:
    desc: Delete the identities, with their credentials and roles
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:delete-identities'}}

  delete-infra:
    desc: Delete the groups, network, private zone and load balancer
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:delete-infra'}}

  cleanup:
    desc: Delete everything that hcpkit made in Azure for a cluster that is gone
    cmd: {task: ':run', vars: {HELPER: azure, COMMAND: 'azure:cleanup'}}
