/* The collectives, built on a transport's two primitives. */
#include "kernels/base/comm.h"

#include "kernels/base/memory.h"
#include "kernels/base/sort.h"

#include <stdio.h>
#include <string.h>

tsw_status tsw_mail_init(tsw_mail *mail, const tsw_comm *comm) {
    mail->of = tsw_alloc((size_t)comm->size, sizeof *mail->of);
    mail->count = mail->of ? comm->size : 0;
    return mail->of ? TSW_OK : TSW_E_MEMORY;
}

void tsw_mail_release(tsw_mail *mail) {
    for (int r = 0; r < mail->count; r++)
        tsw_bytes_release(&mail->of[r]);
    tsw_free(mail->of);
    *mail = (tsw_mail){0};
}

tsw_status tsw_comm_agree(tsw_comm *comm, tsw_status status) {
    if (comm->size <= 1)
        return status;
    if (comm->failed != TSW_OK)
        return comm->failed;
    /* A rank that was only told to stop yields to one that knows why. */
    const int64_t place = comm->rank + (status == TSW_E_CANCELLED ? (int64_t)comm->size : 0);
    int64_t first = status == TSW_OK ? INT64_MAX : place << 8 | status;
    if (status != TSW_OK && status != TSW_E_CANCELLED && comm->raise_alarm)
        comm->raise_alarm(comm);
    comm->reduce(comm, TSW_REDUCE_MIN, &first, 1);
    comm->rounds++;
    if (first == INT64_MAX)
        return TSW_OK;
    /* A sum in which only one rank has anything is a broadcast that needs no memory. */
    int64_t words[TSW_MESSAGE_BYTES / sizeof(int64_t)] = {0};
    if (first >> 8 == place)
        (void)snprintf((char *)words, sizeof words, "%s", tsw_message());
    comm->reduce(comm, TSW_REDUCE_SUM, words, TSW_COUNT(words));
    comm->failed = (tsw_status)(first & 0xff);
    return TSW_FAIL(comm->failed, "%s", (const char *)words);
}

tsw_status tsw_comm_reduce(tsw_comm *comm, tsw_reduce_op op, int64_t *values, size_t count) {
    if (comm->size <= 1)
        return TSW_OK;
    TSW_TRY(tsw_comm_agree(comm, TSW_OK));
    comm->reduce(comm, op, values, count);
    comm->rounds++;
    comm->sent_bytes += (int64_t)(count * sizeof *values);
    return TSW_OK;
}

/* Sends out[r * stride] to rank r. Nothing may fail between agreeing and transferring. */
static tsw_status deliver(tsw_comm *comm, const tsw_bytes *out, size_t stride, tsw_mail *received) {
    const size_t ranks = (size_t)comm->size;
    TSW_TRY(tsw_mail_init(received, comm));
    TSW_OWNED size_t *sizes = tsw_alloc(2 * ranks, sizeof *sizes);
    TSW_OWNED tsw_view *views = tsw_alloc(2 * ranks, sizeof *views);
    if (!sizes || !views)
        return TSW_E_MEMORY;
    for (size_t r = 0; r < ranks; r++) {
        TSW_TRY(tsw_bytes_status(&out[r * stride]));
        sizes[r] = out[r * stride].size;
    }
    for (size_t i = 0; i < 2 * ranks; i++)
        views[i] = (tsw_view){&sizes[i], sizeof *sizes};
    TSW_TRY(tsw_comm_agree(comm, TSW_OK));
    comm->transfer(comm, views, views + ranks);
    for (size_t r = 0; r < ranks; r++) {
        views[r] = (tsw_view){out[r * stride].data, sizes[r]};
        views[ranks + r] =
            (tsw_view){tsw_bytes_extend(&received->of[r], sizes[ranks + r]), sizes[ranks + r]};
        TSW_TRY(tsw_bytes_status(&received->of[r]));
        comm->sent_bytes += r == (size_t)comm->rank ? 0 : (int64_t)sizes[r];
    }
    TSW_TRY(tsw_comm_agree(comm, TSW_OK));
    comm->transfer(comm, views, views + ranks);
    comm->rounds += 2;
    return TSW_OK;
}

tsw_status tsw_comm_exchange(tsw_comm *comm, tsw_mail *mail) {
    TSW_TRY(tsw_bytes_status(&mail->of[comm->rank]));
    if (comm->size <= 1)
        return TSW_OK;
    /* What a rank sends to itself is never copied. */
    TSW_SCOPED(tsw_bytes) own = mail->of[comm->rank];
    mail->of[comm->rank] = (tsw_bytes){0};
    TSW_SCOPED(tsw_mail) sent = *mail;
    *mail = (tsw_mail){0};
    TSW_TRY(deliver(comm, sent.of, 1, mail));
    tsw_bytes_release(&mail->of[comm->rank]);
    mail->of[comm->rank] = own;
    memset(&own, 0, sizeof own);
    return TSW_OK;
}

tsw_status tsw_comm_allgather(tsw_comm *comm, const tsw_bytes *mine, tsw_mail *mail) {
    if (comm->size > 1)
        return deliver(comm, mine, 0, mail);
    TSW_TRY(tsw_bytes_status(mine));
    TSW_TRY(tsw_mail_init(mail, comm));
    tsw_bytes_append(mail->of, mine->data, mine->size);
    return tsw_bytes_status(mail->of);
}

tsw_status tsw_comm_offsets(tsw_comm *comm, int64_t count, int64_t *starts) {
    for (int r = 0; r <= comm->size; r++)
        starts[r] = r > comm->rank ? count : 0;
    return tsw_comm_reduce(comm, TSW_REDUCE_SUM, starts, (size_t)comm->size + 1);
}

int tsw_comm_owner(const tsw_comm *comm, const int64_t *starts, int64_t row) {
    return (int)tsw_lower_bound(starts + 1, (size_t)comm->size - 1, row + 1);
}
