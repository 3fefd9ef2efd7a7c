/* Every thread packs chunks and writes them itself; it holds libhdf5's lock only to learn where a
 * chunk goes. Under MPI only rank 0 has the file, so the write goes in rounds: in each, the other
 * ranks pack a bounded number of chunks, which rank 0's threads store in the next. */
#include "io/file/deflate.h"
#include "io/file/output.h"
#include "io/hdf5/builder.h"
#include "io/hdf5/shuffle.h"
#include "io/hdf5/store.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"

enum { CHUNKS_PER_ROUND = 512 }; /* over all ranks, or one for each: bounds what rank 0 holds */

/* Comes before each piece in a mailbox. */
typedef struct {
    tsw_piece piece;
    uint64_t size;
    uint64_t digest;
} piece_header;

typedef struct {
    tsw_bytes cells;
    tsw_bytes planes;
    tsw_bytes scratch;
    int64_t longest_piece_ns;
    tsw_bytes packed; /* not yet stored or sent */
} worker;

typedef struct {
    tsw_job *job;
    const char *path;
    tsw_plan plan;
    tsw_output output;
    tsw_builder builder;
    worker *workers;
    size_t worker_count;
    tsw_mail mail;
    atomic_bool has_structure; /* the datasets exist, so pieces can be stored */
    atomic_size_t next_mailbox, next_piece;
    size_t round_end;
    tsw_phases_row planning; /* the phase's times before the first round */
    int64_t structure_ns;
} writer;

static void writer_release(writer *w) {
    for (size_t i = 0; w->workers && i < w->worker_count; i++) {
        tsw_bytes_release(&w->workers[i].planes);
        tsw_bytes_release(&w->workers[i].scratch);
        tsw_bytes_release(&w->workers[i].cells);
        tsw_bytes_release(&w->workers[i].packed);
    }
    tsw_free(w->workers);
    tsw_mail_release(&w->mail);
    tsw_builder_release(&w->builder);
    tsw_output_release(&w->output);
    tsw_plan_release(&w->plan);
}

static tsw_status pack_numbers(const tsw_planned *column, const void *cells, worker *self) {
    self->planes.size = 0;
    uint8_t *planes = tsw_bytes_extend(&self->planes, column->chunk_rows * column->width);
    if (!planes)
        return TSW_E_MEMORY;
    tsw_shuffle(cells, column->chunk_rows, column->width, planes);
    return tsw_deflate_planes(planes, column->chunk_rows, column->width, &self->scratch,
                              &self->packed);
}

static tsw_status pack_cells(const tsw_plan *plan, piece_header *head, worker *self) {
    const tsw_planned *column = &plan->columns.items[head->piece.column];
    const void *cells = tsw_plan_chunk(plan, head->piece, &self->cells, &head->digest);
    const size_t bytes = column->chunk_rows * column->width;
    if (!cells)
        return TSW_E_MEMORY;
    if (column->form == TSW_FORM_COMPACT) {
        tsw_bytes_append(&self->packed, cells, bytes);
        return tsw_bytes_status(&self->packed);
    }
    if (column->type == TSW_TYPE_TEXT)
        return tsw_deflate_planes(cells, bytes, 1, &self->scratch, &self->packed);
    return pack_numbers(column, cells, self);
}

static tsw_status pack_piece(const tsw_plan *plan, tsw_piece piece, worker *self) {
    piece_header head = {.piece = piece};
    const size_t start = self->packed.size;
    if (!tsw_bytes_extend(&self->packed, sizeof head))
        return TSW_E_MEMORY;
    TSW_TRY(pack_cells(plan, &head, self));
    head.size = self->packed.size - start - sizeof head;
    memcpy(self->packed.data + start, &head, sizeof head);
    return TSW_OK;
}

static tsw_status store_pieces(tsw_builder *builder, tsw_bytes *box) {
    for (size_t at = 0; at < box->size;) {
        piece_header head;
        memcpy(&head, box->data + at, sizeof head);
        at += sizeof head;
        TSW_TRY(tsw_builder_put(builder, head.piece, box->data + at, head.size, head.digest));
        at += head.size;
    }
    box->size = 0;
    return TSW_OK;
}

static tsw_status work(void *context, size_t index) {
    writer *w = context;
    worker *self = &w->workers[index];
    const bool stores = w->job->comm->rank == 0;
    /* Meanwhile the other threads pack, and keep what they have packed. */
    if (stores && index == 0 && !w->has_structure) {
        TSW_TRY(tsw_builder_start(&w->builder, &w->plan, w->path, w->output.fd));
        w->structure_ns = w->builder.locked_ns;
        w->has_structure = true;
    }
    for (size_t rank; (rank = w->next_mailbox++) < (size_t)w->mail.count;)
        TSW_TRY(store_pieces(&w->builder, &w->mail.of[rank]));
    for (;;) {
        if (w->has_structure)
            TSW_TRY(store_pieces(&w->builder, &self->packed));
        const size_t next = w->next_piece++;
        if (next >= w->round_end)
            return TSW_OK;
        TSW_TRY(tsw_check_cancel());
        const int64_t start_ns = tsw_now_ns();
        TSW_TRY(pack_piece(&w->plan, w->plan.pieces.items[next], self));
        self->longest_piece_ns = tsw_max(self->longest_piece_ns, tsw_now_ns() - start_ns);
    }
}

static tsw_status send_to_root(writer *w) {
    tsw_comm *comm = w->job->comm;
    tsw_mail_release(&w->mail);
    TSW_TRY(tsw_mail_init(&w->mail, comm));
    for (size_t i = 0; comm->rank > 0 && i < w->worker_count; i++) {
        tsw_bytes *packed = &w->workers[i].packed;
        if (packed->size > 0)
            tsw_bytes_append(&w->mail.of[0], packed->data, packed->size);
        packed->size = 0;
    }
    TSW_TRY(tsw_bytes_status(&w->mail.of[0]));
    return tsw_comm_exchange(comm, &w->mail);
}

/* The phases come last, and are held back until they can say how long the writing took. */
static size_t pieces_before_phases(const writer *w) {
    size_t count = w->plan.pieces.count;
    while (count > 0 && w->plan.columns.items[w->plan.pieces.items[count - 1].column].table ==
                            &w->job->model->run.phases.table)
        count--;
    return count;
}

/* A worker is one long task that shares out short pieces, so the loop's own timing would call all
 * of it serial. What really is, is the planning and all time under libhdf5's lock. */
static void time_phase(const writer *w) {
    const tsw_phases *phases = &w->job->model->run.phases;
    const size_t row = phases->rows - 1;
    int64_t longest_ns = tsw_max(w->planning.longest_task_ns, w->structure_ns);
    for (size_t i = 0; i < w->worker_count; i++)
        longest_ns = tsw_max(longest_ns, w->workers[i].longest_piece_ns);
    phases->wall_ns[row] = tsw_job_phase_times(w->job).wall_ns;
    phases->serial_ns[row] = w->planning.serial_ns + w->builder.locked_ns;
    phases->longest_task_ns[row] = longest_ns;
}

static tsw_status store_phases(writer *w) {
    if (w->job->phase)
        time_phase(w);
    for (size_t i = pieces_before_phases(w); i < w->plan.pieces.count; i++)
        TSW_TRY(pack_piece(&w->plan, w->plan.pieces.items[i], w->workers));
    return store_pieces(&w->builder, &w->workers->packed);
}

static tsw_status run_round(writer *w, size_t end) {
    w->next_mailbox = 0;
    w->next_piece = w->round_end;
    w->round_end = end;
    return tsw_parallel_for(w->worker_count, work, w);
}

static tsw_status run_rounds(writer *w) {
    tsw_comm *comm = w->job->comm;
    const int64_t pieces = (int64_t)pieces_before_phases(w);
    const int64_t quota = tsw_max(comm->size == 1 ? pieces : CHUNKS_PER_ROUND / comm->size, 1);
    int64_t rounds = (pieces + quota - 1) / quota;
    TSW_TRY(tsw_comm_reduce(comm, TSW_REDUCE_MAX, &rounds, 1));
    for (int64_t round = 1; round <= rounds; round++) {
        TSW_TRY(run_round(w, (size_t)tsw_min(round * quota, pieces)));
        TSW_TRY(send_to_root(w));
    }
    return run_round(w, (size_t)pieces); /* stores what is left */
}

static tsw_status write_file(tsw_job *job, const char *path) {
    TSW_SCOPED(writer) w = {.job = job, .path = path, .worker_count = (size_t)tsw_threads()};
    if (strcmp(path, "-") == 0)
        return TSW_FAIL(TSW_E_USAGE, "an HDF5 file cannot go to standard output; give -o a path");
    if (job->comm->rank == 0)
        TSW_TRY(tsw_output_open(&w.output, path, job->settings->force));
    w.workers = tsw_alloc(w.worker_count, sizeof *w.workers);
    if (!w.workers)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_plan_make(&w.plan, job));
    w.planning = tsw_job_phase_times(job);
    TSW_TRY(run_rounds(&w));
    if (job->comm->rank != 0)
        return TSW_OK;
    TSW_TRY(store_phases(&w));
    TSW_TRY(tsw_builder_finish(&w.builder));
    TSW_TRY(tsw_check_cancel());
    return tsw_output_commit(&w.output);
}

/* The file's phases have a row for the one under way, which the model does not keep. */
static tsw_status write_with_phase(tsw_job *job, const char *path) {
    tsw_phases *phases = &job->model->run.phases;
    TSW_LOCAL_TABLE(phases, other);
    TSW_TRY(tsw_table_append(&other.table, &phases->table));
    if (job->phase) {
        tsw_phases_row row = {0};
        TSW_TRY(tsw_intern_string(job->model->strings, job->phase, &row.name));
        TSW_TRY(tsw_phases_push(&other, row));
    }
    tsw_table_swap(&other.table, &phases->table);
    const tsw_status status = write_file(job, path);
    tsw_table_swap(&other.table, &phases->table);
    return status;
}

tsw_status tsw_store_write(tsw_job *job, const char *path) {
    return tsw_comm_agree(job->comm, write_with_phase(job, path));
}
