/* Packs rows into one message for each rank, and unpacks those that arrive. */
#include "kernels/table/exchange.h"

#include "kernels/base/memory.h"

#include <string.h>

/* A message is a row count, then each column in turn; TEXT cells are NUL-terminated strings. With
 * `rows` NULL it holds the first `count` rows. */
static void pack(tsw_bytes *message, const tsw_table *table, const tsw_strings *strings,
                 const uint32_t *rows, size_t count) {
    if (count == 0)
        return;
    tsw_bytes_append(message, &count, sizeof count);
    for (size_t c = 0; c < table->info->column_count; c++) {
        const size_t width = tsw_type_bytes(table->info->columns[c].type);
        const char *cells = tsw_table_column(table, c);
        if (table->info->columns[c].type == TSW_TYPE_TEXT) {
            for (size_t i = 0; i < count; i++) {
                const char *text = tsw_table_text(table, strings, c, rows ? rows[i] : i);
                tsw_bytes_append(message, text, strlen(text) + 1);
            }
        } else if (rows) {
            char *out = tsw_bytes_extend(message, count * width);
            for (size_t i = 0; out && i < count; i++)
                memcpy(out + i * width, cells + rows[i] * width, width);
        } else {
            tsw_bytes_append(message, cells, count * width);
        }
    }
}

static size_t rows_in(const tsw_bytes *message) {
    size_t count = 0;
    if (message->size)
        memcpy(&count, message->data, sizeof count);
    return count;
}

static tsw_status unpack(tsw_table *table, tsw_strings *strings, const tsw_bytes *message) {
    const size_t count = rows_in(message);
    size_t at = sizeof count;
    for (size_t c = 0; count && c < table->info->column_count; c++) {
        const size_t width = tsw_type_bytes(table->info->columns[c].type);
        void *cells = (char *)tsw_table_column(table, c) + table->rows * width;
        if (table->info->columns[c].type != TSW_TYPE_TEXT) {
            memcpy(cells, message->data + at, count * width);
            at += count * width;
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            const size_t length = strlen(message->data + at);
            TSW_TRY(tsw_intern(strings, message->data + at, length, (tsw_text *)cells + i));
            at += length + 1;
        }
    }
    table->rows += count;
    return TSW_OK;
}

static tsw_status unpack_all(tsw_table *table, tsw_strings *strings, tsw_mail *mail) {
    size_t total = 0;
    for (int r = 0; r < mail->count; r++)
        total += rows_in(&mail->of[r]);
    TSW_TRY(tsw_table_reserve(table, total));
    for (int r = 0; r < mail->count; r++) {
        TSW_TRY(unpack(table, strings, &mail->of[r]));
        tsw_bytes_release(&mail->of[r]);
    }
    return TSW_OK;
}

static tsw_status pack_by_rank(tsw_mail *mail, const tsw_table *table, const tsw_strings *strings,
                               const int32_t *rank_of_row) {
    TSW_OWNED size_t *next = tsw_alloc((size_t)mail->count + 1, sizeof *next);
    TSW_OWNED uint32_t *rows = tsw_alloc(table->rows, sizeof *rows);
    if (!next || !rows)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < table->rows; i++)
        next[rank_of_row[i] + 1]++;
    for (int r = 0; r < mail->count; r++)
        next[r + 1] += next[r];
    for (size_t i = 0; i < table->rows; i++)
        rows[next[rank_of_row[i]]++] = (uint32_t)i;
    for (size_t r = 0, begin = 0; r < (size_t)mail->count; begin = next[r++])
        pack(&mail->of[r], table, strings, rows + begin, next[r] - begin);
    return TSW_OK;
}

/* With rank_of_row NULL, every row goes to rank 0. */
static tsw_status send_rows(tsw_table *table, tsw_strings *strings, tsw_comm *comm,
                            const int32_t *rank_of_row) {
    if (comm->size <= 1)
        return TSW_OK;
    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_mail_init(&mail, comm));
    if (rank_of_row)
        TSW_TRY(pack_by_rank(&mail, table, strings, rank_of_row));
    else
        pack(&mail.of[0], table, strings, NULL, table->rows);
    tsw_table_release(table);
    TSW_TRY(tsw_comm_exchange(comm, &mail));
    return unpack_all(table, strings, &mail);
}

tsw_status tsw_table_route(tsw_table *table, tsw_strings *strings, tsw_comm *comm,
                           const int32_t *rank_of_row) {
    return send_rows(table, strings, comm, rank_of_row);
}

tsw_status tsw_table_gather(tsw_table *table, tsw_strings *strings, tsw_comm *comm) {
    return send_rows(table, strings, comm, NULL);
}

/* *first receives the place of this rank's first row. */
static tsw_status share_rows(tsw_table *table, tsw_strings *strings, tsw_comm *comm,
                             size_t *first) {
    *first = 0;
    if (comm->size <= 1)
        return TSW_OK;
    TSW_SCOPED(tsw_bytes) message = {0};
    TSW_SCOPED(tsw_mail) mail = {0};
    pack(&message, table, strings, NULL, table->rows);
    tsw_table_release(table);
    TSW_TRY(tsw_comm_allgather(comm, &message, &mail));
    for (int r = 0; r < comm->rank; r++)
        *first += rows_in(&mail.of[r]);
    return unpack_all(table, strings, &mail);
}

tsw_status tsw_table_allgather(tsw_table *table, tsw_strings *strings, tsw_comm *comm) {
    size_t first;
    return share_rows(table, strings, comm, &first);
}

tsw_status tsw_table_collect(tsw_table *table, tsw_strings *strings, tsw_comm *comm) {
    TSW_TRY(tsw_table_reduce(table, strings, NULL));
    if (comm->size <= 1)
        return TSW_OK;
    TSW_TRY(tsw_table_gather(table, strings, comm));
    return tsw_table_reduce(table, strings, NULL);
}

tsw_status tsw_table_unify(tsw_table *table, tsw_strings *strings, tsw_comm *comm,
                           int32_t *new_row) {
    const size_t own_rows = table->rows;
    TSW_TRY(tsw_table_reduce(table, strings, new_row));
    if (comm->size <= 1)
        return TSW_OK;
    size_t first;
    TSW_TRY(share_rows(table, strings, comm, &first));
    TSW_OWNED int32_t *merged = tsw_alloc(table->rows, sizeof *merged);
    if (!merged)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_reduce(table, strings, merged));
    for (size_t i = 0; new_row && i < own_rows; i++)
        new_row[i] = merged[first + (size_t)new_row[i]];
    return TSW_OK;
}

tsw_status tsw_links_lookup(tsw_comm *comm, int64_t *links, size_t count, const int64_t *values,
                            size_t rows) {
    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_mail_init(&mail, comm));
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)comm->size + 1, sizeof *starts);
    TSW_OWNED size_t *taken = tsw_alloc((size_t)comm->size, sizeof *taken);
    if (!starts || !taken)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(comm, (int64_t)rows, starts));
    const int64_t first = starts[comm->rank];
    for (size_t i = 0; comm->size > 1 && i < count; i++)
        if (links[i] >= 0 && (uint64_t)(links[i] - first) >= rows)
            tsw_bytes_append(&mail.of[tsw_comm_owner(comm, starts, links[i])], &links[i],
                             sizeof *links);
    TSW_TRY(tsw_comm_exchange(comm, &mail));
    for (int r = 0; r < mail.count; r++) {
        int64_t *asked = (int64_t *)mail.of[r].data;
        for (size_t i = 0; i < mail.of[r].size / sizeof *asked; i++)
            asked[i] = values[asked[i] - first];
    }
    TSW_TRY(tsw_comm_exchange(comm, &mail));
    for (size_t i = 0; i < count; i++) {
        if (links[i] < 0)
            continue;
        const int owner = tsw_comm_owner(comm, starts, links[i]);
        links[i] = owner == comm->rank ? values[links[i] - first]
                                       : ((const int64_t *)mail.of[owner].data)[taken[owner]++];
    }
    return TSW_OK;
}
