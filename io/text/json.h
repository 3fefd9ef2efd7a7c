/* Reads JSON that is found in a log, with Jansson. Thread-safe. */
#ifndef TSW_IO_TEXT_JSON_H
#define TSW_IO_TEXT_JSON_H

#include "kernels/base/bytes.h"

enum { TSW_JSON_TOP = -1 };

/* Appends the member `key` of an object, if it is a string or an integer. The object is `json`
 * itself if `item` is TSW_JSON_TOP, or else that item of the array `json`. A NULL key gives the
 * item itself. Returns whether it appended anything; if memory fails, so has `out`. */
bool tsw_put_json_member(tsw_bytes *out, const char *json, int item, const char *key);

#endif
