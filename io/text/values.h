/* The values of options, as people type them. A failure says what was expected. */
#ifndef TSW_IO_TEXT_VALUES_H
#define TSW_IO_TEXT_VALUES_H

#include "io/model/settings.h"

enum { TSW_MAX_THREADS = 1024, TSW_LEAST_ITEMS = 1000 };

tsw_status tsw_value_switch(const char *text, bool *on);
tsw_status tsw_value_threads(const char *text, int *threads);
tsw_status tsw_value_items(const char *text, int64_t *items);
tsw_status tsw_value_access(const char *text, tsw_access *access);
/* "1.5s", "200ms"; a bare number is microseconds. */
tsw_status tsw_value_time(const char *text, int64_t *ns);
/* "4G", "512MiB"; a bare number is bytes. */
tsw_status tsw_value_size(const char *text, size_t *bytes);
/* "12", "0.5" or "50%". */
tsw_status tsw_value_number(const char *text, int64_t *millionths);
/* "0-3,7". The caller frees *ranges with tsw_free. */
tsw_status tsw_value_nodes(const char *text, tsw_node_range **ranges, size_t *count);

#endif
