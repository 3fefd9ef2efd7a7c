#include "io/deflate.h"

#include <zlib.h>

tsw_status tsw_deflate(const void *data, size_t size, tsw_bytes *out) {
    const size_t start = out->size;
    uLongf room = compressBound(size);
    uint8_t *packed = tsw_bytes_extend(out, room);
    if (!packed)
        return TSW_E_MEMORY;
    if (compress2(packed, &room, data, size, 1) != Z_OK)
        return TSW_FAIL(TSW_E_MEMORY, "out of memory while compressing");
    out->size = start + room;
    return TSW_OK;
}

bool tsw_undeflate(const void *packed, size_t packed_size, void *out, size_t size) {
    uLongf got = size;
    return uncompress(out, &got, packed, packed_size) == Z_OK && got == size;
}
