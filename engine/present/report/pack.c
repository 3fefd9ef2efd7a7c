/* Encodes columns for the page. Integers are variable-length, and are written as differences where
 * that is shorter; text is a list of distinct values and an integer for each row. */
#include "engine/present/report/pack.h"

#include "io/file/deflate.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"

#include <endian.h>
#include <resolv.h>
#include <string.h>

enum {
    /* Each text of a column gets an equal share of its budget of characters, within these bounds.
     */
    TEXT_BUDGET = 4 << 20,
    SHORTEST_TEXT = 24,
    LONGEST_TEXT = 4096
};

/* The page computes in doubles, where a running sum of differences is exact only below this. */
#define EXACT_LIMIT (INT64_C(1) << 51)

typedef struct {
    const char *encoding;
    tsw_bytes base64;
} block;

typedef struct {
    const tsw_strings *strings;
    const tsw_table *table;
    const uint32_t *rows; /* NULL: all */
    size_t count;
    block *blocks;
} packing;

static size_t row_at(const packing *work, size_t index) {
    return work->rows ? work->rows[index] : index;
}

/* 0 stands for -1, the usual "none", so that it does not break a run of small differences. */
static uint64_t integer_code(int64_t value, int64_t base) {
    if (value == -1)
        return 0;
    int64_t step = tsw_clamp(value, -TSW_TIME_LIMIT * 2, TSW_TIME_LIMIT * 2) - base;
    if (step < 0) /* the lowest bit holds the sign */
        return (uint64_t)-step * 2;
    return (uint64_t)step * 2 + 1;
}

/* Compares the bits that the two encodings need, by their leading zeros. */
static bool differences_are_shorter(const int64_t *values, size_t count) {
    int64_t saved_bits = 0, base = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] == -1)
            continue;
        if (values[i] > EXACT_LIMIT || values[i] < -EXACT_LIMIT)
            return false;
        saved_bits += __builtin_clzll(integer_code(values[i], base)) -
                      __builtin_clzll(integer_code(values[i], 0));
        base = values[i];
    }
    return saved_bits > 0;
}

/* Seven bits a byte, the lowest first, and a high bit if more follow. The first bytes of all values
 * come first, then all second bytes, and so on: deflate then finds a code that suits each, which
 * makes a large page a tenth smaller. `values` is used up as working memory. */
static void put_integers(tsw_bytes *out, int64_t *values, size_t count, bool differences) {
    uint64_t *codes = (uint64_t *)values;
    int64_t base = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t value = values[i];
        codes[i] = integer_code(value, base);
        if (differences && value != -1)
            base = value;
    }
    for (size_t longer = 0; count > 0; count = longer, longer = 0) {
        unsigned char *plane = tsw_bytes_extend(out, count);
        for (size_t i = 0; plane && i < count; i++) {
            const uint64_t rest = codes[i] >> 7;
            plane[i] = (unsigned char)((codes[i] & 0x7F) | (rest != 0) << 7);
            codes[longer] = rest;
            longer += rest != 0;
        }
    }
}

static void put_words(const packing *work, const char *words, tsw_bytes *out) {
    for (size_t i = 0; i < work->count; i++) {
        uint64_t word;
        memcpy(&word, words + row_at(work, i) * sizeof word, sizeof word);
        word = htole64(word);
        tsw_bytes_append(out, &word, sizeof word);
    }
}

/* The text and a NUL; cut if it has more than `limit` characters. */
static void put_text(tsw_bytes *out, const char *text, size_t limit) {
    size_t size = (size_t)(tsw_text_skip(text, limit) - text);
    tsw_bytes_append(out, text, size);
    if (text[size])
        tsw_bytes_puts(out, "\u2026");
    tsw_bytes_append(out, "", 1);
}

/* Writes the column's distinct texts in order of appearance, and turns `values` into their places
 * in that list. */
static tsw_status put_dictionary(const packing *work, size_t column, int64_t *values,
                                 tsw_bytes *out) {
    const tsw_table *table = work->table;
    TSW_OWNED int32_t *places =
        tsw_alloc(tsw_strings_count(work->strings) + UINT8_MAX + 1, sizeof *places);
    if (!places)
        return TSW_E_MEMORY;
    TSW_LOCAL_VEC(size_t, first_rows);
    for (size_t i = 0; i < work->count; i++) {
        int32_t *place = &places[values[i]];
        if (!*place) {
            TSW_TRY(TSW_PUSH(&first_rows, row_at(work, i)));
            *place = (int32_t)first_rows.count;
        }
        values[i] = *place - 1;
    }
    int64_t count = (int64_t)first_rows.count;
    int64_t limit = tsw_clamp(TEXT_BUDGET / tsw_max(count, 1), SHORTEST_TEXT, LONGEST_TEXT);
    put_integers(out, &count, 1, false);
    for (size_t i = 0; i < first_rows.count; i++)
        put_text(out, tsw_table_text(table, work->strings, column, first_rows.items[i]),
                 (size_t)limit);
    return TSW_OK;
}

static tsw_status encode_column(const packing *work, size_t column, tsw_bytes *out) {
    const tsw_table *table = work->table;
    tsw_type type = table->info->columns[column].type;
    const char **encoding = &work->blocks[column].encoding;
    if (type == TSW_TYPE_F64 || type == TSW_TYPE_U64) {
        *encoding = type == TSW_TYPE_F64 ? "real" : "id";
        put_words(work, tsw_table_column(table, column), out);
        return tsw_bytes_status(out);
    }
    TSW_OWNED int64_t *values = tsw_alloc(work->count, sizeof *values);
    if (!values)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < work->count; i++)
        values[i] = tsw_table_integer(table, column, row_at(work, i));
    bool differences = false;
    if (type == TSW_TYPE_TEXT || type == TSW_TYPE_ENUM) {
        *encoding = "text";
        TSW_TRY(put_dictionary(work, column, values, out));
    } else {
        differences = differences_are_shorter(values, work->count);
        *encoding = differences ? "differences" : "integer";
    }
    put_integers(out, values, work->count, differences);
    return tsw_bytes_status(out);
}

static void put_base64(tsw_bytes *out, const tsw_bytes *data) {
    size_t size = (data->size + 2) / 3 * 4;
    char *at = tsw_bytes_extend(out, size + 1); /* b64_ntop ends its text with a NUL */
    if (at && b64_ntop((const unsigned char *)data->data, data->size, at, size + 1) >= 0)
        out->size--;
}

static tsw_status pack_column(void *context, size_t column) {
    const packing *work = context;
    TSW_SCOPED(tsw_bytes) plain = {0};
    TSW_SCOPED(tsw_bytes) deflated = {0};
    TSW_TRY(encode_column(work, column, &plain));
    TSW_TRY(tsw_deflate(plain.data, plain.size, &deflated));
    tsw_bytes *out = &work->blocks[column].base64;
    put_base64(out, &deflated);
    return tsw_bytes_status(out);
}

static void put_member(tsw_bytes *out, const char *key, const char *text) {
    tsw_bytes_printf(out, ",\"%s\":", key);
    tsw_put_json(out, text);
}

static void put_table(tsw_pack *pack, const char *name, const packing *work) {
    const tsw_table_info *info = work->table->info;
    tsw_bytes *index = &pack->index;
    tsw_bytes_printf(index, "%s\"%s\":{\"rows\":%zu,\"allRows\":%zu", index->size ? ",\n" : "",
                     name, work->count, work->table->rows);
    put_member(index, "description", info->description);
    tsw_bytes_puts(index, ",\"columns\":[");
    const char *comma = "";
    for (size_t i = 0; i < info->column_count; i++) {
        if (tsw_column_unknown(work->table, i))
            continue;
        const tsw_column_info *column = &info->columns[i];
        tsw_bytes_printf(index, "%s{\"name\":\"%s\"", comma, column->name);
        comma = ",";
        put_member(index, "encoding", work->blocks[i].encoding);
        put_member(index, "unit", column->unit);
        put_member(index, "description", column->description);
        tsw_bytes_puts(index, "}");

        tsw_bytes_printf(&pack->blocks, "<script type=\"text/plain\" id=\"%s/%s\">", name,
                         column->name);
        tsw_bytes_append(&pack->blocks, work->blocks[i].base64.data, work->blocks[i].base64.size);
        tsw_bytes_puts(&pack->blocks, "</script>\n");
    }
    tsw_bytes_puts(index, "]}");
}

tsw_status tsw_pack_rows(tsw_pack *pack, const char *name, const tsw_table *table,
                         const uint32_t *rows, size_t count) {
    if (count == 0)
        return TSW_OK;
    size_t columns = table->info->column_count;
    TSW_OWNED block *blocks = tsw_alloc(columns, sizeof *blocks);
    if (!blocks)
        return TSW_E_MEMORY;
    packing work = {pack->strings, table, rows, count, blocks};
    tsw_status status = tsw_parallel_for(columns, pack_column, &work);
    if (status == TSW_OK)
        put_table(pack, name, &work);
    for (size_t i = 0; i < columns; i++)
        tsw_bytes_release(&blocks[i].base64);
    TSW_TRY(status);
    TSW_TRY(tsw_bytes_status(&pack->index));
    return tsw_bytes_status(&pack->blocks);
}

tsw_status tsw_pack_table(tsw_pack *pack, const tsw_table *table) {
    return tsw_pack_rows(pack, table->info->name, table, NULL, table->rows);
}

void tsw_pack_release(tsw_pack *pack) {
    tsw_bytes_release(&pack->index);
    tsw_bytes_release(&pack->blocks);
}
