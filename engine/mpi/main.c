/* tracesweep-mpi: the same command line and pipeline, with the shards spread over MPI ranks. */
#include "engine/api/ranks.h"
#include "engine/cli/cli.h"
#include "engine/mpi/transport.h"

static tsw_code join(void *comm, tsw_options *options, tsw_code code) {
    return tsw_options_join(options, comm, code);
}

int main(int argc, char **argv) {
    tsw_comm comm;
    tsw_mpi_start(&argc, &argv, &comm);
    const tsw_cli_host host = {.rank = comm.rank, .join = join, .context = &comm};
    const int code = tsw_cli_main(argc, argv, &host);
    tsw_mpi_finish();
    return code;
}
