/* A growing buffer for bytes or text. A zeroed one is empty. Failure is sticky: append freely, then
 * check tsw_bytes_status once. After any append the data is followed by a NUL. */
#ifndef TSW_KERNELS_BASE_BYTES_H
#define TSW_KERNELS_BASE_BYTES_H

#include "kernels/base/status.h"

#include <stdarg.h>

typedef struct {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
} tsw_bytes;

/* Adds `size` uninitialised bytes and returns them, or NULL. */
void *tsw_bytes_extend(tsw_bytes *bytes, size_t size);
void tsw_bytes_append(tsw_bytes *bytes, const void *data, size_t size);
void tsw_bytes_puts(tsw_bytes *bytes, const char *text);
void tsw_bytes_printf(tsw_bytes *bytes, const char *format, ...) TSW_PRINTF(2);
void tsw_bytes_vprintf(tsw_bytes *bytes, const char *format, va_list arguments);
void tsw_bytes_release(tsw_bytes *bytes);

static inline tsw_status tsw_bytes_status(const tsw_bytes *bytes) {
    return bytes->failed ? TSW_E_MEMORY : TSW_OK;
}

#endif
