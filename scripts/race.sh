#!/usr/bin/env bash
# Runs the engine's tests, and the journeys that call hcpkit in their own process, under the race detector.
# It needs a C compiler.
set -euo pipefail
cd "$(dirname "$0")/.."

# The detector needs a build of its own. The large SDKs are compiled plainly and quickly, since it is our code that it should watch.
quick=()
for modules in github.com k8s.io sigs.k8s.io google.golang.org; do
  quick+=("-gcflags=$modules/...=-race=false -N -l -dwarf=false")
done

go test -race -vet=off -count=1 -timeout=30m -ldflags='-s -w' "${quick[@]}" "$@" \
  ./tools/internal/{engine,ui}/... ./tools/sandbox/journeys/golden ./tools/sandbox/journeys/reliability
