#!/usr/bin/env bash
# Looks for data races: builds with ThreadSanitizer and clang's OpenMP runtime in FOLDER, and runs
# every command with four threads on all three formats. Archer, which comes with that runtime, tells
# ThreadSanitizer how OpenMP synchronises.
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
build=$(realpath -m "${1:?usage: races.sh FOLDER}")

CC=clang cmake -S "$source" -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=Sanitize -DTSW_WITH_MPI=OFF \
    -DCMAKE_C_FLAGS="-O1 -gline-tables-only" -DTSW_SANITIZE=thread >/dev/null
cmake --build "$build" -j "$(nproc)" --target tracesweep generate-legion generate-massif generate-otf2

OMP_TOOL_LIBRARIES=$(realpath "$(clang -print-resource-dir)/../../libarcher.so")
export OMP_TOOL_LIBRARIES OMP_WAIT_POLICY=passive
export TSAN_OPTIONS="ignore_noninstrumented_modules=1 exitcode=66"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# Large enough that every loop is cut into several tasks.
"$build/generate-legion" --nodes 3 --records 3e5 --gzip 1 --skew-us 500 legion
"$build/generate-legion" --nodes 1 --records 2e5 --gzip 1 legion-one
"$build/generate-legion" --nodes 2 --records 1e5 --ascii legion-ascii
"$build/generate-otf2" --locations 6 --events 3e5 otf2
"$build/generate-massif" --processes 2 --megabytes 8 massif

failures=0
check() {
    echo "tracesweep $*"
    "$build/tracesweep" "$@" -j 4 >/dev/null || failures=$((failures + 1))
}

ARCHER_OPTIONS=verbose=1 "$build/tracesweep" stats massif -j 4 >archer.txt || true
grep -q 'Archer detected' archer.txt || { echo "Archer did not start" >&2 && exit 2; }

data=$source/tests/data
for run in legion legion-one legion-ascii otf2 massif "$data/legion/23.06-chain-spy" \
    "$data/legion/21.03-stencil-2n" "$data/otf2/openmp-ompt" "$data/otf2/halo-split"; do
    check analyze "$run" -f -o run.h5
    check verify run.h5
    check analyze run.h5 --nodes 0 --stop-trim 200ms -f -o part.h5
    check compare part.h5 run.h5
    check trend run.h5 run.h5
    [[ $run == massif ]] || check whatif run.h5
    check report run.h5 -f -o report.html
    for format in csv perfetto otf2; do
        check export run.h5 --format "$format" -f -o "exported-$format"
    done
done
check export massif --alloc-fn 'Part1*' --format massif-json -o massif.json

echo "$failures commands failed or raced"
((failures == 0))
