version: '3'

tasks:
  up:
    desc: Start the sandbox in the background, and wait until it is ready
    cmd: {task: ':exec', vars: {HELPER: sandbox, COMMAND: 'sandbox:up'}}

  down:
    desc: Stop the sandbox and remove its folder
    cmd: {task: ':exec', vars: {HELPER: sandbox, COMMAND: 'sandbox:down'}}

  status:
    desc: Show whether the sandbox runs, and where
    cmd: {task: ':exec', vars: {HELPER: sandbox, COMMAND: 'sandbox:status'}}

  break:
    desc: Cause a fault to practise on (SCENARIO=quota, UNDO=1); without SCENARIO, list them
    cmd: {task: ':exec', vars: {HELPER: sandbox, COMMAND: 'sandbox:break'}}

  demo:
    desc: Start the sandbox and run setup against it
    # Setup runs without proxy settings, so its helpers are built before it.
    deps:
      - {task: ':build', for: [sandbox, prereq], vars: {HELPER: '{{.ITEM}}'}}
      - {task: ':build', vars: {HELPER: '{{if eq (lower (default "" .PLATFORM)) "aws"}}aws{{else}}azure{{end}}'}}
    cmd: {task: ':exec', vars: {HELPER: sandbox, COMMAND: demo}}
