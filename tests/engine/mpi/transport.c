/* Checks the MPI transport on two or more ranks, and exits with 1 if anything is wrong. */
#include "engine/mpi/transport.h"
#include "kernels/base/memory.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define EXPECT(condition) \
    TSW_TRY((condition) ? TSW_OK : TSW_FAIL(TSW_E_INPUT, "line %d: %s", __LINE__, #condition))

static tsw_status reductions(tsw_comm *comm) {
    const int64_t big = INT64_C(1) << 40, ranks = comm->size;
    int64_t sum = big + comm->rank, low = -big * comm->rank, high = low;
    TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_SUM, &sum, 1));
    TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_MIN, &low, 1));
    TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_MAX, &high, 1));
    EXPECT(sum == big * ranks + ranks * (ranks - 1) / 2);
    EXPECT(low == -big * (ranks - 1) && high == 0);
    return TSW_OK;
}

/* Some letters are empty, and some too long to be sent before they are asked for. */
static void write_letter(tsw_bytes *letter, int from, int to) {
    for (int line = 0; line < (from + 2 * to) % 3 * 10000; line++)
        tsw_bytes_printf(letter, "%d to %d: %d\n", from, to, line);
}

static tsw_status uneven_letters(tsw_comm *comm) {
    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_mail_init(&mail, comm));
    for (int to = 0; to < comm->size; to++)
        write_letter(&mail.of[to], comm->rank, to);
    TSW_TRY(tsw_comm_exchange(comm, &mail));
    for (int from = 0; from < comm->size; from++) {
        TSW_SCOPED(tsw_bytes) wanted = {0};
        write_letter(&wanted, from, comm->rank);
        EXPECT(mail.of[from].size == wanted.size);
        EXPECT(!wanted.size || memcmp(mail.of[from].data, wanted.data, wanted.size) == 0);
    }
    return TSW_OK;
}

/* Rank 0 touches few of its pages, so only rank 1 needs the memory. */
static tsw_status message_past_2_gib(tsw_comm *comm) {
    const size_t size = ((size_t)1 << 31) + 12345, stride = (size - 1) / 100;
    TSW_OWNED tsw_view *views = tsw_alloc(2 * (size_t)comm->size, sizeof *views);
    char *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(views && data != MAP_FAILED);
    madvise(data, size, MADV_HUGEPAGE);
    for (size_t mark = 0; comm->rank == 0 && mark <= 100; mark++)
        data[size - 1 - mark * stride] = (char)(mark + 1);
    if (comm->rank <= 1)
        views[comm->rank == 0 ? 1 : comm->size] = (tsw_view){data, size};
    TSW_TRY(tsw_comm_agree(comm, TSW_OK));
    comm->transfer(comm, views, views + comm->size);
    for (size_t mark = 0; comm->rank == 1 && mark <= 100; mark++)
        EXPECT(data[size - 1 - mark * stride] == (char)(mark + 1));
    munmap(data, size);
    return TSW_OK;
}

static tsw_status check_all(tsw_comm *comm) {
    EXPECT(comm->size >= 2);
    TSW_TRY(reductions(comm));
    TSW_TRY(uneven_letters(comm));
    return message_past_2_gib(comm);
}

int main(int argc, char **argv) {
    tsw_comm comm;
    tsw_mpi_start(&argc, &argv, &comm);
    const tsw_status status = tsw_comm_agree(&comm, check_all(&comm));
    if (comm.rank == 0)
        puts(status == TSW_OK ? "all arrived" : tsw_message());
    tsw_mpi_finish();
    return status != TSW_OK;
}
