/* Tables as the page reads them: each column is one deflated block in base64, inside a script
 * element that the browser does not run. page/blocks.js is the other half. The two always ship
 * together, so the encoding is free to change. */
#ifndef TSW_ENGINE_PRESENT_REPORT_PACK_H
#define TSW_ENGINE_PRESENT_REPORT_PACK_H

#include "kernels/base/bytes.h"
#include "kernels/table/table.h"

/* A zeroed one with `strings` set is empty. */
typedef struct {
    const tsw_strings *strings;
    tsw_bytes index;  /* the members of a JSON object that describes each table */
    tsw_bytes blocks; /* HTML; the caller may drain it between tables */
} tsw_pack;

/* Packs rows[0 .. count - 1], and tells the page how many the table had. Nothing is packed for no
 * rows. The bytes depend on the table's content alone, not on its text ids. */
tsw_status tsw_pack_rows(tsw_pack *pack, const char *name, const tsw_table *table,
                         const uint32_t *rows, size_t count);
/* Every row, under the table's own name. */
tsw_status tsw_pack_table(tsw_pack *pack, const tsw_table *table);
void tsw_pack_release(tsw_pack *pack);

#endif
