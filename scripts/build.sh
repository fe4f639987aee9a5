# shellcheck shell=bash
# Builds tools/$HELPER into bin/, or all the helpers in $BESIDE if that is set, and shows signs of life meanwhile.
# Task reads this with its own shell, so it needs no bash.
set -o pipefail

if ! command -v go >/dev/null; then
  echo 'Go is not on PATH, and a clone of hcpkit builds its helpers with it.' >&2
  echo 'Install Go, or use a release archive, which needs none.' >&2
  exit 1
fi

# shellcheck source=scripts/goflags.sh
. ./scripts/goflags.sh

helpers=${BESIDE:-$HELPER}

# Another task may be about to run a helper, so each is built aside and then renamed into place.
mkdir -p bin .task/built
aside=$(mktemp -d .task/building.XXXXXX) || exit
trap 'rm -rf "$aside"' EXIT

programs=()
for helper in $helpers; do
  # Task has stored the checksum already, so a file in .task/built tells a finished build from a killed one.
  rm -f ".task/built/$helper"
  # The copy only saves Go from linking a helper that is current, so the build can do without it.
  [ ! -e "bin/$helper" ] || cp "bin/$helper" "$aside/" || rm -f "$aside/$helper"
  programs+=("./tools/$helper")
done

# Go names each module and package. Counting them shows life without filling the screen.
go build -v -ldflags='-s -w' -o "$aside/" "${programs[@]}" 2>&1 | while IFS= read -r line; do
  [ $((++lines)) != 1 ] || echo "Building bin/${helpers// /, bin/} (the first build takes a few minutes)"
  case $line in
    'go: downloading '*) [ $((++modules % 25)) != 1 ] || echo '  downloading modules' ;;
    *[[:space:]]*) printf '%s\n' "$line" ;;
    *) [ $((++packages % 100)) != 0 ] || echo "  $packages packages compiled" ;;
  esac
done >&2 || exit

mv -f "$aside"/* bin/ || exit
for helper in $helpers; do
  : >".task/built/$helper"
done
