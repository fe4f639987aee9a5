# Plans on a pull request, applies that plan on merge, and looks for drift at night.
# Copy it to .github/workflows/hcpkit.yml. hcpkit's docs/pipelines.md says what else it needs.
name: hcpkit

on:
  pull_request:
    branches: [main]
  push:
    branches: [main]
  schedule:
    - cron: '17 3 * * *'

permissions: {}

env:
  # Where you keep hcpkit's archive for linux-amd64, and the checksum from its .sha256 file.
  HCPKIT_ARCHIVE: https://example.com/hcpkit-linux-amd64.tar.gz
  HCPKIT_SHA256: replace-me

defaults:
  run:
    shell: bash

# No script holds an expression: every value reaches it as a variable.
jobs:
  scope:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: read
      contents: read
      pull-requests: read
    outputs:
      stages: ${{ steps.stages.outputs.stages }}
      pull: ${{ steps.reviewed.outputs.pull }}
      run: ${{ steps.reviewed.outputs.run }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Choose the stages
        id: stages
        env:
          # A pull request is checked out as its merge into main.
          BEFORE: ${{ github.event_name == 'push' && github.event.before || 'HEAD^' }}
        run: |
          chosen=()
          for stage in dev stage prod; do
            [ -e "clusters/$stage/settings.env" ] || continue
            if [ "$GITHUB_EVENT_NAME" != schedule ]; then
              changed=$(git diff --name-only "$BEFORE" HEAD -- "clusters/$stage" clusters/shared)
              [ -n "$changed" ] || continue
            fi
            chosen+=("$stage")
          done
          echo "stages=$(jq --null-input --compact-output '$ARGS.positional' --args "${chosen[@]}")" >> "$GITHUB_OUTPUT"
      - name: Find the reviewed plans
        id: reviewed
        if: github.event_name == 'push' && steps.stages.outputs.stages != '[]'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          api="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY"
          merged=$(gh api "$api/commits/$GITHUB_SHA/pulls" --jq 'map(select(.merged_at))[:1][] | "\(.number) \(.head.sha)"')
          if [ -z "$merged" ]; then
            echo "::error::This commit did not come from a pull request, so it has no reviewed plan."
            exit 1
          fi
          read -r pull head <<< "$merged"
          runs="$api/actions/workflows/hcpkit.yml/runs?event=pull_request&status=success&head_sha=$head"
          run=$(gh api "$runs" --jq '.workflow_runs | map(.id) | max // empty')
          if [ -z "$run" ]; then
            echo "::error::The last commit of pull request $pull has no successful plan."
            exit 1
          fi
          printf '%s\n' "pull=$pull" "run=$run" >> "$GITHUB_OUTPUT"

  plan:
    needs: scope
    if: github.event_name == 'pull_request' && needs.scope.outputs.stages != '[]'
    strategy: &each-stage
      fail-fast: false
      matrix:
        stage: ${{ fromJSON(needs.scope.outputs.stages) }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    environment: ${{ matrix.stage }}-read
    concurrency:
      group: hcpkit-plan-${{ matrix.stage }}-${{ github.event.number }}
      cancel-in-progress: true
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    env:
      STAGE: ${{ matrix.stage }}
    steps:
      - &checkout
        uses: actions/checkout@v6
        with:
          persist-credentials: false
      - &task
        uses: go-task/setup-task@v2
        with:
          version: 3.x
          repo-token: ${{ github.token }}
      - &install
        name: Install hcpkit
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --retry 3 --output hcpkit.tar.gz "$HCPKIT_ARCHIVE"
          sha256sum --check <<< "$HCPKIT_SHA256  hcpkit.tar.gz"
          mkdir hcpkit
          tar -xzf hcpkit.tar.gz -C hcpkit --strip-components 1
          echo "HCPKIT_HOME=$PWD/hcpkit" >> "$GITHUB_ENV"
      - &settings
        name: Point at the stage
        env:
          KUBECONFIG_TEXT: ${{ secrets.MGMT_KUBECONFIG }}
          PULL_SECRET_TEXT: ${{ secrets.PULL_SECRET }}
        run: |
          umask 077
          printf '%s\n' "${KUBECONFIG_TEXT:?The environment lacks the secret MGMT_KUBECONFIG.}" > "$RUNNER_TEMP/kubeconfig"
          printf '%s\n' "${PULL_SECRET_TEXT:?The environment lacks the secret PULL_SECRET.}" > "$RUNNER_TEMP/pull-secret.json"
          {
            echo "MGMT_KUBECONFIG=$RUNNER_TEMP/kubeconfig"
            echo "PULL_SECRET=$RUNNER_TEMP/pull-secret.json"
            echo "OUTPUT_DIR=$RUNNER_TEMP/output"
            echo "ENV_FILE=clusters/$STAGE/settings.env"
            if [ -e "clusters/$STAGE/fleet.yaml" ]; then echo "FLEET=clusters/$STAGE/fleet.yaml"; fi
          } >> "$GITHUB_ENV"
      - name: Plan
        env: &identity
          AZURE_CLIENT_ID: ${{ vars.AZURE_CLIENT_ID }}
          AWS_ROLE_ARN: ${{ vars.AWS_ROLE_ARN }}
        run: |
          plans="$RUNNER_TEMP/plans"
          mkdir "$plans"
          # plan TASK CLUSTERS. Task follows a failure with a line for GitHub, which is no part of the plan.
          plan() {
            local file="$plans/${1/:/-}"
            echo "$2" > "$file.only"
            ONLY="$2" task -t "$HCPKIT_HOME" -x "$1" AS_READER=1 OUTPUT=markdown PLAN_OUT="$file.json" |
              sed '/^::error /d' | tee "$file.md" >> "$GITHUB_STEP_SUMMARY"
          }
          # A cluster that is still to be created takes one task, and a running one another. A fleet may hold both.
          if [ -n "$FLEET" ]; then
            status=$(task -t "$HCPKIT_HOME" -x fleet:status OUTPUT=json)
            new=$(jq --slurp --raw-output 'map(select(.listed and (.exists | not)).name) | join(",")' <<< "$status")
            running=$(jq --slurp --raw-output 'map(select(.listed and .exists).name) | join(",")' <<< "$status")
            if [ -n "$new" ]; then plan fleet:apply "$new"; fi
            if [ -n "$running" ]; then plan fleet:sync "$running"; fi
          elif ! steps=$(task -t "$HCPKIT_HOME" -x plan AS_READER=1 OUTPUT=json); then
            plan setup "" # It fails the same way, and puts the cause on the pull request.
            exit 1
          else
            action=$(jq --raw-output 'select(.step == "cluster/hosted-cluster").action' <<< "$steps")
            if [ "$action" = create ]; then plan setup ""; else plan sync ""; fi
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: plans-${{ github.event.number }}-${{ matrix.stage }}
          path: ${{ runner.temp }}/plans
          if-no-files-found: error
          overwrite: true
      - name: Show the plan on the pull request
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL: ${{ github.event.number }}
        run: |
          for file in "$RUNNER_TEMP"/plans/*.md; do
            [ -s "$file" ] || continue
            gh api "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$PULL/comments" --field "body=@$file" --silent
          done

  # The check to require of a pull request. Those of `plan` are named after whichever stages it touches.
  planned:
    needs: [scope, plan]
    if: always() && github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - if: contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')
        run: exit 1

  apply-dev:
    needs: scope
    if: github.event_name == 'push' && contains(fromJSON(needs.scope.outputs.stages), 'dev')
    runs-on: ubuntu-latest
    environment: dev
    concurrency: hcpkit-apply-dev
    permissions: &to-apply
      actions: read
      contents: read
      id-token: write
    env:
      STAGE: dev
    steps: &apply
      - *checkout
      - *task
      - *install
      - *settings
      - uses: actions/download-artifact@v8
        with:
          name: plans-${{ needs.scope.outputs.pull }}-${{ env.STAGE }}
          path: ${{ runner.temp }}/plans
          run-id: ${{ needs.scope.outputs.run }}
          github-token: ${{ github.token }}
      - name: Apply
        env: *identity
        run: |
          # A cancelled job signals only this shell, and Task does not pass a signal on.
          set -m
          trap 'kill -TERM -- -$!; wait' INT TERM
          for name in setup sync fleet:apply fleet:sync; do
            file="$RUNNER_TEMP/plans/${name/:/-}"
            [ -e "$file.json" ] || continue
            ONLY=$(cat "$file.only") task -t "$HCPKIT_HOME" -x "$name" PLAN="$file.json" &
            wait $!
          done

  # Each stage waits for those before it. One that the pull request did not touch is skipped, and holds nothing up.
  apply-stage:
    needs: [scope, apply-dev]
    if: >-
      !cancelled() && !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled') &&
      github.event_name == 'push' && contains(fromJSON(needs.scope.outputs.stages), 'stage')
    runs-on: ubuntu-latest
    environment: stage
    concurrency: hcpkit-apply-stage
    permissions: *to-apply
    env:
      STAGE: stage
    steps: *apply

  apply-prod:
    needs: [scope, apply-dev, apply-stage]
    if: >-
      !cancelled() && !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled') &&
      github.event_name == 'push' && contains(fromJSON(needs.scope.outputs.stages), 'prod')
    runs-on: ubuntu-latest
    environment: prod
    concurrency: hcpkit-apply-prod
    permissions: *to-apply
    env:
      STAGE: prod
    steps: *apply

  drift:
    needs: scope
    if: github.event_name == 'schedule' && needs.scope.outputs.stages != '[]'
    strategy: *each-stage
    runs-on: ubuntu-latest
    timeout-minutes: 30
    environment: ${{ matrix.stage }}-read
    permissions:
      contents: read
      id-token: write
    env:
      STAGE: ${{ matrix.stage }}
    steps:
      - *checkout
      - *task
      - *install
      - *settings
      - name: Drift
        env: *identity
        run: |
          # Without -x, Task would exit 201 for a difference and for a failure alike.
          code=0
          task -t "$HCPKIT_HOME" -x "${FLEET:+fleet:}drift" AS_READER=1 OUTPUT=markdown |
            sed '/^::error /d' >> "$GITHUB_STEP_SUMMARY" || code=$?
          case $code in
            0) ;;
            2) echo "::error title=Drift::$STAGE differs from its settings. The summary of this job shows how." ;;
            *) echo "::error::$STAGE could not be compared with its settings." ;;
          esac
          exit "$code"
