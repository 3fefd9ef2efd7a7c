#include "engine/mpi/transport.h"

#include <mpi.h>

enum {
    PIECE_BYTES = 1 << 30, /* MPI counts are ints */
    WINDOW = 32,           /* ranks sent to at once, which bounds the requests */
    TRANSFER_TAG = 1,
    ALARM_TAG = 2
};

static int alarms_raised;

static size_t piece_of(size_t left, size_t most) {
    return left < most ? left : most;
}

static void reduce(__attribute__((unused)) tsw_comm *comm, tsw_reduce_op op, int64_t *values,
                   size_t count) {
    MPI_Op how = op == TSW_REDUCE_SUM ? MPI_SUM : op == TSW_REDUCE_MIN ? MPI_MIN : MPI_MAX;
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = piece_of(count - done, PIECE_BYTES / sizeof *values);
        MPI_Allreduce(MPI_IN_PLACE, values + done, (int)piece, MPI_INT64_T, how, MPI_COMM_WORLD);
    }
}

/* Moves the piece at `offset` of each message that travels `first` to `end - 1` ranks around the
 * ring, and returns whether there was any. Both ends of a message reach it in the same call. */
static bool move_pieces(const tsw_comm *comm, const tsw_view *out, const tsw_view *in, int first,
                        int end, size_t offset) {
    MPI_Request requests[2 * WINDOW];
    int count = 0;
    for (int distance = first; distance < end; distance++) {
        const int from = (comm->rank + comm->size - distance) % comm->size;
        const int to = (comm->rank + distance) % comm->size;
        if (offset < in[from].size)
            MPI_Irecv((char *)in[from].data + offset,
                      (int)piece_of(in[from].size - offset, PIECE_BYTES), MPI_BYTE, from,
                      TRANSFER_TAG, MPI_COMM_WORLD, &requests[count++]);
        if (offset < out[to].size)
            MPI_Isend((char *)out[to].data + offset,
                      (int)piece_of(out[to].size - offset, PIECE_BYTES), MPI_BYTE, to, TRANSFER_TAG,
                      MPI_COMM_WORLD, &requests[count++]);
    }
    MPI_Status statuses[2 * WINDOW];
    MPI_Waitall(count, requests, statuses);
    return count > 0;
}

/* MPI_Alltoallv would need one packed buffer, with offsets that fit an int. */
static void transfer(tsw_comm *comm, const tsw_view *out, const tsw_view *in) {
    for (int first = 0; first < comm->size; first += WINDOW) {
        const int end = first + WINDOW < comm->size ? first + WINDOW : comm->size;
        for (size_t offset = 0; move_pieces(comm, out, in, first, end, offset);)
            offset += PIECE_BYTES;
    }
}

/* An alarm is an empty message to every rank, which stays unreceived until the end. */
static void raise_alarm(tsw_comm *comm) {
    alarms_raised++;
    for (int to = 0; to < comm->size; to++) {
        MPI_Request request;
        MPI_Isend(NULL, 0, MPI_BYTE, to, ALARM_TAG, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
}

static bool hears_alarm(__attribute__((unused)) tsw_comm *comm) {
    int waiting;
    MPI_Iprobe(MPI_ANY_SOURCE, ALARM_TAG, MPI_COMM_WORLD, &waiting, MPI_STATUS_IGNORE);
    return waiting;
}

void tsw_mpi_start(int *argc, char ***argv, tsw_comm *comm) {
    int provided;
    MPI_Init_thread(argc, argv, MPI_THREAD_SERIALIZED, &provided);
    *comm = (tsw_comm){.reduce = reduce, .transfer = transfer};
    MPI_Comm_rank(MPI_COMM_WORLD, &comm->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &comm->size);
    if (provided >= MPI_THREAD_SERIALIZED && comm->size > 1) {
        comm->raise_alarm = raise_alarm;
        comm->hears_alarm = hears_alarm;
    }
}

void tsw_mpi_finish(void) {
    int alarms;
    MPI_Allreduce(&alarms_raised, &alarms, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (; alarms > 0; alarms--)
        MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, ALARM_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
