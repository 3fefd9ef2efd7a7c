/* Tells the program's own frames from those of allocators and system libraries. Massif gives only
 * the base name of a source file, and inlined functions lose their namespace, so both are matched.
 */
#include "engine/analysis/memory/heap.h"

#include <fnmatch.h>
#include <string.h>

/* Functions that allocate on behalf of their caller. */
static const char *const allocator_functions[] = {"std::*",
                                                  "* std::*::*(*",
                                                  "__gnu_cxx::*",
                                                  "boost::*",
                                                  "Eigen::*",
                                                  "Kokkos::*",
                                                  "operator new*",
                                                  "*[mMc]alloc",
                                                  "*[mc]alloc[(0_]*",
                                                  "*[rR]ealloc",
                                                  "*realloc[(_]*",
                                                  "*_alloc",
                                                  "*allocator_*",
                                                  "*memalign",
                                                  "*strdup",
                                                  "*strndup",
                                                  "mmap*",
                                                  "__mmap*",
                                                  "*sbrk",
                                                  "brk",
                                                  "*morecore*",
                                                  NULL};

/* The headers of libstdc++ and libc++. */
static const char *const allocator_files[] = {"stl_*.h",
                                              "std_*.h",
                                              "*.tcc",
                                              "new_allocator.h",
                                              "allocator.h",
                                              "alloc_traits.h",
                                              "allocator_traits.h",
                                              "allocated_ptr.h",
                                              "allocate_at_least.h",
                                              "shared_ptr*.h",
                                              "unique_ptr.h",
                                              "hashtable*.h",
                                              "unordered_*.h",
                                              "basic_string.h",
                                              "valarray_array.h",
                                              "invoke.h",
                                              NULL};

/* Installed libraries, and the sources of the C library where its debug symbols are present. */
static const char *const system_files[] = {"/usr/*",        "/lib/*",          "/lib64/*",
                                           "*/libmpi*.so*", "*/libopen-*.so*", "*/libstdc++.so*",
                                           "dl-*.[ch]",     "rtld*.[ch]",      NULL};
static const char *const system_functions[] = {"\\?\\?\\?",    "_IO_*",  "__GI_*", "__libc_*",
                                               "__fopen*",     "fopen*", "printf", "puts",
                                               "(below main)", NULL};

static bool matches(const char *text, const char *const *patterns) {
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

tsw_frame_origin tsw_heap_frame_origin(const tsw_model *model, size_t frame) {
    const tsw_heap_frames *frames = &model->trace.heap_frames;
    const char *function = tsw_model_text(model, frames->function[frame]);
    const char *file = tsw_model_text(model, frames->file[frame]);
    const char *slash = strrchr(file, '/'), *base = slash ? slash + 1 : file;
    /* A standard header such as <vector> has no extension. */
    const bool standard_header = frames->line[frame] > 0 && !strchr(base, '.');
    if (frames->kind[frame] != TSW_FRAME_CODE || standard_header ||
        matches(function, allocator_functions) || matches(base, allocator_files))
        return TSW_FRAME_OF_ALLOCATOR;
    if (matches(file, system_files) || matches(function, system_functions))
        return TSW_FRAME_OF_SYSTEM;
    return TSW_FRAME_OF_PROGRAM;
}
