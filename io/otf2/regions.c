/* A region's paradigm and role say whose time it is. Some tracers, such as EZTrace, call every
 * region a user function, and then names have to count too. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/regions.h"

#include "io/otf2/behaviours.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <otf2/otf2.h>
#include <string.h>
#include <strings.h>

enum { REGION_NAME = 1, REGION_ROLE = 4, REGION_PARADIGM };

static const char undefined_name[] = "(undefined region)";

typedef struct {
    const char *prefix; /* in any case, since Fortran's names have none */
    OTF2_Paradigm library;
    tsw_role role; /* application for the body of a team */
} known_name;

static const known_name known_names[] = {
    {"MPI_", OTF2_PARADIGM_MPI, TSW_ROLE_META},
    {"pthread_", OTF2_PARADIGM_PTHREAD, TSW_ROLE_META},
    {"OpenMP barrier", OTF2_PARADIGM_OPENMP, TSW_ROLE_META},
    {"OpenMP implicit barrier", OTF2_PARADIGM_OPENMP, TSW_ROLE_META},
    {"GOMP_barrier", OTF2_PARADIGM_OPENMP, TSW_ROLE_META},
    {"!$omp barrier", OTF2_PARADIGM_OPENMP, TSW_ROLE_META},
    {"!$omp implicit barrier", OTF2_PARADIGM_OPENMP, TSW_ROLE_META},
    {"omp_set_lock", OTF2_PARADIGM_OPENMP, TSW_ROLE_META},
    {"omp_set_nest_lock", OTF2_PARADIGM_OPENMP, TSW_ROLE_META},
    {"omp_unset_", OTF2_PARADIGM_OPENMP, TSW_ROLE_META},
    {"!$omp idle", OTF2_PARADIGM_OPENMP, TSW_ROLE_IDLE},
    {"OpenMP parallel", OTF2_PARADIGM_OPENMP, TSW_ROLE_APPLICATION},
    {"!$omp parallel", OTF2_PARADIGM_OPENMP, TSW_ROLE_APPLICATION},
    {"OpenMP implicit task", OTF2_PARADIGM_OPENMP, TSW_ROLE_APPLICATION},
    {"!$omp implicit task", OTF2_PARADIGM_OPENMP, TSW_ROLE_APPLICATION},
    {"!$omp implicit_task", OTF2_PARADIGM_OPENMP, TSW_ROLE_APPLICATION},
};

/* Regions that tracers make up for time that is not the program's. */
static const struct {
    const char *name;
    tsw_role role;
} tracers_regions[] = {
    {"TRACE BUFFER FLUSH", TSW_ROLE_MEASUREMENT}, /* Score-P */
    {"BUFFER FLUSH", TSW_ROLE_MEASUREMENT},       /* Score-P, for a GPU's records */
    {"MEASUREMENT OFF", TSW_ROLE_MEASUREMENT},    /* Score-P */
    {"COMPUTE IDLE", TSW_ROLE_IDLE},              /* Score-P, on a GPU */
    {"GPU IDLE", TSW_ROLE_IDLE},                  /* Score-P */
    {"<idle>", TSW_ROLE_IDLE},                    /* lo2s, for a CPU that runs no thread */
};

typedef struct {
    const tsw_otf2_catalog *catalog;
    bool marked[UINT8_MAX + 1]; /* by paradigm: whether any region has it */
} classifier;

static const known_name *look_up(const char *name) {
    for (size_t i = 0; i < TSW_COUNT(known_names); i++)
        if (strncasecmp(name, known_names[i].prefix, strlen(known_names[i].prefix)) == 0)
            return &known_names[i];
    return NULL;
}

/* Where the tracer marks a library's calls, a function such as mpi_setup is the program's own. */
static bool only_sounds_known(const classifier *c, const known_name *known, uint64_t paradigm) {
    return paradigm == OTF2_PARADIGM_COMPILER ||
           (paradigm == OTF2_PARADIGM_USER && c->marked[known->library]);
}

static tsw_role stated_role(uint64_t role, uint64_t paradigm) {
    switch (paradigm) {
    case OTF2_PARADIGM_MPI:
    case OTF2_PARADIGM_SHMEM:
    case OTF2_PARADIGM_GASPI:
    case OTF2_PARADIGM_MEASUREMENT_SYSTEM:
        return TSW_ROLE_META;
    case OTF2_PARADIGM_USER:
    case OTF2_PARADIGM_COMPILER:
        return TSW_ROLE_APPLICATION;
    default:
        break;
    }
    switch (role) {
    case OTF2_REGION_ROLE_WRAPPER:
    case OTF2_REGION_ROLE_BARRIER:
    case OTF2_REGION_ROLE_IMPLICIT_BARRIER:
    case OTF2_REGION_ROLE_CRITICAL:
    case OTF2_REGION_ROLE_ORDERED:
    case OTF2_REGION_ROLE_FLUSH:
    case OTF2_REGION_ROLE_TASK_CREATE:
    case OTF2_REGION_ROLE_TASK_WAIT:
        return TSW_ROLE_META;
    default:
        return TSW_ROLE_APPLICATION;
    }
}

/* lo2s calls a thread "solver (4711)". The id is another in every run, and would split one kind of
 * work into many. */
static size_t length_without_id(const char *name) {
    const char *open = strrchr(name, '(');
    if (!open || open == name || open[-1] != ' ' || !isdigit((unsigned char)open[1]))
        return strlen(name);
    const char *close = open + 1 + strspn(open + 1, "0123456789");
    return strcmp(close, ")") == 0 ? (size_t)(open - 1 - name) : strlen(name);
}

static tsw_status add_region(const classifier *c, const uint64_t *fields, bool has_ids,
                             tsw_kinds *kinds, tsw_otf2_region *region) {
    const tsw_model *model = c->catalog->model;
    const uint64_t role = fields[REGION_ROLE], paradigm = fields[REGION_PARADIGM];
    tsw_kinds_row kind = {TSW_REGION, tsw_otf2_text(c->catalog, fields[REGION_NAME]),
                          .role = stated_role(role, paradigm)};
    const char *name = tsw_model_text(model, kind.name);
    if (has_ids) {
        TSW_TRY(tsw_intern(model->strings, name, length_without_id(name), &kind.name));
        name = tsw_model_text(model, kind.name);
    }
    *region = (tsw_otf2_region){(int32_t)kinds->rows, .defined = true,
                                .is_parallel = role == OTF2_REGION_ROLE_PARALLEL};
    const known_name *known = look_up(name);
    if (known && only_sounds_known(c, known, paradigm))
        return tsw_kinds_push(kinds, kind);
    region->behaviour = tsw_otf2_behaviour_of(name, role, paradigm);
    if (known) {
        kind.role = known->role;
        region->is_parallel = known->role == TSW_ROLE_APPLICATION;
    }
    for (size_t i = 0; i < TSW_COUNT(tracers_regions); i++)
        if (strcmp(name, tracers_regions[i].name) == 0)
            kind.role = tracers_regions[i].role;
    return tsw_kinds_push(kinds, kind);
}

/* EZTrace puts "Working" round each thread's life. Where the program has regions of its own, that
 * stands for `main`. Where it has none, the calls around it are all that tells its work apart. */
static void mark_wrapper(const tsw_model *model, const tsw_kinds *kinds, tsw_otf2_region *regions) {
    bool is_eztrace = false;
    int32_t wrapper = -1;
    for (size_t kind = 0; kind < kinds->rows; kind++) {
        const char *name = tsw_model_text(model, kinds->name[kind]);
        if (strcmp(name, "Working") == 0)
            wrapper = (int32_t)kind;
        else if (strcmp(name, "EZTrace finalize") == 0)
            is_eztrace = true;
        else if (kinds->role[kind] == TSW_ROLE_APPLICATION && strcmp(name, undefined_name) != 0)
            return;
    }
    for (size_t row = 0; is_eztrace && row < model->trace.otf2_definitions.rows; row++)
        regions[row].is_wrapper = regions[row].defined && regions[row].kind == wrapper;
}

tsw_status tsw_otf2_list_regions(const tsw_otf2_catalog *catalog, tsw_kinds *kinds,
                                 tsw_otf2_region *regions, tsw_otf2_region *undefined) {
    const tsw_model *model = catalog->model;
    const tsw_otf2_definitions *definitions = &model->trace.otf2_definitions;
    const bool has_ids = tsw_otf2_created_by(model, "lo2s");
    classifier c = {catalog};
    for (size_t row = 0; row < definitions->rows; row++)
        if (definitions->kind[row] == TSW_DEF_Region)
            c.marked[(uint8_t)tsw_otf2_fields(catalog, row)[REGION_PARADIGM]] = true;
    for (size_t row = 0; row < definitions->rows; row++)
        if (definitions->kind[row] == TSW_DEF_Region)
            TSW_TRY(add_region(&c, tsw_otf2_fields(catalog, row), has_ids, kinds, &regions[row]));
    tsw_kinds_row last = {TSW_REGION};
    TSW_TRY(tsw_intern_string(model->strings, undefined_name, &last.name));
    TSW_TRY(tsw_kinds_push(kinds, last));
    const size_t count = kinds->rows;
    TSW_OWNED int32_t *merged = tsw_alloc(count, sizeof *merged);
    if (!merged)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_reduce(&kinds->table, model->strings, merged));
    *undefined = (tsw_otf2_region){merged[count - 1]};
    for (size_t row = 0; row < definitions->rows; row++)
        if (regions[row].defined)
            regions[row].kind = merged[regions[row].kind];
    mark_wrapper(model, kinds, regions);
    return TSW_OK;
}
#endif
