#!/usr/bin/env bash
# Installs the linters, and the programs that some journeys need, into FOLDER/bin.
# The sandbox fetches etcd and Kubernetes itself.
set -euo pipefail

tools="${1:?give the folder to install into}"

# from_conda NAME PROGRAM PACKAGE... installs the packages once, and links that program into bin.
from_conda() {
  local prefix="$tools/$1" program="$2"
  shift 2
  if [ ! -x "$prefix/bin/$program" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  fi
  ln -sf "$prefix/bin/$program" "$tools/bin/"
}

mkdir -p "$tools/bin"

from_conda golangci-lint golangci-lint golangci-lint
from_conda shellcheck shellcheck shellcheck
from_conda actionlint actionlint actionlint
from_conda gh gh gh
from_conda oc oc openshift-cli
from_conda jq jq jq
from_conda moto moto_server moto flask flask-cors

if ! command -v az >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq azure-cli >/dev/null
fi

if [ ! -x "$tools/azurite/node_modules/.bin/azurite-blob" ]; then
  npm install --prefix "$tools/azurite" --no-audit --no-fund --loglevel error azurite@3.35.0
fi
ln -sf "$tools/azurite/node_modules/.bin/azurite-blob" "$tools/bin/"
