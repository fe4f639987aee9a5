# A fuller version would keep a team's Taskfile from including this one. The build task checks Task's.
version: '3'

silent: true

includes:
  # The phases, from an empty account to day 2.
  prereq: taskfiles/prereq.yml
  azure: taskfiles/azure.yml
  aws: taskfiles/aws.yml
  mgmt: {taskfile: taskfiles/mgmt.yml, aliases: [mgmt-cluster]}
  cluster: taskfiles/cluster.yml
  day2: taskfiles/day2.yml
  # What can be added to them.
  dns: taskfiles/dns.yml
  fleet: taskfiles/fleet.yml
  karmada: taskfiles/karmada.yml
  sandbox: taskfiles/sandbox.yml

tasks:
  default:
    desc: Show a short tour
    cmd: . {{shellQuote .TASKFILE_DIR}}/scripts/tour.sh

  # task docs writes from here, out of tools/internal/config/tasks.
  # task docs writes up to here.

  test:
    desc: Run every test
    deps: [from-source]
    dir: '{{.TASKFILE_DIR}}'
    cmd: go test -count=1 -timeout=60m -ldflags='-s -w' ./...

  lint:
    desc: Run go vet, golangci-lint and shellcheck
    deps: [from-source]
    dir: '{{.TASKFILE_DIR}}'
    # A cache shared by clones replays findings under another clone's paths, where nolint comments may be gone.
    env: {GOLANGCI_LINT_CACHE: '{{.TASKFILE_DIR}}/.task/golangci-lint'}
    cmds:
      - go vet ./...
      - golangci-lint run
      - shellcheck .ci/run scripts/*.sh

  from-source:
    internal: true
    preconditions:
      - sh: test -f {{shellQuote .TASKFILE_DIR}}/go.mod
        msg: This task needs Go and hcpkit's source, which a release archive does not hold. Run it in a clone.

  # A release archive has no go.mod, and ships its helpers built.
  build:
    internal: true
    label: 'build-{{.HELPER}}'
    run: when_changed
    dir: '{{.TASKFILE_DIR}}'
    if: test -f {{shellQuote .TASKFILE_DIR}}/go.mod
    vars:
      # Task's --dry runs no command, but still works out variables.
      HCPKIT_DRY: {sh: '. {{shellQuote .TASKFILE_DIR}}/scripts/dry-notice.sh'}
    preconditions:
      - sh: '{{not (regexMatch `^v?3\.([1-4]?[0-9]|50)\.` .TASK_VERSION)}}'
        msg: hcpkit needs Task 3.51 or later. In a clone, go tool task runs a suitable one.
    sources:
      - go.mod
      - go.sum
      - 'tools/internal/**/*'
      - 'tools/{{.HELPER}}/**/*'
      - exclude: 'tools/**/*_test.go'
    generates: ['bin/{{.HELPER}}{{exeExt}}']
    cmd: HELPER={{.HELPER}}; PROGRAM=bin/{{.HELPER}}{{exeExt}}; . ./scripts/build.sh

  # Users' values reach helpers only as data in TASK_VARS, never through a command template.
  exec:
    internal: true
    interactive: true
    deps: [{task: build, vars: {HELPER: '{{.HELPER}}'}}]
    # What the environment holds already is left out, since one variable can hold only 128 KB.
    env: &task-vars
      TASK_VARS: >-
        {{$vars := dict}}{{range $name, $value := . -}}
        {{if or (not $value) (ne (toString $value) (env $name))}}{{$_ := set $vars $name $value}}{{end -}}
        {{end}}{{toJson $vars}}
    cmd: '{{shellQuote .TASKFILE_DIR}}/bin/{{.HELPER}}{{exeExt}} {{.COMMAND}}'

  exec-from-source:
    internal: true
    cmds:
      - task: from-source
      - {task: exec, vars: {HELPER: '{{.HELPER}}', COMMAND: '{{.COMMAND}}'}}

  # Like exec, but reports a broken settings file before a large helper is built.
  run:
    internal: true
    interactive: true
    deps: [{task: build, vars: {HELPER: prereq}}]
    env: *task-vars
    cmds:
      - '{{shellQuote .TASKFILE_DIR}}/bin/prereq{{exeExt}} readable'
      - {task: build, vars: {HELPER: '{{.HELPER}}'}}
      - '{{shellQuote .TASKFILE_DIR}}/bin/{{.HELPER}}{{exeExt}} {{.COMMAND}}'

  # Runs the helper of PLATFORM, which only a helper can read from the settings file.
  on-platform:
    internal: true
    interactive: true
    deps: [{task: build, vars: {HELPER: prereq}}]
    vars: {HCPKIT_PREREQ: '{{shellQuote .TASKFILE_DIR}}/bin/prereq{{exeExt}}'}
    env: *task-vars
    cmds:
      - '{{.HCPKIT_PREREQ}} readable {{.COMMAND}}'
      - {task: build, vars: {HELPER: azure}, if: 'test "$({{.HCPKIT_PREREQ}} platform)" = azure'}
      - {task: build, vars: {HELPER: aws}, if: 'test "$({{.HCPKIT_PREREQ}} platform)" = aws'}
      - '{{shellQuote .TASKFILE_DIR}}/bin/"$({{.HCPKIT_PREREQ}} platform)"{{exeExt}} {{.COMMAND}}'

  # Like on-platform if the settings ask for External DNS, and otherwise like run, which needs no cloud.
  on-platform-for-dns:
    internal: true
    deps: [{task: build, vars: {HELPER: prereq}}]
    vars: {HCPKIT_PREREQ: '{{shellQuote .TASKFILE_DIR}}/bin/prereq{{exeExt}}'}
    env: *task-vars
    cmds:
      - {task: run, vars: {HELPER: '{{.HELPER}}', COMMAND: '{{.COMMAND}}'}, if: '! {{.HCPKIT_PREREQ}} with-dns >/dev/null 2>&1'}
      - {task: on-platform, vars: {COMMAND: '{{.COMMAND}}'}, if: '{{.HCPKIT_PREREQ}} with-dns >/dev/null 2>&1'}
