#!/usr/bin/env bash
# Runs the engine's tests, and the journeys that run in one process, under the race detector. It needs a C compiler.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(./tools/internal/{engine,ui}/...)
if [ "${1:-}" = --no-journeys ]; then
  shift
else
  packages+=(./tools/sandbox/journeys/{golden,reliability})
fi

# The detector needs a build of its own, which is quicker if the large SDKs are not optimised.
# They stay instrumented: otherwise their copies of generic code, such as sync.Map's, cause false reports.
quick=()
for modules in github.com k8s.io sigs.k8s.io google.golang.org; do
  quick+=("-gcflags=$modules/...=-N -l -dwarf=false")
done

# These repeat one run many times, which would take minutes.
repetitive='AfterEveryWrite|TestAFifthOfAllRequests|TestSavedPlans|TestSync/aws'

go test -race -vet=off -count=1 -timeout=30m -ldflags='-s -w' "${quick[@]}" -skip "$repetitive" "$@" "${packages[@]}"
