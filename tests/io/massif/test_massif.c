#include "io/massif/massif.h"

#include "io/massif/label.h"
#include "tests/support/check.h"

static tsw_substring slice(const char *text) {
    return (tsw_substring){text, strlen(text)};
}

static void assert_slice(tsw_substring found, const char *expected) {
    assert_int_equal(found.size, strlen(expected));
    assert_memory_equal(found.data, expected, found.size);
}

TEST(labels_split_at_the_right_bracket) {
    static const struct {
        const char *text, *function, *file;
        int32_t line;
        uint64_t address;
    } cases[] = {
        {"0x1F: f(void (*)(int), int) (a.cpp:15)", "f(void (*)(int), int)", "a.cpp", 15, 0x1F},
        {"0x1: f(int (&) [3]) (in /lib/x.so)", "f(int (&) [3])", "/lib/x.so", -1, 1},
        {"0x1: (below main) (libc-start.c:308)", "(below main)", "libc-start.c", 308, 1},
        {"0x1: (below main)", "(below main)", "", -1, 1},
        {"0x1: f(void (*)(int))", "f(void (*)(int))", "", -1, 1},
        {"0x1: g (in /opt/a (copy)/x.so)", "g", "/opt/a (copy)/x.so", -1, 1},
        {"0x1: g (in /opt/a:1)", "g", "/opt/a:1", -1, 1},
        {"0x1: g (my file (2).c:7)", "g", "my file (2).c", 7, 1},
        {"0x1: g(int) (smile:).c:7)", "g(int)", "smile:).c", 7, 1},
        {"0x1: g (C:\\src\\a.c:0)", "g", "C:\\src\\a.c", 0, 1},
        {"0xab: g (/lib/x.so)", "g", "/lib/x.so", -1, 0xAB},
        {"0xFFFFFFFFFFFFFFFF: ???", "???", "", -1, UINT64_MAX},
        {"0x1: in_place(int) (a.c:1)", "in_place(int)", "a.c", 1, 1},
        {"g (a.c:3)", "g", "a.c", 3, 0},
        {")", ")", "", -1, 0},
        {"", "", "", -1, 0},
    };
    for (size_t i = 0; i < TSW_COUNT(cases); i++) {
        const tsw_label label = tsw_label_split(slice(cases[i].text));
        assert_int_equal(label.kind, TSW_FRAME_CODE);
        assert_slice(label.function, cases[i].function);
        assert_slice(label.file, cases[i].file);
        assert_int_equal(label.line, cases[i].line);
        assert_int_equal(label.address, cases[i].address);
    }
}

TEST(only_a_whole_label_counts_as_whole) {
    static const char *const labels[] = {
        "0x1: f(void (*)(int), int (&) [3]) (a.cpp:15)",
        "0x1: ??? (in /lib/x.so)",
        "in 3 places, all below massif's threshold (1.00%)",
        "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.",
        "totBk : total allocated Blocks",
    };
    for (size_t i = 0; i < TSW_COUNT(labels); i++)
        for (size_t size = 0; size <= strlen(labels[i]); size++)
            assert_int_equal(tsw_label_whole((tsw_substring){labels[i], size}), !labels[i][size]);
}

static bool recognised(const char *text) {
    return tsw_massif_reader.recognise(text, strlen(text));
}

TEST(massif_is_told_from_its_neighbours) {
    assert_true(recognised("desc: (none)\ncmd: a\ntime_unit: i\n"));
    assert_true(recognised("\xEF\xBB\xBF"
                           "cmd: a\r\ntime_unit: i\r\n"));
    assert_true(recognised("#---\nsnapshot=0\n#---\ntime=0.1\nmem_heap_B=3\n"));
    assert_true(recognised("desc: --stacks=y"));
    assert_false(recognised("desc: I1 cache: 32768 B\ncmd: a\nevents: Ir\nfl=a.c\n"));
    assert_false(recognised("-----\nCommand: a\nMassif arguments: (none)\n"));
    assert_false(recognised("1\n2\n3\n4\n5\n6\n7\n8\nsnapshot=0\ntime=0\nmem_heap_B=0\n"));
    assert_false(recognised(""));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_split_at_the_right_bracket),
        cmocka_unit_test(only_a_whole_label_counts_as_whole),
        cmocka_unit_test(massif_is_told_from_its_neighbours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
