/* Fails each allocation and each write in turn, through whole analyses of each format, and kills
 * the process as it writes. Long sequences are sampled unless TSW_EXHAUSTIVE is set. */
#include "engine/tracesweep.h"
#include "kernels/base/map.h"
#include "tests/support/check.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAMPLES = 25 };

static const char OLD[] = "an older output";
static char folder[] = "failures-XXXXXX", output[PATH_MAX], stored[PATH_MAX];

/* The engine is linked into this program, so these take the place of the C library's. */
static atomic_long writes_left;
static bool kill_instead;

static bool write_fails(int fd) {
    if (fd <= STDERR_FILENO || writes_left <= 0 || atomic_fetch_sub(&writes_left, 1) != 1)
        return false;
    if (kill_instead)
        (void)raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t write(int fd, const void *data, size_t size) {
    return write_fails(fd) ? -1 : syscall(SYS_write, fd, data, size);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) {
    return write_fails(fd) ? -1 : syscall(SYS_pwrite64, fd, data, size, offset);
}

int ftruncate(int fd, off_t size) {
    return write_fails(fd) ? -1 : (int)syscall(SYS_ftruncate, fd, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static long fail_write_at(long nth) {
    return atomic_exchange(&writes_left, nth);
}

typedef struct {
    const char *input;
    tsw_options *options;
    tsw_run *run;
} subject;

static void subject_release(subject *s) {
    tsw_run_free(s->run);
    tsw_options_free(s->options);
}

static void subject_start(subject *s, const char *input, const char *threads) {
    *s = (subject){input, tsw_options_new()};
    assert_int_equal(tsw_options_set(s->options, "threads", threads), TSW_SUCCESS);
    assert_int_equal(tsw_options_set(s->options, "force", "true"), TSW_SUCCESS);
    if (tsw_run_open(&input, 1, s->options, &s->run) != TSW_SUCCESS ||
        tsw_run_save(s->run, stored, s->options) != TSW_SUCCESS)
        fail_msg("%s", tsw_last_error());
}

/* Each step makes `output`. */
typedef tsw_code (*step)(const subject *s);

static tsw_code open_and_print(const subject *s, const char *path) {
    tsw_run *run;
    tsw_code code = tsw_run_open(&path, 1, s->options, &run);
    if (code == TSW_SUCCESS)
        code = tsw_run_export(run, "csv", output, s->options);
    tsw_run_free(run);
    return code;
}

static tsw_code analyse(const subject *s) {
    return open_and_print(s, s->input);
}

static tsw_code load(const subject *s) {
    const tsw_code code = tsw_verify(stored, s->options);
    return code == TSW_SUCCESS ? open_and_print(s, stored) : code;
}

static tsw_code print_and_free(const subject *s, tsw_code code, tsw_run *made) {
    if (code == TSW_SUCCESS)
        code = tsw_run_render_file(made, TSW_LAYOUT_STATS, output, s->options);
    tsw_run_free(made);
    return code;
}

static tsw_code compare(const subject *s) {
    tsw_run *diff = NULL;
    const tsw_run *baseline = s->run;
    const tsw_code code = tsw_run_compare(&baseline, 1, s->run, s->options, &diff);
    return print_and_free(s, code, diff);
}

static tsw_code whatif(const subject *s) {
    tsw_run *prediction = NULL;
    const tsw_code code = tsw_run_whatif(s->run, s->options, &prediction);
    return print_and_free(s, code, prediction);
}

static tsw_code trend(const subject *s) {
    tsw_run *history = NULL;
    const tsw_run *runs[] = {s->run, s->run, s->run};
    const tsw_code code = tsw_run_trend(runs, TSW_COUNT(runs), s->options, &history);
    return print_and_free(s, code, history);
}

static tsw_code save(const subject *s) {
    return tsw_run_save(s->run, output, s->options);
}

static tsw_code stats(const subject *s) {
    return tsw_run_render_file(s->run, TSW_LAYOUT_STATS, output, s->options);
}

static tsw_code report(const subject *s) {
    return tsw_run_report(s->run, output, s->options);
}

static tsw_code json(const subject *s) {
    return tsw_run_export(s->run, "json", output, s->options);
}

static tsw_code perfetto(const subject *s) {
    return tsw_run_export(s->run, "perfetto", output, s->options);
}

static tsw_code massif_json(const subject *s) {
    return tsw_run_export(s->run, "massif-json", output, s->options);
}

static void put_old_output(void) {
    FILE *file = fopen(output, "w");
    assert_non_null(file);
    assert_true(fputs(OLD, file) >= 0 && fclose(file) == 0);
}

static uint64_t hash_of_output(void) {
    static char bytes[1 << 16];
    uint64_t hash = 0;
    FILE *file = fopen(output, "r");
    assert_non_null(file);
    for (size_t got; (got = fread(bytes, 1, sizeof bytes, file)) > 0;)
        hash = tsw_hash(bytes, got, hash);
    (void)fclose(file);
    return hash;
}

static int count_entries(const char *path) {
    DIR *directory = opendir(path);
    int count = 0;
    assert_non_null(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static bool output_holds(const char *text) {
    static char bytes[4 << 20];
    FILE *file = fopen(output, "r");
    assert_non_null(file);
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    (void)fclose(file);
    return memmem(bytes, size, text, strlen(text)) != NULL;
}

static bool is_sound_output(step run, uint64_t usual_hash) {
    if (run == save) /* it holds timings */
        return tsw_verify(output, NULL) == TSW_SUCCESS;
    /* A report does without its predictions if they do not fit, and says so. */
    return hash_of_output() == usual_hash || (run == report && output_holds("the system refused"));
}

/* Where the nth event strikes, the step must fail cleanly, or else give what it always gives. */
static void fail_in_turn(const subject *s, step run, long (*fail_at)(long), tsw_code expected) {
    fail_at(LONG_MAX);
    const tsw_code unharmed = run(s);
    const long events = LONG_MAX - fail_at(0);
    if (unharmed != TSW_SUCCESS)
        fail_msg("%s", tsw_last_error());
    assert_true(events > 0);
    const uint64_t good = hash_of_output();
    const size_t held = tsw_memory_held();
    const int files = count_entries(folder), descriptors = count_entries("/proc/self/fd");
    const long stride = getenv("TSW_EXHAUSTIVE") ? 1 : 1 + events / SAMPLES;
    for (long nth = events; nth > 0; nth -= stride) {
        put_old_output();
        tsw_message_set("%s", "");
        fail_at(nth);
        const tsw_code code = run(s);
        fail_at(0);
        bool sound = code == expected && tsw_last_error()[0] &&
                     hash_of_output() == tsw_hash(OLD, strlen(OLD), 0);
        if (code == TSW_SUCCESS)
            sound = is_sound_output(run, good);
        if (!sound || tsw_memory_held() != held)
            fail_msg("%s, failure %ld of %ld: code %d, %zd bytes leaked, '%s'", s->input, nth,
                     events, code, (ssize_t)(tsw_memory_held() - held), tsw_last_error());
        assert_int_equal(count_entries(folder), files);
        assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    }
}

static const char *const inputs[] = {
    TSW_TEST_DATA "/legion/25.06-chain",
    TSW_TEST_DATA "/massif/fork",
#ifdef TSW_HAVE_OTF2
    TSW_TEST_DATA "/otf2/ring-late-sender",
#endif
};

TEST(each_allocation_may_fail) {
    static const step steps[] = {analyse, save, load, stats, compare, report, json, perfetto};
    for (size_t i = 0; i < TSW_COUNT(inputs); i++) {
        TSW_SCOPED(subject) s = {0};
        subject_start(&s, inputs[i], "2");
        for (size_t k = 0; k < TSW_COUNT(steps); k++)
            fail_in_turn(&s, steps[k], tsw_memory_fail_at, TSW_ERROR_MEMORY);
    }
    assert_int_equal(tsw_memory_held(), 0);
}

TEST(each_allocation_may_fail_on_the_rarer_paths) {
    static const struct {
        const char *input;
        step run;
        const char *option, *value;
    } cases[] = {
        {TSW_TEST_DATA "/legion/21.03-stencil-2n", analyse, "nodes", "0-1"},
        {TSW_TEST_DATA "/legion/23.06-chain-ascii", analyse, "io", "read"},
        {TSW_TEST_DATA "/legion/23.06-chain-spy", analyse, "results-only", "true"},
        {TSW_TEST_DATA "/legion/25.06-chain", load, "start-trim", "300ms"},
        {TSW_TEST_DATA "/legion/21.03-stencil-2n", load, "nodes", "1"},
        {TSW_TEST_DATA "/format-1/legion.h5", load, "stop-trim", "600ms"},
#ifdef TSW_HAVE_OTF2
        {TSW_TEST_DATA "/otf2/halo-split", load, "start-trim", "300ms"},
        {TSW_TEST_DATA "/otf2/halo-split", whatif, "ideal", "network"},
#endif
        {TSW_TEST_DATA "/legion/21.03-stencil-2n", trend, "verbose", "true"},
        {TSW_TEST_DATA "/legion/25.06-chain", whatif, "scale", "solve_step=0.5"},
        {TSW_TEST_DATA "/legion/21.03-stencil-2n", whatif, "verbose", "true"},
        {TSW_TEST_DATA "/massif/wrapper", load, "alloc-fn", "*alloc*"},
        {TSW_TEST_DATA "/massif/wrapper", massif_json, "verbose", "true"},
    };
    for (size_t i = 0; i < TSW_COUNT(cases); i++) {
        TSW_SCOPED(subject) s = {0};
        subject_start(&s, cases[i].input, "2");
        assert_int_equal(tsw_options_set(s.options, cases[i].option, cases[i].value), TSW_SUCCESS);
        fail_in_turn(&s, cases[i].run, tsw_memory_fail_at, TSW_ERROR_MEMORY);
    }
}

TEST(each_write_may_fail) {
    static const step steps[] = {save, stats, report, json, perfetto};
    for (size_t i = 0; i < TSW_COUNT(inputs); i++) {
        TSW_SCOPED(subject) s = {0};
        subject_start(&s, inputs[i], "2");
        for (size_t k = 0; k < TSW_COUNT(steps); k++)
            fail_in_turn(&s, steps[k], fail_write_at, TSW_ERROR_IO);
    }
}

/* This runs first: a child cannot use OpenMP once its parent has started threads. */
TEST(a_kill_at_any_write_leaves_the_old_output) {
    TSW_SCOPED(subject) s = {0};
    subject_start(&s, inputs[0], "1");
    int kills = 0;
    for (long nth = 1;; nth += getenv("TSW_EXHAUSTIVE") ? 1 : 1 + nth / 4, kills++) {
        put_old_output();
        const pid_t child = fork();
        assert_true(child >= 0);
        if (child == 0) {
            kill_instead = true;
            fail_write_at(nth);
            _exit(save(&s));
        }
        int outcome;
        assert_int_equal(waitpid(child, &outcome, 0), child);
        if (!WIFSIGNALED(outcome))
            break;
        assert_int_equal(WTERMSIG(outcome), SIGKILL);
        assert_int_equal(hash_of_output(), tsw_hash(OLD, strlen(OLD), 0));
    }
    assert_true(kills > 1);
    assert_int_equal(tsw_verify(output, s.options), TSW_SUCCESS);
}

static void remove_folder(void) {
    DIR *directory = opendir(folder);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    if (directory)
        closedir(directory);
    rmdir(folder);
}

int main(int argc, char **argv) {
    cmocka_set_test_filter(argc > 1 ? argv[1] : "*");
    if (!mkdtemp(folder))
        return 1;
    (void)snprintf(output, sizeof output, "%s/output", folder);
    (void)snprintf(stored, sizeof stored, "%s/stored.h5", folder);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kill_at_any_write_leaves_the_old_output),
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(each_allocation_may_fail_on_the_rarer_paths),
        cmocka_unit_test(each_write_may_fail),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    remove_folder();
    return failed;
}
