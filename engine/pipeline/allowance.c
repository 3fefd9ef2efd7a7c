/* Each source of a limit is read in turn, and the tightest one wins. */
#include "engine/pipeline/allowance.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <inttypes.h>
#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_THREADS = 1024, /* past any one host; a larger number is a slip */
    MIB = 1 << 20,
    LINE_BYTES = 4096,
    FIXED_BYTES = 2 * MIB, /* buffers and tables by node, which the smallest analysis has too */
    /* The limit does not count code, stacks, the gaps between blocks, or other libraries' buffers.
     */
    UNSEEN_BYTES = 128 * MIB,
    UNSEEN_PART = 16
};

/* The positive number at the start of `text`, or 0. */
static int64_t leading_number(const char *text) {
    return text ? tsw_max(strtoll(text, NULL, 10), 0) : 0;
}

/* Capped, so that it can be scaled to bytes. */
static int64_t count_in(const char *variable) {
    return tsw_min(leading_number(getenv(variable)), INT32_MAX);
}

/* An amount of 0 means that the source sets no limit. */
static void tighten(tsw_limit *limit, int64_t amount, int64_t sharers, const char *source) {
    const int64_t share = tsw_max(amount / sharers, 1);
    if (amount > 0 && (!limit->source || share < limit->amount))
        *limit = (tsw_limit){share, source};
}

/* Slurm writes the tasks of five nodes as "4(x3),2,1". 0 if the variable is not set. */
static int64_t tasks_on_this_node(const char *variable) {
    int64_t node = count_in("SLURM_NODEID");
    for (const char *at = getenv(variable); at; at = strchr(at, ',')) {
        at += *at == ',';
        const char *after = at + strspn(at, "0123456789");
        node -= strncmp(after, "(x", 2) == 0 ? leading_number(after + 2) : 1;
        if (node < 0)
            return tsw_min(leading_number(at), INT32_MAX);
    }
    return 0;
}

/* A job that is submitted from another inherits its variables, and Slurm overwrites only those that
 * apply to the new one. So a variable that only some jobs have is checked against those that all
 * have: SLURM_GTIDS, SLURM_TASKS_PER_NODE and SLURM_CPUS_ON_NODE.
 *
 * This gives the tasks that srun started here, or 0 outside a step. */
static int64_t step_tasks_here(void) {
    const int64_t tasks = tasks_on_this_node("SLURM_STEP_TASKS_PER_NODE");
    const char *ids = getenv("SLURM_GTIDS");
    int64_t listed = 1;
    for (const char *at = ids; at && *at; at++)
        listed += *at == ',';
    return !ids || listed == tasks ? tasks : 0;
}

/* Outside a step, tasks that would leave some of the job's CPUs unused are another job's. */
static int64_t slurm_cpus_per_task(void) {
    const int64_t cpus = count_in("SLURM_CPUS_PER_TASK");
    const int64_t tasks = tasks_on_this_node("SLURM_TASKS_PER_NODE");
    const bool inherited =
        step_tasks_here() == 0 && tasks > 0 && tasks * cpus < count_in("SLURM_CPUS_ON_NODE");
    return inherited ? 0 : cpus;
}

/* A job has only one of --mem and --mem-per-cpu. With both, nothing says which is inherited, and
 * refusing a run that would fit is the worse mistake: a cgroup still gives the true limit. */
static int64_t slurm_memory_bytes(void) {
    const int64_t by_cpu = count_in("SLURM_MEM_PER_CPU") * count_in("SLURM_CPUS_ON_NODE");
    return tsw_narrow((tsw_wide)tsw_max(count_in("SLURM_MEM_PER_NODE"), by_cpu) * MIB);
}

/* mpirun starts its daemons through srun, so its own count comes before Slurm's. */
static int64_t ranks_here(void) {
    static const char *const launchers[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                            "PALS_LOCAL_SIZE"};
    for (size_t i = 0; i < TSW_COUNT(launchers); i++) {
        const int64_t ranks = count_in(launchers[i]);
        if (ranks > 0)
            return ranks;
    }
    return tsw_max(step_tasks_here(), 1);
}

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* Fills `line` with the file's first line that starts with `prefix`; returns the rest of it. */
static const char *find_line(const char *folder, const char *name, const char *prefix,
                             char line[LINE_BYTES]) {
    FILE *file = open_in(folder, name);
    if (!file)
        return NULL;
    const char *rest = NULL;
    while (!rest && fgets(line, LINE_BYTES, file))
        if (strncmp(line, prefix, strlen(prefix)) == 0)
            rest = line + strlen(prefix);
    fclose(file);
    return rest;
}

static int64_t number_in(const char *folder, const char *name, const char *prefix) {
    char line[LINE_BYTES];
    return leading_number(find_line(folder, name, prefix, line));
}

/* Whether a comma-separated list holds the word; only the empty list holds the empty word. */
static bool listed(const char *list, const char *word) {
    for (;; list++) {
        const size_t length = strcspn(list, ",");
        if (length == strlen(word) && memcmp(list, word, length) == 0)
            return true;
        list += length;
        if (!*list)
            return false;
    }
}

/* This process's group under a version 1 controller, or under version 2 for "". */
static const char *find_group(const tsw_host *host, const char *controller, char line[LINE_BYTES]) {
    FILE *file = open_in(host->root, "proc/self/cgroup");
    if (!file)
        return NULL;
    const char *group = NULL;
    while (!group && fgets(line, LINE_BYTES, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && listed(controllers, controller))
            group = strsep(&rest, "\n");
    }
    fclose(file);
    return group;
}

typedef struct {
    char path[PATH_MAX];
    size_t mount_length;
} cgroup_folder;

/* A container may mount only a subtree; a group outside it is then read at the mount's top. */
static bool place_group(const tsw_host *host, const char *mount_line, const char *controller,
                        const char *group, cgroup_folder *folder) {
    char subtree[1024], mount[1024], type[32], options[1024];
    const char *tail = strstr(mount_line, " - ");
    if (!tail || sscanf(mount_line, "%*s %*s %*s %1023s %1023s", subtree, mount) != 2 ||
        sscanf(tail, " - %31s %*s %1023s", type, options) != 2)
        return false;
    if (strcmp(type, *controller ? "cgroup" : "cgroup2") != 0 ||
        (*controller && !listed(options, controller)))
        return false;
    const size_t skipped = strcmp(subtree, "/") == 0 ? 0 : strlen(subtree);
    const bool inside = strncmp(group, subtree, skipped) == 0 && group[skipped] == '/';
    folder->mount_length = strlen(host->root) + strlen(mount);
    return snprintf(folder->path, sizeof folder->path, "%s%s%s", host->root, mount,
                    inside ? group + skipped : "") < (int)sizeof folder->path;
}

static bool find_folder(const tsw_host *host, const char *controller, cgroup_folder *folder) {
    char group_line[LINE_BYTES], line[LINE_BYTES];
    const char *group = find_group(host, controller, group_line);
    FILE *mounts = group ? open_in(host->root, "proc/self/mountinfo") : NULL;
    if (!mounts)
        return false;
    bool found = false;
    while (!found && fgets(line, sizeof line, mounts))
        found = place_group(host, line, controller, group, folder);
    fclose(mounts);
    return found;
}

static int64_t cpus_of_quota(int64_t quota_us, int64_t period_us) {
    return quota_us && period_us ? (quota_us - 1) / period_us + 1 : 0;
}

static int64_t cpus_v1(const char *folder) {
    return cpus_of_quota(number_in(folder, "cpu.cfs_quota_us", ""),
                         number_in(folder, "cpu.cfs_period_us", ""));
}

static int64_t cpus_v2(const char *folder) {
    char line[LINE_BYTES];
    const char *text = find_line(folder, "cpu.max", "", line);
    return text ? cpus_of_quota(leading_number(text), leading_number(strchr(text, ' '))) : 0;
}

static int64_t memory_v1(const char *folder) {
    return number_in(folder, "memory.limit_in_bytes", "");
}

static int64_t memory_v2(const char *folder) {
    return number_in(folder, "memory.max", "");
}

/* A limit on any ancestor binds too: Slurm sets them on the job, and runs tasks further down. */
static void tighten_by_cgroup(tsw_limit *limit, const tsw_host *host, const char *controller,
                              int64_t (*amount_in)(const char *folder)) {
    cgroup_folder folder;
    if (!find_folder(host, controller, &folder))
        return;
    for (;;) {
        tighten(limit, amount_in(folder.path), ranks_here(), "cgroup");
        char *slash = strrchr(folder.path + folder.mount_length, '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

static tsw_limit find_threads(const tsw_host *host) {
    tsw_limit limit = {1, NULL};
    tighten(&limit, count_in("OMP_NUM_THREADS"), 1, "OMP_NUM_THREADS");
    if (limit.source)
        return limit;
    tighten(&limit, slurm_cpus_per_task(), 1, "slurm");
    tighten(&limit, count_in("SLURM_CPUS_ON_NODE"), ranks_here(), "slurm");
    tighten(&limit, host->online_cpus, ranks_here(), "machine");
    tighten(&limit, host->usable_cpus, 1, "affinity");
    tighten_by_cgroup(&limit, host, "cpu", cpus_v1);
    tighten_by_cgroup(&limit, host, "", cpus_v2);
    return limit;
}

static tsw_limit find_memory(const tsw_host *host) {
    tsw_limit limit = {0, NULL};
    tighten(&limit, slurm_memory_bytes(), ranks_here(), "slurm");
    tighten_by_cgroup(&limit, host, "memory", memory_v1);
    tighten_by_cgroup(&limit, host, "", memory_v2);
    const tsw_wide available_kib = number_in(host->root, "proc/meminfo", "MemAvailable:");
    tighten(&limit, tsw_narrow(available_kib * 1024), ranks_here(), "machine");
    limit.amount -= tsw_min(limit.amount / UNSEEN_PART + UNSEEN_BYTES, limit.amount / 2);
    return limit;
}

tsw_allowance tsw_allowance_on(const tsw_host *host, const tsw_settings *settings) {
    tsw_allowance allowance = {
        .threads = {settings->threads, "option"},
        .memory_bytes = {tsw_narrow(settings->memory_bytes), "option"},
    };
    if (settings->threads <= 0)
        allowance.threads = find_threads(host);
    if (settings->memory_bytes == 0)
        allowance.memory_bytes = find_memory(host);
    allowance.threads.amount = tsw_min(allowance.threads.amount, MOST_THREADS);
    return allowance;
}

/* Under OMP_PROC_BIND this thread is already pinned to one core, so the mask that the process was
 * given is known only to OpenMP. */
static tsw_allowance allowance_here(const tsw_settings *settings) {
    const tsw_host host = {"", omp_get_num_procs(), (int)sysconf(_SC_NPROCESSORS_ONLN)};
    return tsw_allowance_on(&host, settings);
}

void tsw_allowance_find(const tsw_settings *settings, tsw_budget *budget) {
    const tsw_allowance allowance = allowance_here(settings);
    budget->threads = (int)allowance.threads.amount;
    budget->memory_bytes = (size_t)allowance.memory_bytes.amount;
}

tsw_memory_need tsw_allowance_need(const tsw_job *job) {
    const int64_t wanted = (int64_t)tsw_memory_wanted();
    if (job->forecast.input_bytes == 0)
        return (tsw_memory_need){wanted, false};
    /* The logs of one run are much alike, so those that were read speak for the rest. */
    const tsw_wide scaled = FIXED_BYTES + (tsw_wide)job->forecast.memory_bytes *
                                              job->forecast.all_input_bytes /
                                              job->forecast.input_bytes;
    const bool holds = scaled > wanted;
    return (tsw_memory_need){holds ? tsw_narrow(scaled) : wanted, holds};
}

/* Each under its own name in lower case. */
static tsw_status record_slurm(tsw_model *model) {
    static const char *const variables[] = {
        "SLURM_JOB_ID",        "SLURM_JOB_NAME",     "SLURM_STEP_ID",      "SLURM_ARRAY_JOB_ID",
        "SLURM_ARRAY_TASK_ID", "SLURM_CLUSTER_NAME", "SLURM_JOB_NODELIST", "SLURM_JOB_PARTITION",
        "SLURM_JOB_NUM_NODES", "SLURM_NTASKS",       "SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK",
        "SLURM_MEM_PER_CPU",   "SLURM_MEM_PER_NODE"};
    for (size_t i = 0; i < TSW_COUNT(variables); i++) {
        const char *value = getenv(variables[i]);
        if (!value)
            continue;
        char key[32] = "";
        for (size_t at = 0; variables[i][at]; at++) {
            const int letter = (unsigned char)variables[i][at]; /* tolower depends on the locale */
            key[at] = (char)(letter == '_' ? letter : letter - 'A' + 'a');
        }
        TSW_TRY(tsw_model_fact(model, key, "%s", value));
    }
    return TSW_OK;
}

/* The most that any rank has needed so far, from which a user can size the next job. */
static tsw_status record_use(tsw_job *job) {
    static const char *const keys[] = {"peak_memory_bytes", "exchanged_bytes", "exchange_rounds"};
    int64_t most[] = {(int64_t)tsw_memory_peak(), job->comm->sent_bytes, job->comm->rounds};
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, most, TSW_COUNT(most)));
    for (size_t i = 0; job->comm->rank == 0 && i < TSW_COUNT(keys); i++)
        TSW_TRY(tsw_model_fact(job->model, keys[i], "%" PRId64, most[i]));
    return TSW_OK;
}

tsw_status tsw_allowance_record(tsw_job *job) {
    TSW_TRY(record_use(job));
    if (job->comm->rank != 0)
        return TSW_OK;
    tsw_model *model = job->model;
    char host[256] = "";
    if (gethostname(host, sizeof host - 1) == 0)
        TSW_TRY(tsw_model_fact(model, "host", "%s", host));
    TSW_TRY(tsw_model_fact(model, "ranks", "%d", job->comm->size));
    TSW_TRY(tsw_model_fact(model, "threads", "%d", tsw_threads()));

    const tsw_allowance allowance = allowance_here(job->settings);
    const tsw_budget *budget = tsw_budget_current();
    if (allowance.threads.source)
        TSW_TRY(tsw_model_fact(model, "threads_from", "%s", allowance.threads.source));
    if (budget && budget->memory_bytes && allowance.memory_bytes.source) {
        TSW_TRY(tsw_model_fact(model, "memory_limit_bytes", "%zu", budget->memory_bytes));
        TSW_TRY(tsw_model_fact(model, "memory_limit_from", "%s", allowance.memory_bytes.source));
    }
    return record_slurm(model);
}
