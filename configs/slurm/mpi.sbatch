#!/bin/bash
# Analyses one run that is too large for one node. The arguments are those of `tracesweep analyze`:
#
#   sbatch --nodes=8 mpi.sbatch logs/ -o run.h5
#
# Every node must see the logs and the output's folder under the same paths. One rank per node, with
# all its cores as threads, exchanges the least.

#SBATCH --job-name=tracesweep
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --mem=0
#SBATCH --time=01:00:00

# sbatch passes on the login shell's value, which would win over the allocation.
unset OMP_NUM_THREADS

# From Slurm 22.05 to 23.02, srun does not inherit --cpus-per-task. `srun --mpi=list` shows what
# your site has; set SLURM_MPI_TYPE to choose another.
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    tracesweep-mpi analyze "$@"
