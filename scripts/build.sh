# shellcheck shell=bash
# Builds tools/$HELPER as $PROGRAM, and shows signs of life meanwhile.
# Task reads this with its own shell, so it needs no bash.
set -o pipefail

if ! command -v go >/dev/null; then
  echo 'Go is not on PATH, and a clone of hcpkit builds its helpers with it.' >&2
  echo 'Install Go, or use a release archive, which needs none.' >&2
  exit 1
fi

echo "Building bin/$HELPER (the first build takes a few minutes)" >&2
# Task has stored the checksum already, so an old helper must not survive a killed build.
rm -f "$PROGRAM"

# Go names each module and package. Counting them shows life without filling the screen.
go build -v -ldflags='-s -w' -o "$PROGRAM" "./tools/$HELPER" 2>&1 | while IFS= read -r line; do
  case $line in
    'go: downloading '*) [ $((++modules % 25)) != 1 ] || echo "  bin/$HELPER: downloading modules" ;;
    *[[:space:]]*) printf '%s\n' "$line" ;;
    *) [ $((++packages % 75)) != 0 ] || echo "  bin/$HELPER: $packages packages compiled" ;;
  esac
done >&2
