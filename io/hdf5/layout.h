/* What the writer and the readers agree on. All of it is part of the file format.
 *
 * A digest is a sum, modulo 2^64, of XXH3 hashes that each carry their place as the seed. So parts
 * can be hashed in any order and on any rank, and nothing depends on chunks or compression. A
 * column sums its cells, its shape and its attributes; a group sums its attributes and members. */
#ifndef TSW_IO_HDF5_LAYOUT_H
#define TSW_IO_HDF5_LAYOUT_H

#include "kernels/base/map.h"
#include "kernels/table/table.h"

#include <string.h>

/* Numbers are chunked, and hashed, in blocks of this many rows. */
enum { TSW_BLOCK_ROWS = 1 << 15 };

#define TSW_DIGEST "xxh3"           /* on each table and top group */
#define TSW_ROOT_DIGEST "root_xxh3" /* on /run, since it varies with /run */
#define TSW_MEMBERS "members"       /* tells a removed member from one that was added later */
/* On each top group: the tables that are left out for having no rows. Any other that it lacks is
 * unknown. The names are separated by spaces. */
#define TSW_EMPTY_TABLES "empty_tables"

#define TSW_DAMAGE_ADVICE "it was damaged or edited, so analyse the logs again"

#define TSW_STRINGS(C) C(TEXT, text, KEY, "", "The text; a text id is a row of this table")
TSW_DECLARE_TABLE(dictionary, TSW_STRINGS)

static inline uint64_t tsw_digest_block(const void *cells, size_t bytes, uint64_t block) {
    return tsw_hash(cells, bytes, block);
}

/* The cell of a row; also a named member or attribute, with that one's digest as the place. */
static inline uint64_t tsw_digest_text(const char *text, uint64_t place) {
    return tsw_hash(text, strlen(text), place);
}

/* `type` is one of the number types, or TEXT for the text itself. */
static inline uint64_t tsw_digest_shape(tsw_type type, uint64_t rows) {
    static const char *const names[] = {
        [TSW_TYPE_U8] = "u8",    [TSW_TYPE_U16] = "u16", [TSW_TYPE_I32] = "i32",
        [TSW_TYPE_I64] = "i64",  [TSW_TYPE_U64] = "u64", [TSW_TYPE_F64] = "f64",
        [TSW_TYPE_TEXT] = "text"};
    return tsw_digest_text(names[type], rows);
}

/* The type of a column's cells in the file. Text is `spelled` everywhere but in /trace. */
static inline tsw_type tsw_stored_type(tsw_type type, bool spelled) {
    switch (type) {
    case TSW_TYPE_TEXT:
        return spelled ? TSW_TYPE_TEXT : TSW_TYPE_I32;
    case TSW_TYPE_ENUM:
        return spelled ? TSW_TYPE_TEXT : TSW_TYPE_U8;
    case TSW_TYPE_ROW:
        return TSW_TYPE_I32;
    case TSW_TYPE_LINK:
        return TSW_TYPE_I64;
    default:
        return type;
    }
}

static inline size_t tsw_parts_of(size_t count, size_t each) {
    return count / each + (count % each != 0);
}

#endif
