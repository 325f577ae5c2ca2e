# `go test -exec` starts this in place of each test binary. It keeps the binary, and notes how Go would have run it.
set -e
kept=$(mktemp -d "$(dirname "$0")/package.XXXXXX")
ln "$1" "$kept/${1##*/}" 2>/dev/null || cp "$1" "$kept/"
env -0 >"$kept/environment"
printf '%s\0' "$PWD" "$@" >"$kept/arguments"
