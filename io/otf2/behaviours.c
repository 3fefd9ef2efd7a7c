#ifdef TSW_HAVE_OTF2
#include "io/otf2/behaviours.h"

#include "kernels/base/status.h"

#include <otf2/otf2.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *prefix;
    tsw_otf2_behaviour behaviour;
} known_names[] = {
    {"MPI_", TSW_ACTS_PLAIN},
    {"OpenMP barrier", TSW_ACTS_OMP_BARRIER},
    {"OpenMP implicit barrier", TSW_ACTS_OMP_BARRIER},
    {"GOMP_barrier", TSW_ACTS_OMP_BARRIER},
    {"!$omp barrier", TSW_ACTS_OMP_BARRIER},
    {"!$omp implicit barrier", TSW_ACTS_OMP_BARRIER},
    {"OpenMP parallel", TSW_ACTS_PARALLEL},
    {"!$omp parallel", TSW_ACTS_PARALLEL},
    {"OpenMP implicit task", TSW_ACTS_IMPLICIT_TASK},
    {"!$omp implicit task", TSW_ACTS_IMPLICIT_TASK},
    {"!$omp implicit_task", TSW_ACTS_IMPLICIT_TASK},
    {"!$omp idle", TSW_ACTS_PLAIN},
    {"omp_set_lock", TSW_ACTS_LOCK},
    {"omp_set_nest_lock", TSW_ACTS_LOCK},
    {"omp_unset_", TSW_ACTS_UNLOCK},
    {"pthread_barrier_wait", TSW_ACTS_THREAD_BARRIER},
    {"pthread_mutex_lock", TSW_ACTS_LOCK},
    {"pthread_spin_lock", TSW_ACTS_LOCK},
    {"pthread_mutex_unlock", TSW_ACTS_UNLOCK},
    {"pthread_spin_unlock", TSW_ACTS_UNLOCK},
    {"pthread_create", TSW_ACTS_CREATE},
    {"pthread_join", TSW_ACTS_JOIN},
    {"pthread_", TSW_ACTS_PLAIN},
};

tsw_otf2_behaviour tsw_otf2_behaviour_of(const char *name, uint64_t role, uint64_t paradigm) {
    for (size_t i = 0; i < TSW_COUNT(known_names); i++)
        if (strncasecmp(name, known_names[i].prefix, strlen(known_names[i].prefix)) == 0)
            return known_names[i].behaviour;
    if (paradigm == OTF2_PARADIGM_OPENMP &&
        (role == OTF2_REGION_ROLE_BARRIER || role == OTF2_REGION_ROLE_IMPLICIT_BARRIER))
        return TSW_ACTS_OMP_BARRIER;
    return TSW_ACTS_PLAIN;
}
#endif
