#!/bin/sh
# Runs every test. Arguments, such as -json, are for go test.
set -eu
cd "$(dirname "$0")/.."

# At Go's default, the sandboxes' servers spend a sixth of their time collecting garbage.
# At the compiler's setting, which is higher, so many of them would take much memory.
in_tests="env GOGC=${GOGC:-200}"

# shellcheck source=scripts/goflags.sh
. ./scripts/goflags.sh

# A journey spends part of its time waiting, so two more packages than processors keep them busy.
at_once=$(($(getconf _NPROCESSORS_ONLN) + 2))

exec go test -count=1 -vet=off -timeout=60m -ldflags='-s -w' -p "$at_once" -exec "$in_tests" "$@" ./...
