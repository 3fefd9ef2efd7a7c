#!/bin/bash
# Queues an analysis behind a profiled job, and prints the analysis's job id. Run it on the login
# node; the arguments after the id are those of `tracesweep analyze`:
#
#   job=$(sbatch --parsable my-application.sbatch)
#   after-job.sh "$job" logs/ -o run.h5
#
# Name the logs' folder, not a glob: they do not exist yet. With afterany the analysis also runs when
# the job fails or meets its time limit, which is when a profile is wanted most. A killed Legion job
# leaves timings only if it ran with -lg:prof_footprint 1.
#
# Options for sbatch go in ANALYSIS_SBATCH, as in ANALYSIS_SBATCH="--mem=200G --partition=short".

set -eu
job=${1:?name the id of the profiled job}
shift
read -ra options <<<"${ANALYSIS_SBATCH:-}"

# Where there are several clusters, --parsable prints "ID;CLUSTER". A dependency only holds within one.
if [[ $job == *";"* ]]; then
    options+=("--clusters=${job#*;}")
fi
exec sbatch --parsable --dependency="afterany:${job%%;*}" ${options[@]+"${options[@]}"} \
    "$(dirname -- "$0")/one-node.sbatch" "$@"
