# task docs writes this file, out of tools/internal/config/tasks.
version: '3'

tasks:
  plan:
    desc: Show what fleet:apply would change for the clusters in FLEET (ONLY= selects some)
    cmd: {task: ':on-platform', vars: {COMMAND: 'fleet:plan'}}

  apply:
    desc: Create or repair every cluster in FLEET, side by side
    cmd: {task: ':on-platform', vars: {COMMAND: 'fleet:apply'}}

  status:
    desc: Show how each cluster in FLEET is doing
    cmd: {task: ':on-platform', vars: {COMMAND: 'fleet:status'}}

  drift:
    desc: Compare what exists with FLEET (task -x fleet:drift exits 2 on a difference)
    cmd: {task: ':on-platform', vars: {COMMAND: 'fleet:drift'}}

  sync:
    desc: Make each running cluster in FLEET match the file, with new releases in WAVES (asks first)
    cmd: {task: ':on-platform', vars: {COMMAND: 'fleet:sync'}}

  upgrade:
    desc: Bring each cluster in FLEET to its RELEASE_IMAGE in WAVES, and stop at the first failure
    cmd: {task: ':on-platform', vars: {COMMAND: 'fleet:upgrade'}}

  destroy:
    desc: Delete the clusters in FLEET, and all that hcpkit made for them in the cloud
    cmd: {task: ':on-platform', vars: {COMMAND: 'fleet:destroy'}}
