/* Edits one of the files in tests/data/format-1, or one that this build writes, as a person with
 * h5py or a bad disk would, then loads it and makes products of it. Blind changes to the bytes
 * would only meet libhdf5's checksums, and libhdf5 is not ours to fuzz, so the input is a choice of
 * file and product, and then edits. */
#include "tests/fuzz/fuzz.h"

#include "engine/api/handles.h"

#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_EDITS = 12, MOST_BYTES = 1 << 21, MOST_COLUMNS = 1024, PRODUCTS = 15 };

typedef enum {
    SET_CELL,
    NUDGE_CELL,
    COPY_CELL,
    FILL_COLUMN,
    RESIZE_TABLE,
    RESIZE_COLUMN,
    RETYPE_COLUMN,
    DROP_COLUMN,
    SET_ATTRIBUTE,
    FLIP_BYTE,
    ACTIONS
} action;

typedef struct {
    uint16_t action;
    uint16_t column;
    uint32_t row;
    int64_t value;
} edit;

typedef struct {
    char table[64];
    const char *name;
} column_name;

static struct original {
    uint8_t bytes[MOST_BYTES];
    size_t size;
    column_name columns[MOST_COLUMNS]; /* those that have rows */
    size_t column_count;
} originals[7];

/* libhdf5 1.10 loses a block of its own when an object's header fails its checksum. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:libhdf5";
}

static void list_columns(struct original *file, const char *path) {
    tsw_run *run;
    fuzz_require(tsw_run_open(&path, 1, NULL, &run) == TSW_SUCCESS, "the fixtures load");
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++) {
        const tsw_table *table;
        for (size_t t = 0; (table = tsw_model_table(&run->model, group, t)); t++) {
            for (size_t c = 0; table->rows > 0 && c < table->info->column_count; c++) {
                if (tsw_column_unknown(table, c))
                    continue;
                column_name *next = &file->columns[file->column_count++];
                fuzz_require(file->column_count < MOST_COLUMNS, "the list of columns has room");
                (void)snprintf(next->table, sizeof next->table, "%s/%s", tsw_group_names[group],
                               table->info->name);
                next->name = table->info->columns[c].name;
            }
        }
    }
    if (run->model.has_trace)
        file->columns[file->column_count++] = (column_name){"trace/strings", "text"};
    tsw_run_free(run);
}

/* The path of a stored run: the input itself if it is one. */
static const char *stored_run(const char *input) {
    if (strstr(input, ".h5"))
        return input;
    tsw_options *options = fuzz_options();
    tsw_run *run;
    const char *path = fuzz_path("fresh.h5");
    fuzz_require(tsw_run_open(&input, 1, options, &run) == TSW_SUCCESS &&
                     tsw_run_save(run, path, options) == TSW_SUCCESS,
                 "the fixtures can be analysed");
    tsw_run_free(run);
    tsw_options_free(options);
    return path;
}

void fuzz_prepare(void) {
    static const char *const inputs[TSW_COUNT(originals)] = {
        TSW_TEST_DATA "/format-1/legion.h5",      TSW_TEST_DATA "/format-1/otf2.h5",
        TSW_TEST_DATA "/format-1/massif.h5",      TSW_TEST_DATA "/format-1/diff.h5",
        TSW_TEST_DATA "/legion/21.03-stencil-2n", TSW_TEST_DATA "/legion/25.06-provenance",
#ifdef TSW_HAVE_OTF2
        TSW_TEST_DATA "/otf2/halo-split"
#else
        TSW_TEST_DATA "/massif/fork"
#endif
    };
    for (size_t i = 0; i < TSW_COUNT(inputs); i++) {
        const char *path = stored_run(inputs[i]);
        FILE *file = fopen(path, "rb");
        fuzz_require(file != NULL, "the fixtures are there");
        originals[i].size = fread(originals[i].bytes, 1, MOST_BYTES, file);
        (void)fclose(file);
        list_columns(&originals[i], path);
    }
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL); /* an edit may undo what a later one needs */
}

static void edit_cells(edit change, uint8_t *cells, size_t width, hsize_t *rows) {
    const size_t some = width < sizeof change.value ? width : sizeof change.value;
    uint8_t *cell = cells + change.row % *rows * width;
    if (change.action == SET_CELL)
        memcpy(cell, &change.value, some);
    if (change.action == NUDGE_CELL)
        cell[(uint64_t)change.value / 256 % some] += (uint8_t)change.value;
    if (change.action == COPY_CELL)
        memmove(cell, cells + (uint64_t)change.value % *rows * width, width);
    for (size_t row = 0; change.action == FILL_COLUMN && row < *rows; row++)
        memcpy(cells + row * width, &change.value, some);
    if (change.action == RESIZE_TABLE || change.action == RESIZE_COLUMN) {
        memcpy(cells + *rows * width, cells, *rows * width);
        *rows = change.row % (2 * *rows + 1);
    }
}

static void rewrite(hid_t table, const char *name, hid_t type, hsize_t rows, const void *cells,
                    edit change) {
    const hid_t others[] = {H5T_STD_I8LE, H5T_STD_I64BE, H5T_STD_U32LE, H5T_IEEE_F32LE, H5T_C_S1};
    const hid_t stored =
        change.action == RETYPE_COLUMN ? others[(uint64_t)change.value % TSW_COUNT(others)] : type;
    const hid_t space = H5Screate_simple(1, &rows, NULL);
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (rows > 0) {
        H5Pset_chunk(creation, 1, &(hsize_t){change.row % 2 ? rows : (rows + 1) / 2});
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, 1);
    }
    const hid_t column = H5Dcreate2(table, name, stored, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Dwrite(column, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells);
    H5Dclose(column);
    H5Pclose(creation);
    H5Sclose(space);
}

static void edit_column(hid_t file, const column_name *which, edit change) {
    const hid_t table = H5Gopen2(file, which->table, H5P_DEFAULT);
    const hid_t column = H5Dopen2(table, which->name, H5P_DEFAULT);
    const hid_t type = H5Dget_type(column), space = H5Dget_space(column);
    hsize_t rows = 0;
    H5Sget_simple_extent_dims(space, &rows, NULL);
    const size_t width = H5Tget_size(type);
    uint8_t *cells = rows > 0 && rows * width < MOST_BYTES ? calloc(2 * rows, width) : NULL;
    if (cells && H5Dread(column, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells) >= 0) {
        edit_cells(change, cells, width, &rows);
        H5Ldelete(table, which->name, H5P_DEFAULT);
        if (change.action == DROP_COLUMN)
            H5Adelete(table, "members"); /* as if the column were added later */
        else
            rewrite(table, which->name, type, rows, cells, change);
    }
    free(cells);
    H5Sclose(space);
    H5Tclose(type);
    H5Dclose(column);
    H5Gclose(table);
}

static void edit_root(hid_t file, edit change) {
    static const char *const names[] = {"format_version", "complete", "records",     "start_ns",
                                        "stop_ns",        "is_diff",  "input_format"};
    const size_t which = change.column % TSW_COUNT(names);
    const hid_t attribute = H5Aopen(file, names[which], H5P_DEFAULT), type = H5Aget_type(attribute);
    const void *value = &change.value;
    if (H5Tget_class(type) == H5T_STRING)
        value = (const void *)&tsw_format_labels[change.row % 3];
    H5Awrite(attribute, type, value);
    H5Tclose(type);
    H5Aclose(attribute);
}

static void apply(const struct original *original, hid_t file, edit change) {
    const column_name *chosen = &original->columns[change.column % original->column_count];
    if (change.action == SET_ATTRIBUTE)
        edit_root(file, change);
    else if (change.action != RESIZE_TABLE && change.action != FLIP_BYTE)
        edit_column(file, chosen, change);
    for (size_t i = 0; change.action == RESIZE_TABLE && i < original->column_count; i++)
        if (strcmp(original->columns[i].table, chosen->table) == 0)
            edit_column(file, &original->columns[i], change);
}

static void flip_byte(const char *path, size_t size, edit change) {
    FILE *file = fopen(path, "r+b");
    fuzz_require(file && fseek(file, (long)(change.row % size), SEEK_SET) == 0 &&
                     fputc((uint8_t)change.value, file) != EOF && fclose(file) == 0,
                 "the scratch file can be written");
}

void fuzz_input(const uint8_t *data, size_t size) {
    if (size < 2)
        return;
    const struct original *original = &originals[data[0] % TSW_COUNT(originals)];
    edit edits[MOST_EDITS];
    size_t count = (size - 2) / sizeof *edits;
    count = count < MOST_EDITS ? count : MOST_EDITS;
    memcpy(edits, data + 2, count * sizeof *edits);

    const char *path = fuzz_file("edited.h5", original->bytes, original->size);
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    const hid_t file = H5Fopen(path, H5F_ACC_RDWR, access);
    for (size_t i = 0; i < count; i++) {
        edits[i].action %= ACTIONS;
        apply(original, file, edits[i]);
    }
    fuzz_require(H5Fclose(file) >= 0 && H5Pclose(access) >= 0, "the edits are saved");
    for (size_t i = 0; i < count; i++)
        if (edits[i].action == FLIP_BYTE)
            flip_byte(path, original->size, edits[i]);

    tsw_options *options = fuzz_options();
    if (fuzz_everything || data[1] % (PRODUCTS + 1) == PRODUCTS)
        tsw_verify(path, options);
    fuzz_run(&path, 1, options, data[1] % (PRODUCTS + 1));
    tsw_options_free(options);
}
