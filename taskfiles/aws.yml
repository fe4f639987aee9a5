# task docs writes this file, out of tools/internal/config/tasks.
version: '3'

tasks:
  oidc:
    desc: Publish the issuer in its bucket, and register it with IAM
    cmd: {task: ':run', vars: {HELPER: aws, COMMAND: 'aws:oidc'}}

  infra:
    desc: Create the VPC, subnets, gateways, routes and private zones, and infra.json
    cmd: {task: ':run', vars: {HELPER: aws, COMMAND: 'aws:infra'}}

  iam:
    desc: Create the 7 roles and the worker profile, and iam.json
    cmd: {task: ':run', vars: {HELPER: aws, COMMAND: 'aws:iam'}}

  all:
    desc: Create everything that the cluster needs in AWS
    cmd: {task: ':run', vars: {HELPER: aws, COMMAND: 'aws:all'}}

  verify:
    desc: Exchange a token for each of the 8 subjects with STS, and check its role
    cmd: {task: ':run', vars: {HELPER: aws, COMMAND: 'aws:verify'}}

  delete-oidc:
    desc: Delete the issuer, its provider, and the roles that trust it
    cmd: {task: ':run', vars: {HELPER: aws, COMMAND: 'aws:delete-oidc'}}

  delete-infra:
    desc: Delete the network and private zones, and the roles that name those zones
    cmd: {task: ':run', vars: {HELPER: aws, COMMAND: 'aws:delete-infra'}}

  delete-iam:
    desc: Delete the roles and the worker profile
    cmd: {task: ':run', vars: {HELPER: aws, COMMAND: 'aws:delete-iam'}}

  cleanup:
    desc: Delete everything that hcpkit made in AWS for a cluster that is gone
    cmd: {task: ':run', vars: {HELPER: aws, COMMAND: 'aws:cleanup'}}

  orphans:
    desc: List what hcpkit made, in every region, for clusters that no longer exist
    cmd: {task: ':run', vars: {HELPER: aws, COMMAND: 'aws:orphans'}}
