/* Regions are told apart mostly by name: OTF2's roles are too coarse, and EZTrace calls every
 * region a user function. Each list holds shell patterns, separated by `|`; the first match counts,
 * in any case of letters, since Fortran's names are in lower case. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/behaviours.h"

#include "kernels/base/status.h"

#include <fnmatch.h>
#include <otf2/otf2.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct {
    tsw_otf2_behaviour behaviour;
    const char *patterns;
} name_rule;

/* What follows "MPI_". MPI_Comm_free is absent since it waits for nobody in practice. */
static const name_rule mpi_rules[] = {
    {TSW_ACTS_SYNCHRONOUS_SEND, "Ssend|Issend"},
    {TSW_ACTS_BUFFERED_SEND, "Bsend|Ibsend"},
    {TSW_ACTS_PROBE, "Probe|Mprobe"},
    {TSW_ACTS_IPROBE, "Iprobe|Improbe"},
    {TSW_ACTS_TEST, "Test|Testany|Testsome|Testall|Request_get_status|Win_test"},
    {TSW_ACTS_WAIT, "Wait|Waitany|Waitsome"},
    {TSW_ACTS_WAIT_ALL, "Waitall"},
    {TSW_ACTS_INIT, "Init|Init_thread"},
    {TSW_ACTS_FINALIZE, "Finalize"},
    {TSW_ACTS_MPI, "*_init"}, /* a persistent request begins only with MPI_Start */
    {TSW_ACTS_HANDLE,
     "Comm_dup*|Comm_split*|Comm_create|Comm_create_group|Comm_create_from_group|Comm_spawn*|"
     "Comm_disconnect|Cart_create|Cart_sub|Graph_create|Dist_graph_create*|Intercomm_*|"
     "Win_create|Win_create_dynamic|Win_allocate*|Win_free|File_open|File_close|File_set_view"},
    {TSW_ACTS_POST_COLLECTIVE, "Ibarrier|Ibcast|Iall*|Ireduce*|Igather*|Iscatter*|Iscan|Iexscan|"
                               "Ineighbor_*|Comm_idup*|File_i*_all"},
    {TSW_ACTS_COLLECTIVE,
     "Barrier|Bcast|Allgather*|Allreduce|Alltoall*|Reduce|Reduce_scatter*|Gather*|Scatter*|Scan|"
     "Exscan|Neighbor_*|Win_fence|File_*_all|File_*_ordered|File_sync"},
    {TSW_ACTS_WINDOW_POST, "Win_post"},
    {TSW_ACTS_WINDOW_START, "Win_start"},
    {TSW_ACTS_WINDOW_COMPLETE, "Win_complete"},
};

static const name_rule other_rules[] = {
    {TSW_ACTS_OMP_BARRIER, "OpenMP barrier*|OpenMP implicit barrier*|GOMP_barrier*|"
                           "!$omp barrier*|!$omp implicit barrier*"},
    {TSW_ACTS_PARALLEL, "OpenMP parallel*|!$omp parallel*"},
    {TSW_ACTS_IMPLICIT_TASK, "OpenMP implicit task*|!$omp implicit?task*"},
    {TSW_ACTS_TASK_WAIT, "OpenMP taskwait*|GOMP_taskwait*|!$omp taskwait*"},
    {TSW_ACTS_TASK, "OpenMP task|!$omp task|!$omp task @*"},
    {TSW_ACTS_LOCK, "omp_set_lock*|omp_set_nest_lock*|pthread_mutex_lock*|pthread_spin_lock*|"
                    "pthread_rwlock_??lock*"},
    {TSW_ACTS_UNLOCK, "omp_unset_*|pthread_*_unlock*"},
    {TSW_ACTS_THREAD_BARRIER, "pthread_barrier_wait*"},
    {TSW_ACTS_CONDITION_WAIT, "pthread_cond_*wait*|sem_wait|sem_timedwait"},
    {TSW_ACTS_CONDITION_SIGNAL, "pthread_cond_signal*|pthread_cond_broadcast*|sem_post"},
    {TSW_ACTS_CREATE, "pthread_create*"},
    {TSW_ACTS_JOIN, "pthread_join*"},
    {TSW_ACTS_OFFLOAD, "!$omp target|!$omp target @*|!$omp targetmap*"},
    {TSW_ACTS_DEVICE_SYNC, "DEVICE SYNCHRONIZE"},
    {TSW_ACTS_STREAM_SYNC, "clFinish"},
    {TSW_ACTS_LAUNCH, "clEnqueueNDRangeKernel|clEnqueueTask"},
    {TSW_ACTS_GPU_WAIT, "clWaitForEvents|clEnqueueRead*|clEnqueueMap*|acc_wait*"},
};

/* What follows "cuda", "cu" or "hip". Copying and freeing first wait for the kernels before them.
 */
static const name_rule gpu_rules[] = {
    {TSW_ACTS_PLAIN, "Mem*Async*|FreeAsync*"},
    {TSW_ACTS_LAUNCH, "Launch|LaunchGrid*|Launch*Kernel*|ExtLaunch*Kernel*|*ModuleLaunchKernel*|"
                      "GraphLaunch*"},
    {TSW_ACTS_DEVICE_SYNC, "CtxSynchronize*|DeviceSynchronize*|ThreadSynchronize*"},
    {TSW_ACTS_STREAM_SYNC, "StreamSynchronize*"},
    {TSW_ACTS_GPU_WAIT, "EventSynchronize*|Memcpy*|MemFree*|Free|FreeHost"},
    {TSW_ACTS_GPU_POLL, "StreamQuery*|EventQuery*"},
};

enum { LONGEST_WORD = 64 }; /* more than any pattern, and than any name of an MPI call */

static tsw_otf2_behaviour first_match(const name_rule *rules, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        for (const char *next = rules[i].patterns; *next; next += *next == '|') {
            char pattern[LONGEST_WORD] = {0};
            const size_t length = strcspn(next, "|");
            memcpy(pattern, next, length);
            if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
                return rules[i].behaviour;
            next += length;
        }
    return TSW_ACTS_PLAIN;
}

/* Tracers write "MPI_Send", "mpi_send_", "MPI_Send()" or "int MPI_Send(const void *, ...)". */
static tsw_otf2_behaviour mpi_behaviour(const char *name) {
    name += strncmp(name, "int ", 4) == 0 ? 4 : 0;
    if (strncasecmp(name, "MPI_", 4) != 0)
        return TSW_ACTS_PLAIN;
    char call[LONGEST_WORD];
    (void)snprintf(call, sizeof call, "%s", name + 4);
    size_t length = strcspn(call, "( ");
    while (length > 0 && call[length - 1] == '_')
        length--;
    call[length] = '\0';
    const tsw_otf2_behaviour behaviour = first_match(mpi_rules, TSW_COUNT(mpi_rules), call);
    return behaviour == TSW_ACTS_PLAIN ? TSW_ACTS_MPI : behaviour;
}

static tsw_otf2_behaviour gpu_behaviour(const char *name) {
    static const char *const prefixes[] = {"cuda", "cu", "hip"};
    for (size_t i = 0; i < TSW_COUNT(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return first_match(gpu_rules, TSW_COUNT(gpu_rules), name + strlen(prefixes[i]));
    return TSW_ACTS_PLAIN;
}

static tsw_otf2_behaviour openmp_behaviour(uint64_t role) {
    switch (role) {
    case OTF2_REGION_ROLE_BARRIER:
    case OTF2_REGION_ROLE_IMPLICIT_BARRIER:
        return TSW_ACTS_OMP_BARRIER;
    case OTF2_REGION_ROLE_TASK:
    case OTF2_REGION_ROLE_TASK_UNTIED:
        return TSW_ACTS_TASK;
    case OTF2_REGION_ROLE_TASK_WAIT:
        return TSW_ACTS_TASK_WAIT;
    default:
        return TSW_ACTS_PLAIN;
    }
}

tsw_otf2_behaviour tsw_otf2_behaviour_of(const char *name, uint64_t role, uint64_t paradigm) {
    const tsw_otf2_behaviour candidates[] = {
        mpi_behaviour(name), gpu_behaviour(name),
        first_match(other_rules, TSW_COUNT(other_rules), name)};
    for (size_t i = 0; i < TSW_COUNT(candidates); i++)
        if (candidates[i] != TSW_ACTS_PLAIN)
            return candidates[i];
    if (paradigm == OTF2_PARADIGM_MPI || paradigm == OTF2_PARADIGM_SHMEM)
        return TSW_ACTS_MPI;
    return paradigm == OTF2_PARADIGM_OPENMP ? openmp_behaviour(role) : TSW_ACTS_PLAIN;
}
#endif
