/* The files that a command line names, directly, as folders or in @FILE lists. */
#ifndef TSW_ENGINE_PIPELINE_INPUT_LIST_H
#define TSW_ENGINE_PIPELINE_INPUT_LIST_H

#include "kernels/base/memory.h"

typedef struct {
    char *path;
    int64_t bytes;
    uint64_t device, inode;
    bool in_folder;  /* found by listing one, so it need not be a log */
    bool is_special; /* a folder, pipe or device within that folder, which is never opened */
} tsw_candidate;

/* A zeroed one is empty. */
typedef struct {
    TSW_VEC(tsw_candidate) files;
} tsw_input_list;

/* Leaves the files in natural order of their paths. Folders are not searched below their top. */
tsw_status tsw_input_list_expand(tsw_input_list *list, const char *const *paths, size_t count);
void tsw_input_list_release(tsw_input_list *list);

#endif
