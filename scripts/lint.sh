#!/usr/bin/env bash
# Runs go vet, golangci-lint, shellcheck and actionlint. scripts/install-test-tools.sh installs the last three.
set -euo pipefail
cd "$(dirname "$0")/.."

# A cache shared by clones replays findings under another clone's paths, where nolint comments may be gone.
export GOLANGCI_LINT_CACHE="$PWD/.task/golangci-lint"

# The linters then reuse what the helpers and the tests have compiled.
# shellcheck source=scripts/goflags.sh
. ./scripts/goflags.sh

go vet ./...
golangci-lint run
(cd tools/nogetter && golangci-lint run)
shellcheck .ci/run scripts/*.sh
actionlint config/github/hcpkit.yml
