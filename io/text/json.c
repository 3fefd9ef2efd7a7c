/* The one place that includes Jansson. */
#include "io/text/json.h"

#include <jansson.h>

bool tsw_put_json_member(tsw_bytes *out, const char *json, int item, const char *key) {
    json_error_t error;
    json_t *root = json_loads(json, 0, &error);
    if (!root && json_error_code(&error) == json_error_out_of_memory) {
        tsw_message_set("out of memory while reading JSON");
        out->failed = true;
    }
    /* Jansson's getters take NULL, and give it for a value of another type. */
    const json_t *value = root;
    if (item != TSW_JSON_TOP)
        value = json_array_get(value, (size_t)item);
    if (key)
        value = json_object_get(value, key);
    const size_t before = out->size;
    if (json_is_string(value))
        tsw_bytes_puts(out, json_string_value(value));
    else if (json_is_integer(value))
        tsw_bytes_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    json_decref(root);
    return out->size > before;
}
