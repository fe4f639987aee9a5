# task docs writes this file, out of tools/internal/config/tasks.
version: '3'

tasks:
  operator:install:
    desc: Install the ExternalDNS Operator (METHOD=olm or direct, TARGET=mgmt or hosted)
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'dns:operator:install'}}

  operator:create:
    desc: Create an ExternalDNS and its credentials (PROVIDER, DNS_CREDS), or update them
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'dns:operator:create'}}

  operator:status:
    desc: Show whether the ExternalDNS Operator and each ExternalDNS work
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'dns:operator:status'}}

  operator:renew-cert:
    desc: Renew the webhook certificate of a direct install, if it is due
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'dns:operator:renew-cert'}}

  operator:delete:
    desc: Delete an ExternalDNS (PROVIDER, DNS_INSTANCE or FILE) and its credentials
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'dns:operator:delete'}}

  operator:uninstall:
    desc: Remove the ExternalDNS Operator that hcpkit installed
    cmd: {task: ':run', vars: {HELPER: mgmt, COMMAND: 'dns:operator:uninstall'}}

  rotate-credentials:
    desc: Replace the secret of the hosted clusters' external-dns, and revoke the old one
    cmd: {task: ':on-platform', vars: {COMMAND: 'dns:rotate-credentials'}}
