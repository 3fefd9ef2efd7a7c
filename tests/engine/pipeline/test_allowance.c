#include "engine/pipeline/allowance.h"
#include "tests/support/check.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#define MIB (INT64_C(1) << 20)

static char root[64];
static tsw_host host;
static tsw_settings settings;

static int make_host(__attribute__((unused)) void **state) {
    snprintf(root, sizeof root, "/tmp/allowance-XXXXXX");
    host = (tsw_host){root, 64, 64};
    settings = (tsw_settings){0};
    return !mkdtemp(root) || clearenv();
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int type, __attribute__((unused)) struct FTW *at) {
    return remove(path);
}

static int remove_host(__attribute__((unused)) void **state) {
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put_file(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void check_threads(int threads, const char *source) {
    const tsw_limit found = tsw_allowance_on(&host, &settings).threads;
    assert_int_equal(found.amount, threads);
    assert_string_equal(found.source, source);
}

static void check_memory(int64_t mib, const char *source) {
    const tsw_limit found = tsw_allowance_on(&host, &settings).memory_bytes;
    assert_int_equal(found.amount, mib * MIB);
    assert_string_equal(found.source, source);
}

TEST(threads_come_from_the_option_then_openmp_then_the_least_limit) {
    check_threads(64, "machine");
    host.usable_cpus = 16;
    check_threads(16, "affinity");
    setenv("SLURM_CPUS_ON_NODE", "32", 1);
    check_threads(16, "affinity");
    setenv("SLURM_CPUS_PER_TASK", "6", 1);
    check_threads(6, "slurm");
    setenv("OMP_NUM_THREADS", "24,2", 1);
    check_threads(24, "OMP_NUM_THREADS");
    settings.threads = 100;
    check_threads(100, "option");
}

TEST(memory_keeps_a_reserve_unless_it_is_given) {
    assert_int_equal(tsw_allowance_on(&host, &settings).memory_bytes.amount, 0);
    put_file("proc/meminfo", "MemTotal:       33554432 kB\nMemAvailable:   16777216 kB\n");
    check_memory(16384 - 1024 - 128, "machine");
    setenv("SLURM_MEM_PER_NODE", "0", 1);
    check_memory(16384 - 1024 - 128, "machine");
    setenv("SLURM_MEM_PER_CPU", "400", 1);
    setenv("SLURM_CPUS_ON_NODE", "4", 1);
    check_memory(1600 - 100 - 128, "slurm");
    unsetenv("SLURM_MEM_PER_CPU");
    setenv("SLURM_MEM_PER_NODE", "20", 1);
    check_memory(10, "slurm");
    settings.memory_bytes = 4096 * MIB;
    check_memory(4096, "option");
}

TEST(cgroup_v2_limits_of_ancestors_bind) {
    put_file("proc/self/cgroup", "0::/job_7/step_0/task_0\n");
    put_file("proc/self/mountinfo", "1 0 8:1 / / rw - ext4 /dev/sda rw\n"
                                    "2 1 0:9 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
    put_file("sys/fs/cgroup/job_7/step_0/task_0/cpu.max", "max 100000\n");
    put_file("sys/fs/cgroup/job_7/step_0/task_0/memory.max", "max\n");
    put_file("sys/fs/cgroup/job_7/step_0/cpu.max", "250000 100000\n");
    put_file("sys/fs/cgroup/job_7/step_0/memory.max", "4294967296\n");
    put_file("sys/fs/cgroup/job_7/memory.max", "1073741824\n");
    put_file("sys/fs/cgroup/job_8/memory.max", "4096\n");
    check_threads(3, "cgroup");
    check_memory(1024 - 64 - 128, "cgroup");
}

TEST(cgroup_v1_is_found_where_a_container_mounts_it) {
    put_file("proc/self/cgroup",
             "5:cpuset:/other\n4:cpu,cpuacct:/box/1\n3:memory:/box/1/in\n0::/\n");
    put_file("proc/self/mountinfo", "2 1 0:7 / /cg/set rw - cgroup cgroup rw,cpuset\n"
                                    "3 1 0:8 /box/1 /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                                    "4 1 0:9 /box/1 /cg/memory rw - cgroup cgroup rw,memory\n");
    put_file("proc/meminfo", "MemAvailable: 16777216 kB\n");
    put_file("cg/cpu/cpu.cfs_period_us", "100000\n");
    put_file("cg/cpu/cpu.cfs_quota_us", "-1\n");
    put_file("cg/memory/memory.limit_in_bytes", "9223372036854771712\n");
    check_threads(64, "machine");
    check_memory(16384 - 1024 - 128, "machine");
    put_file("cg/cpu/cpu.cfs_quota_us", "400000\n");
    put_file("cg/memory/in/memory.limit_in_bytes", "2147483648\n");
    check_threads(4, "cgroup");
    check_memory(2048 - 128 - 128, "cgroup");
}

TEST(the_ranks_of_a_host_share_it) {
    setenv("SLURM_MEM_PER_NODE", "6400", 1);
    setenv("SLURM_STEP_TASKS_PER_NODE", "4(x3),2,1", 1);
    const int ranks[] = {4, 4, 4, 2, 1, 1};
    for (int node = 0; node < (int)TSW_COUNT(ranks); node++) {
        setenv("SLURM_NODEID", (char[]){(char)('0' + node), '\0'}, 1);
        check_threads(64 / ranks[node], "machine");
        check_memory(6000 / ranks[node] - 128, "slurm");
    }
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "100", 1);
    check_threads(1, "machine");
    check_memory(32, "slurm");
}

TEST(what_is_inherited_from_an_outer_job_sets_no_limit) {
    /* Left by a step of 8 tasks with 2 CPUs and 200 MB each. */
    setenv("SLURM_STEP_TASKS_PER_NODE", "8", 1);
    setenv("SLURM_CPUS_PER_TASK", "2", 1);
    setenv("SLURM_MEM_PER_CPU", "100", 1);
    /* The inner job's script, with a whole node and --mem=6400. */
    setenv("SLURM_GTIDS", "0", 1);
    setenv("SLURM_TASKS_PER_NODE", "1", 1);
    setenv("SLURM_CPUS_ON_NODE", "32", 1);
    setenv("SLURM_MEM_PER_NODE", "6400", 1);
    check_threads(32, "slurm");
    check_memory(6400 - 400 - 128, "slurm");
    /* A step of its own is obeyed. */
    setenv("SLURM_STEP_TASKS_PER_NODE", "2", 1);
    setenv("SLURM_TASKS_PER_NODE", "2", 1);
    setenv("SLURM_GTIDS", "0,1", 1);
    check_threads(2, "slurm");
    check_memory(3200 - 200 - 128, "slurm");
}

TEST(malformed_values_set_no_limit) {
    setenv("OMP_NUM_THREADS", "many", 1);
    setenv("SLURM_CPUS_PER_TASK", "-3", 1);
    setenv("SLURM_STEP_TASKS_PER_NODE", ",(x,", 1);
    put_file("proc/self/cgroup", "junk\n:\n0::/a\n");
    put_file("proc/self/mountinfo", " - \n2 1 0:9 / /cg rw - cgroup2 none rw\n");
    put_file("cg/a/cpu.max", "5000");
    put_file("cg/a/memory.max", "");
    check_threads(64, "machine");
    assert_null(tsw_allowance_on(&host, &settings).memory_bytes.source);
}

static const char *fact(const tsw_model *model, const char *key) {
    for (size_t i = 0; i < model->run.facts.rows; i++)
        if (strcmp(tsw_model_text(model, model->run.facts.key[i]), key) == 0)
            return tsw_model_text(model, model->run.facts.value[i]);
    return "absent";
}

TEST(the_job_is_recorded) {
    TSW_SCOPED(fixture) f = {0};
    fixture_start(&f, 3);
    setenv("SLURM_JOB_ID", "4711", 1);
    assert_ok(tsw_allowance_record(&f.job));
    assert_string_equal(fact(&f.model, "threads"), "3");
    assert_string_equal(fact(&f.model, "ranks"), "1");
    assert_string_equal(fact(&f.model, "slurm_job_id"), "4711");
    assert_string_equal(fact(&f.model, "slurm_array_task_id"), "absent");
}

#define ON_MOCK_HOST(test) cmocka_unit_test_setup_teardown(test, make_host, remove_host)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_MOCK_HOST(threads_come_from_the_option_then_openmp_then_the_least_limit),
        ON_MOCK_HOST(memory_keeps_a_reserve_unless_it_is_given),
        ON_MOCK_HOST(cgroup_v2_limits_of_ancestors_bind),
        ON_MOCK_HOST(cgroup_v1_is_found_where_a_container_mounts_it),
        ON_MOCK_HOST(the_ranks_of_a_host_share_it),
        ON_MOCK_HOST(what_is_inherited_from_an_outer_job_sets_no_limit),
        ON_MOCK_HOST(malformed_values_set_no_limit),
        ON_MOCK_HOST(the_job_is_recorded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
