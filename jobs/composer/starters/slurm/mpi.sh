#!/bin/bash
#SBATCH --job-name=mpi
#SBATCH --time=00:10:00
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2

# A sample program. Put your own in its place,
# and load your site's MPI module if it has one.
mpicc -x c -o "hello-$SLURM_JOB_ID" - <<'SOURCE' || exit
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int rank, size, sum;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("Rank %d of %d on %s; the ranks add up to %d\n", rank, size, getenv("SLURMD_NODENAME"), sum);
  MPI_Finalize();
}
SOURCE
