#!/bin/bash
# Analyses many runs, one in each task of a job array. LIST names one run's folder on each line:
#
#   sbatch --array=1-$(wc -l < runs.txt) array.sbatch runs.txt results/ [OPTION...]
#
# If line 3 is nightly/monday, its output is results/3-monday.h5.

#SBATCH --job-name=tracesweep
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=00:15:00

set -eu
list=${1:?name the list of runs}
results=${2:?name the folder for the results}
line=${SLURM_ARRAY_TASK_ID:?submit this with --array=1-N}
shift 2

run=$(awk -v line="$line" 'NR == line { sub(/\r$/, ""); print }' "$list")
if [[ -z $run ]]; then
    echo "$list: there is no run on line $line; lines count from 1" >&2
    exit 2
fi

# sbatch passes on the login shell's value, which would win over the allocation.
unset OMP_NUM_THREADS

mkdir -p "$results"
exec tracesweep analyze -o "$results/$line-$(basename -- "$run").h5" "$@" -- "$run"
