/* Text from a log: JSON in it, and its characters. */
#include "io/text/json.h"
#include "io/text/text.h"
#include "tests/support/check.h"

static void assert_member(const char *json, int item, const char *key, const char *expected) {
    TSW_SCOPED(tsw_bytes) text = {0};
    tsw_bytes_puts(&text, "");
    assert_int_equal(tsw_put_json_member(&text, json, item, key), expected[0] != '\0');
    assert_string_equal(text.data, expected);
}

TEST(a_member_is_not_taken_from_a_nested_object_or_a_string) {
    const char *json = "{\"note\": \"\\\"file\\\": \\\"a\\\"\", \"caller\": {\"file\": \"b\"},"
                       " \"file\": \"\\u00e9.py\", \"line\": 41}";
    assert_member(json, TSW_JSON_TOP, "file", "\xc3\xa9.py");
    assert_member(json, TSW_JSON_TOP, "line", "41");
    assert_member(json, TSW_JSON_TOP, "caller", "");
    assert_member(json, 0, NULL, "");
    assert_member("[\"x\", {\"line\": \"7\"}]", 0, NULL, "x");
    assert_member("[\"x\", {\"line\": \"7\"}]", 1, "line", "7");
    assert_member("{\"file\": \"cut", TSW_JSON_TOP, "file", "");
}

TEST(text_is_cut_and_padded_by_characters) {
    TSW_SCOPED(tsw_bytes) out = {0};
    tsw_put_terminal(&out, "\xc3\xa9t\xc3\xa9", 4);
    tsw_put_shortened(&out, "\xe2\x82\xac\xe2\x82\xac\xe2\x82\xac and more", 5);
    tsw_put_shortened(&out, "|", 5);
    assert_string_equal(out.data, "\xc3\xa9t\xc3\xa9 \xe2\x82\xac\xe2\x82\xac...|");
    assert_int_equal(tsw_text_characters("a\xff\xc3\xa9\xc3", 5), 4);
}

TEST(controls_are_masked_in_place) {
    char text[] = "a\033[2J\xc2\x9b\n\xc3\xa9";
    tsw_text_mask_controls(text);
    assert_string_equal(text, "a?[2J??\n\xc3\xa9");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_member_is_not_taken_from_a_nested_object_or_a_string),
        cmocka_unit_test(text_is_cut_and_padded_by_characters),
        cmocka_unit_test(controls_are_masked_in_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
