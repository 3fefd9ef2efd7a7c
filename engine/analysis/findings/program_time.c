/* One pass over the spans finds where the program's work, and MPI's use, begin and end. */
#include "engine/analysis/findings/program_time.h"

#include "kernels/base/memory.h"
#include "kernels/table/exchange.h"
#include "kernels/table/range_tables.h"

#include <string.h>
#include <strings.h>

typedef enum { OTHER, COMPUTING, MPI_START, MPI_END, MARKERS } marker;

// clang-format off
#define EXTENTS(C)                                                                             \
    C(U8, marker, KEY, "", "The sort of span")                                                 \
    C(I64, first_start_ns, MIN, "ns", "") C(I64, last_start_ns, MAX, "ns", "")                 \
    C(I64, first_stop_ns, MIN, "ns", "") C(I64, last_stop_ns, MAX, "ns", "")
TSW_PRIVATE_TABLE(marker_extents, EXTENTS)
// clang-format on

void tsw_program_time_release(tsw_program_time *program) {
    tsw_free(program->launches_work);
    tsw_map_release(&program->kind_of_name);
}

static uint64_t name_key(uint8_t category, tsw_text name) {
    return (uint64_t)category << 32 | name;
}

int32_t tsw_kind_named(const tsw_program_time *program, uint8_t category, tsw_text name) {
    return (int32_t)tsw_map_get(&program->kind_of_name, name_key(category, name));
}

bool tsw_is_computing(const tsw_program_time *program, const tsw_kinds *kinds, int32_t kind) {
    return kinds->role[kind] == TSW_ROLE_APPLICATION && !program->launches_work[kind] &&
           kinds->category[kind] != TSW_APPLICATION_CALL;
}

/* Fortran's names come in either case, and with trailing underscores. */
static bool is_mpi_call(const char *name, const char *call) {
    const size_t size = strlen(call);
    return strncasecmp(name, call, size) == 0 && name[size + strspn(name + size, "_")] == '\0';
}

static marker mpi_marker(const char *name) {
    if (is_mpi_call(name, "MPI_Init") || is_mpi_call(name, "MPI_Init_thread"))
        return MPI_START;
    return is_mpi_call(name, "MPI_Finalize") ? MPI_END : OTHER;
}

bool tsw_is_mpi_io(const char *name) {
    return strncasecmp(name, "MPI_File_", strlen("MPI_File_")) == 0;
}

bool tsw_is_mpi(const char *name) {
    return strncasecmp(name, "MPI_", strlen("MPI_")) == 0;
}

bool tsw_starts_or_ends_mpi(const char *name) {
    return mpi_marker(name) != OTHER;
}

/* Rank 0 knows which kinds enclose the run. An enclosing region's own time is still work. */
static tsw_status index_kinds(tsw_program_time *program, tsw_job *job) {
    const tsw_kinds *kinds = &job->model->trace.kinds;
    const tsw_kind_stats *ran = &job->model->results.kinds;
    program->launches_work = tsw_alloc(kinds->rows, sizeof *program->launches_work);
    if (!program->launches_work)
        return TSW_E_MEMORY;
    for (size_t kind = kinds->rows; kind-- > 0;)
        TSW_TRY(tsw_map_set(&program->kind_of_name,
                            name_key(kinds->category[kind], kinds->name[kind]), (int64_t)kind));
    for (size_t row = 0; row < ran->rows; row++) {
        if (!ran->covers_run[row] || ran->category[row] != TSW_TASK)
            continue;
        for (size_t kind = (size_t)tsw_kind_named(program, TSW_TASK, ran->name[row]);
             kind < kinds->rows && kinds->name[kind] == ran->name[row] &&
             kinds->category[kind] == TSW_TASK;
             kind++)
            program->launches_work[kind] = 1;
    }
    return tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, program->launches_work, kinds->rows);
}

typedef struct {
    const tsw_spans *spans;
    const uint8_t *markers; /* by kind */
} extent_search;

static const tsw_marker_extents_row nowhere = {OTHER, INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN};

static tsw_status find_extents(const void *context, size_t begin, size_t end, void *part) {
    const extent_search *search = context;
    const tsw_spans *spans = search->spans;
    tsw_marker_extents_row found[MARKERS] = {nowhere, nowhere, nowhere, nowhere};
    for (size_t i = begin; i < end; i++) {
        const uint8_t sort = search->markers[spans->kind[i]];
        if (sort == OTHER)
            continue;
        tsw_marker_extents_row *extent = &found[sort];
        *extent =
            (tsw_marker_extents_row){sort, tsw_min(extent->first_start_ns, spans->start_ns[i]),
                                     tsw_max(extent->last_start_ns, spans->start_ns[i]),
                                     tsw_min(extent->first_stop_ns, spans->stop_ns[i]),
                                     tsw_max(extent->last_stop_ns, spans->stop_ns[i])};
    }
    for (marker sort = COMPUTING; sort < MARKERS; sort++)
        if (found[sort].marker == sort)
            TSW_TRY(tsw_marker_extents_push(part, found[sort]));
    return TSW_OK;
}

tsw_status tsw_program_time_find(tsw_program_time *program, tsw_job *job) {
    const tsw_model *model = job->model;
    const tsw_kinds *kinds = &model->trace.kinds;
    TSW_TRY(index_kinds(program, job));
    TSW_OWNED uint8_t *markers = tsw_alloc(kinds->rows, sizeof *markers);
    if (!markers)
        return TSW_E_MEMORY;
    for (size_t kind = 0; kind < kinds->rows; kind++) {
        markers[kind] = (uint8_t)mpi_marker(tsw_model_text(model, kinds->name[kind]));
        if (markers[kind] == OTHER && tsw_is_computing(program, kinds, (int32_t)kind))
            markers[kind] = COMPUTING;
    }
    TSW_LOCAL_TABLE(marker_extents, extents);
    TSW_TRY(tsw_table_fill_ranges(&extents.table, model->trace.spans.rows, find_extents,
                                  &(extent_search){&model->trace.spans, markers}));
    TSW_TRY(tsw_table_unify(&extents.table, model->strings, job->comm, NULL));

    program->working = (tsw_period){model->start_ns, model->stop_ns};
    for (size_t row = 0; row < extents.rows; row++) {
        if (extents.marker[row] == COMPUTING)
            program->working = (tsw_period){extents.first_start_ns[row], extents.last_stop_ns[row]};
        else if (extents.marker[row] == MPI_START)
            program->working.start_ns = extents.first_stop_ns[row];
        else
            program->working.stop_ns = extents.last_start_ns[row];
    }
    const tsw_iterations *iterations = &model->results.iterations;
    if (iterations->rows > 0)
        program->loop =
            (tsw_period){iterations->start_ns[0], iterations->stop_ns[iterations->rows - 1]};
    return TSW_OK;
}
