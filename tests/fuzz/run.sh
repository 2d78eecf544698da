#!/bin/sh
# run.sh BUILD SECONDS SEED NAME...: runs each fuzzer. What it learns stays in BUILD/corpus/NAME.
set -u

build=$1 seconds=$2 seed=$3
shift 3
failed=0
for name; do
    corpus=$build/corpus/$name log=$build/$name.log
    mkdir -p "$corpus"
    [ ! -d "tests/fuzz/seeds/$name" ] || cp "tests/fuzz/seeds/$name"/* "$corpus"
    if "$build/tests/fuzz/fuzz_$name" -seed="$seed" -max_total_time="$seconds" -timeout=25 \
        -artifact_prefix="$build/$name-" "$corpus" >"$log" 2>&1; then
        echo "$name: $(tail -n 1 "$log")"
    else
        grep -v '^#[0-9]' "$log" | tail -n 80
        echo "$name: FAILED; see $log"
        failed=$((failed + 1))
    fi
done
echo "$(($# - failed)) passed, $failed failed"
[ $failed = 0 ]
