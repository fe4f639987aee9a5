#!/usr/bin/env bash
# Runs go vet, golangci-lint and shellcheck. scripts/install-test-tools.sh installs the last two.
set -euo pipefail
cd "$(dirname "$0")/.."

# A cache shared by clones replays findings under another clone's paths, where nolint comments may be gone.
export GOLANGCI_LINT_CACHE="$PWD/.task/golangci-lint"

go vet ./...
golangci-lint run
shellcheck .ci/run scripts/*.sh
