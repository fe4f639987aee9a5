# task docs writes this file, out of tools/internal/config/tasks.
version: '3'

tasks:
  validate:
    desc: Check settings, files, cloud and management cluster, and report every fault at once
    cmd: {task: ':on-platform', vars: {COMMAND: 'prereq:validate'}}

  keys:
    desc: Make the signing key pair, or recover it from the existing cluster
    cmd: {task: ':run', vars: {HELPER: cluster, COMMAND: 'prereq:keys'}}

  all:
    desc: Validate, then make the keys
    cmd: {task: ':on-platform', vars: {COMMAND: 'prereq:all'}}
