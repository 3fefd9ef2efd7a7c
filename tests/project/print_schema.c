/* Prints docs/schema.md from the table descriptors. */
#include "io/model/model.h"

#include <stdio.h>
#include <string.h>

static const char *const type_names[] = {
    [TSW_TYPE_U8] = "uint8",  [TSW_TYPE_U16] = "uint16", [TSW_TYPE_I32] = "int32",
    [TSW_TYPE_I64] = "int64", [TSW_TYPE_U64] = "uint64", [TSW_TYPE_F64] = "float64",
    [TSW_TYPE_TEXT] = "text", [TSW_TYPE_ENUM] = "label", [TSW_TYPE_ROW] = "int32",
    [TSW_TYPE_LINK] = "int64"};

static void print_prose(const char *text) {
    for (; *text; text++) {
        if (*text == '|' || *text == '*' || *text == '<')
            putchar('\\');
        putchar(*text);
    }
}

static void print_column(const tsw_column_info *column) {
    const char *mark = column->rule == TSW_RULE_KEY ? "**" : "";
    printf("| %s`%s`%s | %s | %s | ", mark, column->name, mark, type_names[column->type],
           column->unit);
    print_prose(column->description);
    for (size_t i = 0; column->labels && column->labels[i]; i++)
        printf("%s`%s`", i ? ", " : ". One of ", column->labels[i]);
    if (column->target)
        printf(". A row number in `%s`", column->target);
    puts(" |");
}

static void print_group(const tsw_model *model, tsw_group group) {
    const tsw_table *table;
    printf("\n## /%s\n", tsw_group_names[group]);
    for (size_t i = 0; (table = tsw_model_table(model, group, i)); i++) {
        if (strstr(table->info->description, "Never stored"))
            continue;
        printf("\n### /%s/%s\n\n", tsw_group_names[group], table->info->name);
        print_prose(table->info->description);
        puts(".\n\n| Column | Type | Unit | Meaning |\n|---|---|---|---|");
        for (size_t column = 0; column < table->info->column_count; column++)
            print_column(&table->info->columns[column]);
    }
}

int main(int argc, char **argv) {
    TSW_SCOPED(tsw_model) model = {0};
    if ((argc > 1 && !freopen(argv[1], "w", stdout)) || tsw_model_init(&model) != TSW_OK)
        return 1;
    puts("# Schema\n\n"
         "Every table of the HDF5 file, and of the library's `tsw_run_column`. Columns in bold are "
         "the\nkey, by which rows are sorted. [hdf5.md](hdf5.md) describes the file's layout and "
         "its root\nattributes, and how text and labels are stored.\n\n"
         "This page is generated from the descriptors in `io/model`; after changing them, run\n"
         "`cmake --build build --target update-schema`.");
    for (int group = 0; group < TSW_GROUP_COUNT; group++)
        print_group(&model, (tsw_group)group);
    return fflush(stdout) != 0;
}
