#include "io/file/inflate.h"

#include "kernels/base/memory.h"

/* Both libraries name the fields of their streams alike. */
#define LEND(stream, in, out)                                                   \
    ((stream)->next_in = (in)->data, (stream)->avail_in = (uint32_t)(in)->size, \
     (stream)->next_out = (out)->data, (stream)->avail_out = (uint32_t)(out)->size)
#define TAKE_BACK(stream, in, out)                              \
    (*(in) = (tsw_view){(stream)->next_in, (stream)->avail_in}, \
     *(out) = (tsw_view){(stream)->next_out, (stream)->avail_out})

#ifdef TSW_HAVE_ISAL

#include <isa-l/igzip_lib.h>

#ifdef __x86_64__
__attribute__((target("avx"))) static void clear_wide_registers(void) {
    __builtin_ia32_vzeroupper();
}
#endif

void tsw_after_isal(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx"))
        clear_wide_registers();
#endif
}

struct tsw_inflater {
    struct inflate_state stream;
};

tsw_inflater *tsw_inflater_new(void) {
    tsw_inflater *inflater = tsw_realloc(NULL, 1, sizeof *inflater);
    if (inflater)
        tsw_inflater_reset(inflater);
    return inflater;
}

void tsw_inflater_free(tsw_inflater *inflater) {
    tsw_free(inflater);
}

void tsw_inflater_reset(tsw_inflater *inflater) {
    isal_inflate_init(&inflater->stream);
    inflater->stream.crc_flag = ISAL_GZIP;
}

tsw_inflate_state tsw_inflate(tsw_inflater *inflater, tsw_view *in, tsw_view *out) {
    LEND(&inflater->stream, in, out);
    const int code = isal_inflate(&inflater->stream);
    tsw_after_isal();
    TAKE_BACK(&inflater->stream, in, out);
    if (code != ISAL_DECOMP_OK)
        return TSW_INFLATE_INVALID;
    /* A cut stream is no error to ISA-L. */
    return inflater->stream.block_state == ISAL_BLOCK_FINISH ? TSW_INFLATE_END : TSW_INFLATE_MORE;
}

#else

#include <zlib.h>

struct tsw_inflater {
    z_stream stream;
};

tsw_inflater *tsw_inflater_new(void) {
    tsw_inflater *inflater = tsw_alloc(1, sizeof *inflater);
    if (inflater && inflateInit2(&inflater->stream, 16 + MAX_WBITS) != Z_OK) {
        tsw_free(inflater);
        tsw_message_set("out of memory in zlib");
        return NULL;
    }
    return inflater;
}

void tsw_inflater_free(tsw_inflater *inflater) {
    if (inflater)
        inflateEnd(&inflater->stream);
    tsw_free(inflater);
}

void tsw_inflater_reset(tsw_inflater *inflater) {
    inflateReset(&inflater->stream);
}

tsw_inflate_state tsw_inflate(tsw_inflater *inflater, tsw_view *in, tsw_view *out) {
    LEND(&inflater->stream, in, out);
    const int code = inflate(&inflater->stream, Z_NO_FLUSH);
    TAKE_BACK(&inflater->stream, in, out);
    if (code == Z_STREAM_END)
        return TSW_INFLATE_END;
    return code == Z_OK || code == Z_BUF_ERROR ? TSW_INFLATE_MORE : TSW_INFLATE_INVALID;
}

#endif
