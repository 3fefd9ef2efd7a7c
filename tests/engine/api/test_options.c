/* Option values, and settings files as people save them. */
#include "engine/api/handles.h"
#include "io/file/ini.h"
#include "tests/support/check.h"

#include <stdio.h>
#include <unistd.h>

static tsw_settings settings_after(const char *key, const char *value) {
    tsw_options *options = tsw_options_new();
    assert_int_equal(tsw_options_set(options, key, value), TSW_SUCCESS);
    const tsw_settings settings = options->settings;
    tsw_options_free(options);
    return settings;
}

TEST(times_and_sizes_are_exact) {
    const struct {
        const char *text;
        int64_t ns;
    } times[] = {
        {"250", 250000},     {"1.5s", 1500000000}, {"200 ms", 200000000},
        {".5us", 500},       {"7ns", 7},           {"2min", 120000000000},
        {"1e6", 1000000000}, {"0.29s", 290000000}, {"9007199.254740993s", 9007199254740993}};
    for (size_t i = 0; i < TSW_COUNT(times); i++)
        assert_int_equal(settings_after("start-trim", times[i].text).start_trim_ns, times[i].ns);
    assert_int_equal(settings_after("memory-limit", "4G").memory_bytes, UINT64_C(4) << 30);
    assert_int_equal(settings_after("Memory_Limit", "1.5MiB").memory_bytes, 3 << 19);
}

TEST(a_wrong_value_is_refused_and_changes_nothing) {
    const char *const wrong[][2] = {
        {"start-trim", ""},     {"start-trim", "-1"},    {"start-trim", "s"},
        {"start-trim", "1m"},   {"start-trim", "1.2.3"}, {"start-trim", "1e99h"},
        {"start-trim", "nan"},  {"start-trim", "1e"},    {"stop-trim", "9999999999999999999999999"},
        {"memory-limit", "0"},  {"memory-limit", "4X"},  {"threads", "2x"},
        {"threads", "1025"},    {"nodes", ""},           {"nodes", "1,"},
        {"nodes", "1-"},        {"nodes", "4294967296"}, {"strict", "maybe"},
        {"max-items", "999"},   {"label", "=x"},         {"io", "m"},
        {"no-such-key", "true"}};
    tsw_options *options = tsw_options_new();
    for (size_t i = 0; i < TSW_COUNT(wrong); i++) {
        assert_int_equal(tsw_options_set(options, wrong[i][0], wrong[i][1]), TSW_ERROR_USAGE);
        assert_non_null(strstr(tsw_last_error(), wrong[i][0]));
    }
    static const tsw_options untouched;
    assert_memory_equal(options, &untouched, sizeof untouched);
    tsw_options_free(options);
}

TEST(nodes_are_numbers_and_ranges) {
    tsw_options *options = tsw_options_new();
    assert_int_equal(tsw_options_set(options, "nodes", "5"), TSW_SUCCESS);
    assert_int_equal(tsw_options_set(options, "nodes", "0-3, 7"), TSW_SUCCESS);
    for (int node = 0; node < 9; node++)
        assert_int_equal(tsw_node_selected(&options->settings, node), node <= 3 || node == 7);
    assert_string_equal(tsw_options_get(options, "nodes"), "0-3, 7");
    tsw_options_free(options);
}

static tsw_status note_entry(void *seen, const tsw_ini_entry *entry) {
    if (entry->key)
        tsw_bytes_printf(seen, "%d[%s]%s=%s|", entry->line, entry->section, entry->key,
                         entry->value);
    return TSW_OK;
}

/* What the file gives, or its error from the line number on. */
static void assert_reads(const char *text, size_t size, const char *expected) {
    char path[] = "/tmp/tracesweep-ini-XXXXXX";
    const int fd = mkstemp(path);
    assert_int_equal(write(fd, text, size), size);
    close(fd);
    TSW_SCOPED(tsw_bytes) seen = {0};
    tsw_bytes_puts(&seen, "");
    const tsw_status status = tsw_ini_read(path, note_entry, &seen);
    unlink(path);
    assert_string_equal(status == TSW_OK ? seen.data : tsw_message() + strlen(path), expected);
}
#define ASSERT_READS(text, expected) assert_reads(text, sizeof(text) - 1, expected)

TEST(a_file_reads_the_same_however_it_was_saved) {
    const char *expected = "1[]a=1|2[]b=x y|";
    ASSERT_READS("a=1\nb=x y", expected);
    ASSERT_READS("\xef\xbb\xbf a = 1\r\nb: x y \r\n\r\n", expected);
    ASSERT_READS("a=1\rb=x y\r", expected);
    ASSERT_READS("a\xc2\xa0= 1 # one\n\tb = \"x y\" ; two\n", expected);
    ASSERT_READS("\xff\xfe"
                 "a\0=\0"
                 "1\0\n\0b\0=\0x\0 \0y\0",
                 expected);
    ASSERT_READS("[ s ] ; note\nk = 'a ;b #c'\nk = a;b#c", "2[s]k=a ;b #c|3[s]k=a;b#c|");
    ASSERT_READS("", "");
}

TEST(long_comments_and_sections_are_not_cut) {
    TSW_SCOPED(tsw_bytes) text = {0}, expected = {0};
    tsw_bytes_printf(&text, "# %0500d\n[%0300d]\nk=%0194d", 1, 2, 3);
    tsw_bytes_printf(&expected, "3[%0300d]k=%0194d|", 2, 3);
    assert_reads(text.data, text.size, expected.data);
    tsw_bytes_puts(&text, "4");
    assert_reads(text.data, text.size, ":3: longer than 196 bytes, the limit for a setting");
    tsw_bytes_printf(&text, "%*s", TSW_INI_FILE_BYTES, "");
    assert_reads(text.data, text.size, ": larger than 1 MiB, the limit for such a file");
}

TEST(a_mistake_is_reported_with_its_line) {
    ASSERT_READS("a=1\n\nstrict\nb=2", ":3: expected KEY = VALUE, a [section] or a comment");
    ASSERT_READS("strict", ":1: expected KEY = VALUE, a [section] or a comment");
    ASSERT_READS("\n[open\n", ":2: expected ] at the end of '[open'");
    ASSERT_READS("a=1\0", ": not a text file: byte 3 is NUL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_and_sizes_are_exact),
        cmocka_unit_test(a_wrong_value_is_refused_and_changes_nothing),
        cmocka_unit_test(nodes_are_numbers_and_ranges),
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(long_comments_and_sections_are_not_cut),
        cmocka_unit_test(a_mistake_is_reported_with_its_line)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
