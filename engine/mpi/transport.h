/* The primitives of kernels/comm.h over MPI_COMM_WORLD. Only the thread that started MPI calls it.
 * An error inside MPI ends all ranks, through its default handler. */
#ifndef TSW_ENGINE_MPI_TRANSPORT_H
#define TSW_ENGINE_MPI_TRANSPORT_H

#include "kernels/comm.h"

void tsw_mpi_start(int *argc, char ***argv, tsw_comm *comm);
void tsw_mpi_finish(void);

#endif
