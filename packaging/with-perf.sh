#!/bin/sh
# with-perf.sh STACKTOP COMMAND...: runs the command, through sudo if this user may not profile.
set -eu

stacktop=$1
shift
if report=$("$stacktop" --check) || [ "$(id -u)" = 0 ]; then
    exec "$@"
fi
echo "This user may not use perf events here:" >&2
echo "$report" | sed -n '2s/^ */    /p' >&2
if ! command -v sudo >/dev/null; then
    echo "There is no sudo. As root, run: $*" >&2
    exit 1
fi
echo "Going through sudo. No setting is changed." >&2
exec sudo "$@"
