/* How ranks meet. Every function here is collective: all ranks call it, in the same order, from
 * the thread that runs the pipeline. A zeroed tsw_comm with size 1 is the one-process version; a
 * transport (MPI, or threads in the tests) fills in the two primitives.
 *
 * A rank that fails simply returns, up to the caller that ends the work with tsw_comm_agree. Every
 * collective starts by agreeing too, so the others learn of the failure at their next one, get the
 * same status and message, and every later collective fails at once. */
#ifndef TSW_KERNELS_BASE_COMM_H
#define TSW_KERNELS_BASE_COMM_H

#include "kernels/base/bytes.h"

typedef enum { TSW_REDUCE_SUM, TSW_REDUCE_MIN, TSW_REDUCE_MAX } tsw_reduce_op;

typedef struct {
    void *data;
    size_t size;
} tsw_view;

typedef struct tsw_comm {
    int rank;
    int size;
    /* Combines values in place over all ranks. */
    void (*reduce)(struct tsw_comm *comm, tsw_reduce_op op, int64_t *values, size_t count);
    /* Sends out[r] to rank r and fills in[r] from rank r. Sizes, of any magnitude, are known. */
    void (*transfer)(struct tsw_comm *comm, const tsw_view *out, const tsw_view *in);
    /* Optional, and not collective. A rank that fails raises the alarm, so that the others need not
     * finish reading first. They listen from any thread, one at a time. */
    void (*raise_alarm)(struct tsw_comm *comm);
    bool (*hears_alarm)(struct tsw_comm *comm);
    void *transport;

    tsw_status failed;
    int64_t rounds;     /* collectives so far */
    int64_t sent_bytes; /* to other ranks */
} tsw_comm;

/* One buffer per rank. */
typedef struct {
    tsw_bytes *of;
    int count;
} tsw_mail;

tsw_status tsw_mail_init(tsw_mail *mail, const tsw_comm *comm);
void tsw_mail_release(tsw_mail *mail);

/* The status and message of the lowest rank that failed, on every rank. */
tsw_status tsw_comm_agree(tsw_comm *comm, tsw_status status);
tsw_status tsw_comm_reduce(tsw_comm *comm, tsw_reduce_op op, int64_t *values, size_t count);

/* Sends out->of[r] to rank r; `mail` then holds what each rank sent to this one. */
tsw_status tsw_comm_exchange(tsw_comm *comm, tsw_mail *mail);
/* `mail` (zeroed before) receives every rank's bytes, on every rank. */
tsw_status tsw_comm_allgather(tsw_comm *comm, const tsw_bytes *mine, tsw_mail *mail);
/* starts[r] is the sum of `count` over ranks below r; it has size + 1 entries. */
tsw_status tsw_comm_offsets(tsw_comm *comm, int64_t count, int64_t *starts);
/* The rank r with starts[r] <= row < starts[r + 1]. Not collective. */
int tsw_comm_owner(const tsw_comm *comm, const int64_t *starts, int64_t row);

#endif
