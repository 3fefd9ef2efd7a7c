/* Appending to a growing buffer. */
#include "kernels/base/bytes.h"

#include "kernels/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *tsw_bytes_extend(tsw_bytes *bytes, size_t size) {
    if (bytes->failed)
        return NULL;
    if (size >= bytes->capacity - bytes->size) {
        const size_t needed = size < SIZE_MAX / 2 ? bytes->size + size + 1 : SIZE_MAX;
        bytes->failed = tsw_grow(&bytes->data, &bytes->capacity, needed, 1) != TSW_OK;
        if (bytes->failed)
            return NULL;
    }
    char *added = bytes->data + bytes->size;
    bytes->size += size;
    added[size] = '\0';
    return added;
}

void tsw_bytes_append(tsw_bytes *bytes, const void *data, size_t size) {
    void *added = tsw_bytes_extend(bytes, size);
    if (added && size)
        memcpy(added, data, size);
}

void tsw_bytes_puts(tsw_bytes *bytes, const char *text) {
    tsw_bytes_append(bytes, text, strlen(text));
}

void tsw_bytes_vprintf(tsw_bytes *bytes, const char *format, va_list arguments) {
    char text[256];
    va_list again;
    va_copy(again, arguments);
    const int length = vsnprintf(text, sizeof text, format, arguments);
    const size_t size = length > 0 ? (size_t)length : 0;
    if (size < sizeof text) {
        tsw_bytes_append(bytes, text, size);
    } else {
        char *added = tsw_bytes_extend(bytes, size);
        if (added)
            (void)vsnprintf(added, size + 1, format, again);
    }
    va_end(again);
}

void tsw_bytes_printf(tsw_bytes *bytes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tsw_bytes_vprintf(bytes, format, arguments);
    va_end(arguments);
}

void tsw_bytes_release(tsw_bytes *bytes) {
    tsw_free(bytes->data);
    *bytes = (tsw_bytes){0};
}
