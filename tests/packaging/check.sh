#!/usr/bin/env bash
# Shows that the main job works however tracesweep is built or obtained. Each check but `deb`
# compiles the whole project, so CI runs only `deb` and `fetch`.
#   tests/packaging/check.sh [deb|fetch|no-otf2|no-mpi|clang|conda|in-conda]...
# `deb` packs $TSW_BUILD (default: build). The last two use the environment in $TSW_CONDA, or make
# one with micromamba.
set -Eeuo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
build=$(realpath "${TSW_BUILD:-$root/build}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
cp -r "$root/tests/data/legion/25.06-chain" "$scratch/logs"
cd "$scratch"
"$build/tracesweep" analyze logs -q -o reference.h5

quietly() {
    "$@" >log 2>&1 || { cat log && return 1; }
}

# The program must write what the usual build writes, and read that build's file.
main_job() {
    "$1" analyze logs -f -q -o run.h5
    "$1" verify -q run.h5 reference.h5
    "$1" report run.h5 -f -q -o report.html
    h5diff reference.h5 run.h5 /results
    h5diff reference.h5 run.h5 /trace
}

variant() {
    local folder=$1
    shift
    quietly cmake -S "$root" -B "$folder" -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O0 \
        -DTSW_WERROR=ON -DTSW_BUILD_TESTS=OFF "$@"
    quietly cmake --build "$folder" -j "$(nproc)"
    main_job "$folder/tracesweep"
}

refuses_otf2() {
    local code=0
    "$1/tracesweep" export run.h5 --format otf2 -o trace 2>log || code=$?
    ((code > 1))
    grep -q 'cannot write OTF2' log
}

check_deb() {
    quietly cpack --config "$build/CPackConfig.cmake" -B packages
    dpkg-deb --field packages/*.deb Depends | tee depends
    grep -q libhdf5 depends
    dpkg-deb --extract packages/*.deb from-deb
    main_job from-deb/usr/bin/tracesweep
    mkdir from-tar
    tar -xf packages/*.tar.gz -C from-tar --strip-components 1
    main_job from-tar/bin/tracesweep
}

# This one also leaves out every optional library.
check_fetch() {
    git clone -q "$root" origin
    git -C origin checkout -q -B main
    quietly cmake -S "$root/docs/examples" -B fetch -G Ninja -DCMAKE_C_FLAGS=-O0 \
        -DTRACESWEEP_GIT="file://$scratch/origin" -DTSW_WERROR=ON -DTSW_WITH_{OTF2,MPI}=OFF
    quietly cmake --build fetch -j "$(nproc)"
    fetch/hot_spots logs | grep solve_step
    local built=fetch/_deps/tracesweep-build
    main_job $built/tracesweep
    refuses_otf2 $built
    $built/tracesweep analyze logs -q -o preset.h5 --config "$root/configs/presets/ci.ini"
}

check_no-otf2() {
    variant no-otf2 -DTSW_WITH_OTF2=OFF
    refuses_otf2 no-otf2
}

check_no-mpi() {
    variant no-mpi -DTSW_WITH_MPI=OFF
    test ! -e no-mpi/tracesweep-mpi
}

check_clang() {
    variant clang -DCMAKE_C_COMPILER=clang
}

make_conda_environment() {
    prefix=${TSW_CONDA:-$scratch/environment}
    [[ -d $prefix ]] || quietly micromamba create -y -p "$prefix" \
        -f "$root/configs/packaging/environment.yml" libiconv
}

# The README's command, typed where a conda environment with its own iconv happens to be active.
check_in-conda() {
    make_conda_environment
    PATH=$prefix/bin:$PATH CONDA_PREFIX=$prefix TSW_BUILD=$scratch/in-conda quietly \
        "$root/bootstrap" demo -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O0
    main_job in-conda/tracesweep
}

check_conda() {
    make_conda_environment
    quietly micromamba run -p "$prefix" cmake -S "$root" -B conda -G Ninja -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_C_FLAGS=-O0 -DCMAKE_PREFIX_PATH="$prefix" -DTSW_WERROR=ON
    quietly micromamba run -p "$prefix" cmake --build conda -j "$(nproc)" \
        --target tracesweep libtracesweep
    ldd conda/tracesweep | grep "$prefix/lib/libhdf5"
    main_job conda/tracesweep
}

(($#)) || set -- deb fetch no-otf2 no-mpi clang conda in-conda
for name in "$@"; do
    echo "-- $name"
    "check_$name"
done
echo "ok: $*"
