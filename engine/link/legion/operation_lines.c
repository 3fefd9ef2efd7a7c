/* With several ranks, each operation has a home: its id modulo their number. Lines go there, and
 * are asked for there, as rows of a list of the few distinct ones. */
#include "engine/link/legion/operation_lines.h"

#include "kernels/base/idset.h"
#include "kernels/base/memory.h"
#include "kernels/table/exchange.h"

#define DISTINCT_LINES(C) C(TEXT, text, KEY, "", "")
TSW_PRIVATE_TABLE(distinct_lines, DISTINCT_LINES)

typedef struct {
    uint64_t op_id;
    uint64_t row_plus_one; /* in the distinct lines; 0 for none */
} line_message;

void tsw_operation_lines_release(tsw_operation_lines *lines) {
    tsw_free(lines->of_low_id);
    tsw_map_release(&lines->of_high_id);
}

static tsw_status make_room(tsw_operation_lines *lines, size_t operations) {
    lines->low_ids = 4 * operations;
    lines->of_low_id = tsw_alloc(lines->low_ids, sizeof *lines->of_low_id);
    return lines->of_low_id ? TSW_OK : TSW_E_MEMORY;
}

static inline tsw_status enter(tsw_operation_lines *lines, uint64_t op_id, tsw_text line) {
    if (!line || tsw_operation_line(lines, op_id))
        return TSW_OK;
    if (op_id >= lines->low_ids)
        return tsw_map_set(&lines->of_high_id, op_id, line);
    lines->of_low_id[op_id] = line;
    return TSW_OK;
}

static size_t bytes_in(const tsw_mail *mail) {
    size_t bytes = 0;
    for (int rank = 0; rank < mail->count; rank++)
        bytes += mail->of[rank].size;
    return bytes;
}

/* Fills `distinct`, and `at_home` with each operation's row_plus_one under its id divided by the
 * ranks. */
static tsw_status send_home(tsw_job *job, tsw_distinct_lines *distinct,
                            tsw_operation_lines *at_home) {
    const tsw_operations *operations = &job->model->trace.operations;
    const uint64_t ranks = (uint64_t)job->comm->size;
    TSW_SCOPED(tsw_numbering) numbers = {0};
    uint32_t number;
    for (size_t row = 0; row < operations->rows; row++) {
        TSW_TRY(tsw_number(&numbers, operations->provenance[row], &number));
        if (number == distinct->rows)
            TSW_TRY(tsw_distinct_lines_push(distinct,
                                            (tsw_distinct_lines_row){operations->provenance[row]}));
    }
    TSW_OWNED int32_t *new_row = tsw_alloc(distinct->rows, sizeof *new_row);
    if (!new_row)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_unify(&distinct->table, job->model->strings, job->comm, new_row));

    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_mail_init(&mail, job->comm));
    for (size_t row = 0; row < operations->rows; row++) {
        TSW_TRY(tsw_number(&numbers, operations->provenance[row], &number));
        const line_message sent = {operations->op_id[row], (uint64_t)new_row[number] + 1};
        if (operations->provenance[row])
            tsw_bytes_append(&mail.of[sent.op_id % ranks], &sent, sizeof sent);
    }
    TSW_TRY(tsw_comm_exchange(job->comm, &mail));
    TSW_TRY(make_room(at_home, bytes_in(&mail) / sizeof(line_message)));
    for (const tsw_bytes *box = mail.of; box < mail.of + mail.count; box++) {
        const line_message *line_messages = (const line_message *)box->data;
        for (size_t i = 0; i < box->size / sizeof *line_messages; i++)
            TSW_TRY(enter(at_home, line_messages[i].op_id / ranks,
                          (tsw_text)line_messages[i].row_plus_one));
    }
    return TSW_OK;
}

static tsw_status list_requests(const uint64_t *op_ids, size_t count, tsw_idset *seen,
                                tsw_mail *requests) {
    for (size_t i = 0; i < count; i++) {
        bool is_new;
        TSW_TRY(tsw_idset_add(seen, op_ids[i], &is_new));
        if (is_new)
            tsw_bytes_append(&requests->of[op_ids[i] % (uint64_t)requests->count],
                             &(line_message){op_ids[i]}, sizeof(line_message));
    }
    return TSW_OK;
}

static tsw_status ask_homes(tsw_operation_lines *lines, tsw_job *job) {
    const tsw_trace *trace = &job->model->trace;
    TSW_LOCAL_TABLE(distinct_lines, distinct);
    TSW_SCOPED(tsw_operation_lines) at_home = {0};
    TSW_TRY(send_home(job, &distinct, &at_home));

    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_SCOPED(tsw_idset) seen = {0};
    TSW_TRY(tsw_mail_init(&mail, job->comm));
    TSW_TRY(list_requests(trace->launches.op_id, trace->launches.rows, &seen, &mail));
    TSW_TRY(list_requests(trace->allocations.op_id, trace->allocations.rows, &seen, &mail));
    TSW_TRY(tsw_comm_exchange(job->comm, &mail));
    for (const tsw_bytes *box = mail.of; box < mail.of + mail.count; box++) {
        line_message *asked = (line_message *)box->data;
        for (size_t i = 0; i < box->size / sizeof *asked; i++)
            asked[i].row_plus_one =
                tsw_operation_line(&at_home, asked[i].op_id / (uint64_t)mail.count);
    }
    TSW_TRY(tsw_comm_exchange(job->comm, &mail));
    TSW_TRY(make_room(lines, bytes_in(&mail) / sizeof(line_message)));
    for (const tsw_bytes *box = mail.of; box < mail.of + mail.count; box++) {
        const line_message *answers = (const line_message *)box->data;
        for (size_t i = 0; i < box->size / sizeof *answers; i++)
            if (answers[i].row_plus_one)
                TSW_TRY(enter(lines, answers[i].op_id, distinct.text[answers[i].row_plus_one - 1]));
    }
    return TSW_OK;
}

tsw_status tsw_operation_lines_find(tsw_operation_lines *lines, tsw_job *job) {
    if (job->comm->size > 1)
        return ask_homes(lines, job);
    const tsw_operations *operations = &job->model->trace.operations;
    TSW_TRY(make_room(lines, operations->rows));
    for (size_t row = 0; row < operations->rows; row++)
        TSW_TRY(enter(lines, operations->op_id[row], operations->provenance[row]));
    return TSW_OK;
}
