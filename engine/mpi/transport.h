/* The primitives of kernels/base/comm.h over MPI_COMM_WORLD. MPI is called by one thread at a time.
 * An error inside MPI ends all ranks, through its default handler. */
#ifndef TSW_ENGINE_MPI_TRANSPORT_H
#define TSW_ENGINE_MPI_TRANSPORT_H

#include "kernels/base/comm.h"

void tsw_mpi_start(int *argc, char ***argv, tsw_comm *comm);
void tsw_mpi_finish(void);

#endif
