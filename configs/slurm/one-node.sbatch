#!/bin/bash
# Analyses one run on one node. The arguments are those of `tracesweep analyze`:
#
#   sbatch one-node.sbatch logs/ -o run.h5
#   sbatch --mem=200G --cpus-per-task=64 one-node.sbatch logs/ -o run.h5
#
# tracesweep takes its threads and its memory limit from the allocation.

#SBATCH --job-name=tracesweep
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=00:30:00

# sbatch passes on the login shell's value, which would win over the allocation.
unset OMP_NUM_THREADS

# With exec, the signal at the time limit reaches tracesweep, and its exit code is the job's.
exec tracesweep analyze "$@"
