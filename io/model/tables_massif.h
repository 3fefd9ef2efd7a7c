/* The tables that Massif runs fill. Each input file is a node. Times are in the input's own
 * time_unit ("i", "ms", "B", or empty if its header is lost): never put two units on one axis.
 *
 * What the reader guarantees, and tsw_heap_check (io/model/heap.h) tests:
 *   - heap_inputs is sorted by node, and heap_samples by input, then as in the file (so a damaged
 *     file's times may go backwards); each rank holds a contiguous range of inputs;
 *   - heap_entries is sorted by sample, so tsw_track_rows(entries->sample, entries->rows, s) is the
 *     tree of sample s; exactly the detailed samples have one;
 *   - a tree is in preorder: its first entry is its only one of depth 0, and depth rises by at most
 *     one from row to row, up to TSW_HEAP_MAX_DEPTH. Children need not sum to their parent;
 *   - no ROW is -1, and times and sizes are 0 .. TSW_HEAP_MAX_VALUE. */
#ifndef TSW_IO_MODEL_TABLES_MASSIF_H
#define TSW_IO_MODEL_TABLES_MASSIF_H

#include "io/model/labels.h"

enum { TSW_HEAP_MAX_DEPTH = 10000 };
#define TSW_HEAP_MAX_VALUE (INT64_C(1) << 60)

// clang-format off
/* The snapshots of an xtree file are metrics, not moments: it has no curve. */
#define TSW_HEAP_MEASURES(L)                                                                   \
    L(TSW_MEASURE_HEAP, "heap") L(TSW_MEASURE_PAGES, "pages") L(TSW_MEASURE_XTREE, "xtree")
#define TSW_FRAME_KINDS(L)                                                                     \
    L(TSW_FRAME_CODE, "code") L(TSW_FRAME_ROOT, "root") L(TSW_FRAME_REST, "below_threshold")
TSW_DECLARE_ENUM(heap_measure, TSW_HEAP_MEASURES)
TSW_DECLARE_ENUM(frame_kind, TSW_FRAME_KINDS)

#define TSW_HEAP_OWNER_COLUMNS(C)                                                              \
    C(I32, node, KEY, "", "The input's number, in natural order of the file names")            \
    C(TEXT, input, ANY, "", "The input's file name")

#define TSW_HEAP_HEADER_COLUMNS(C)                                                             \
    TSW_HEAP_OWNER_COLUMNS(C)                                                                  \
    C(TEXT, command, ANY, "", "The profiled command")                                          \
    C(TEXT, options, ANY, "", "Massif's options: the desc lines")                              \
    C(TEXT, time_unit, ANY, "", "i (instructions), ms or B (bytes); empty if not known")       \
    C(ENUM, measure, ANY, "", "heap, pages (--pages-as-heap) or xtree (--xtree-memory)",       \
      TSW_LABELS(tsw_heap_measure_labels))                                                     \
    C(TEXT, alloc_fns, ANY, "", "The --alloc-fn patterns that were folded, one to a line")

#define TSW_HEAP_FIGURE_COLUMNS(C)                                                             \
    C(I64, snapshot, ANY, "", "The snapshot's id in its file")                                 \
    C(I64, time, ANY, "time_unit", "When it was taken")                                        \
    C(I64, heap_bytes, ANY, "bytes", "What the program asked for")                             \
    C(I64, extra_bytes, ANY, "bytes", "The allocator's overhead")                              \
    C(I64, stack_bytes, ANY, "bytes", "Stacks; 0 without --stacks=yes")                        \
    C(U8, detailed, ANY, "", "1 if it has a tree")                                             \
    C(U8, peak, ANY, "", "1 if Massif marked it as the peak")                                  \
    C(TEXT, metric, ANY, "", "In an xtree file, what is counted; names in Bk count blocks")

#define TSW_HEAP_PLACE_COLUMNS(C)                                                              \
    C(ENUM, kind, ANY, "", "code, root or below_threshold", TSW_LABELS(tsw_frame_kind_labels)) \
    C(U64, address, ANY, "", "Code address, or 0")                                             \
    C(TEXT, function, ANY, "", "Function; the whole text of an entry that is not code")        \
    C(TEXT, file, ANY, "", "Source file, else library, else empty")                            \
    C(I32, line, ANY, "", "Source line, or 0")

#define TSW_HEAP_INPUTS(C)                                                                     \
    TSW_HEAP_HEADER_COLUMNS(C)                                                                 \
    C(U8, logged_seconds, ANY, "", "1 if the file gave seconds, which are held as ms")

#define TSW_HEAP_SAMPLES(C)                                                                    \
    C(ROW, input, ANY, "", "The file", .target = "heap_inputs")                                \
    TSW_HEAP_FIGURE_COLUMNS(C)

#define TSW_HEAP_FRAMES(C)                                                                     \
    C(TEXT, label, KEY, "", "The entry's text, as logged")                                     \
    TSW_HEAP_PLACE_COLUMNS(C)

#define TSW_HEAP_ENTRIES(C)                                                                    \
    C(ROW, sample, ANY, "", "The snapshot", .target = "heap_samples")                          \
    C(U16, depth, ANY, "", "0 for the root, 1 for code that allocated, 2 for its callers, ...") \
    C(ROW, frame, ANY, "", "The code", .target = "heap_frames")                                \
    C(I64, bytes, ANY, "bytes", "Held through this call chain")

#define TSW_MASSIF_TRACE_TABLES(T)                                                             \
    T(heap_inputs, heap_inputs, TSW_HEAP_INPUTS, TSW_SHARED, "Massif: each file's header")     \
    T(heap_samples, heap_samples, TSW_HEAP_SAMPLES, TSW_SPLIT, "Massif: every snapshot")       \
    T(heap_frames, heap_frames, TSW_HEAP_FRAMES, TSW_SHARED, "Massif: the distinct call sites") \
    T(heap_entries, heap_entries, TSW_HEAP_ENTRIES, TSW_SPLIT,                                 \
      "Massif: the tree of every detailed snapshot, in preorder")

#define TSW_HEAP_PROCESSES(C)                                                                  \
    TSW_HEAP_HEADER_COLUMNS(C)                                                                 \
    C(I64, snapshots, ANY, "", "Snapshots")                                                    \
    C(I64, peak_snapshot, ANY, "", "The snapshot that Massif marked as the peak, or -1")       \
    C(I64, peak_time, ANY, "time_unit", "Its time, or 0")                                      \
    C(I64, peak_bytes, ANY, "bytes", "Its heap, extra heap and stacks together, or 0")         \
    C(I64, largest_snapshot, ANY, "", "The first snapshot with the largest total, or -1")      \
    C(I64, largest_time, ANY, "time_unit", "Its time")                                         \
    C(I64, largest_bytes, ANY, "bytes", "Its heap, extra heap and stacks together")            \
    C(I64, sites_snapshot, ANY, "",                                                            \
      "The tree in heap_sites: the marked peak, else the largest detailed snapshot, else -1")  \
    C(I64, final_bytes, ANY, "bytes", "Heap still held in the last snapshot")                  \
    C(I64, final_sites_snapshot, ANY, "", "The last detailed snapshot, or -1")

#define TSW_HEAP_SPREAD(C)                                                                     \
    C(I64, processes, ANY, "", "Inputs with snapshots, of this measure")                       \
    C(I64, min_bytes, ANY, "bytes", "The smallest of their largest_bytes")                     \
    C(I64, median_bytes, ANY, "bytes", "The median; of an even number, the middle two's mean") \
    C(I64, max_bytes, ANY, "bytes", "The largest")                                             \
    C(I32, outlier_node, ANY, "", "The process furthest from the median; -1 if all are equal") \
    C(TEXT, outlier_input, ANY, "", "Its file name")                                           \
    C(I64, outlier_bytes, ANY, "bytes", "Its largest_bytes")                                   \
    C(ENUM, measure, ANY, "", "What these inputs measure: whichever of heap and pages most do", \
      TSW_LABELS(tsw_heap_measure_labels))

#define TSW_HEAP_SNAPSHOTS(C)                                                                  \
    TSW_HEAP_OWNER_COLUMNS(C)                                                                  \
    TSW_HEAP_FIGURE_COLUMNS(C)                                                                 \
    C(TEXT, time_unit, ANY, "", "i (instructions), ms or B (bytes); empty if not known")

#define TSW_HEAP_SITES(C)                                                                      \
    TSW_HEAP_OWNER_COLUMNS(C)                                                                  \
    C(I32, site, KEY, "", "Place in this input's tree, in preorder from 0")                    \
    C(I32, parent, ANY, "", "The site that this one called; -1 for the root")                  \
    C(I32, depth, ANY, "", "0 for the root, 1 for code that allocated, 2 for its callers, ...") \
    TSW_HEAP_PLACE_COLUMNS(C)                                                                  \
    C(I64, bytes, ANY, "bytes", "Held through this call chain")

#define TSW_HEAP_TOTAL_COLUMNS(C)                                                              \
    C(I64, peak_bytes, ANY, "bytes", "Held by it and its callees in the tree of heap_sites")   \
    C(I64, peak_self_bytes, ANY, "bytes", "The part that it allocated itself")                 \
    C(I64, total_bytes, ANY, "bytes", "Held by it and its callees, summed over all trees")     \
    C(I64, total_self_bytes, ANY, "bytes", "The part that it allocated itself")                \
    C(I64, max_bytes, ANY, "bytes", "The most that it and its callees held in one tree")       \
    C(I64, final_bytes, ANY, "bytes", "Held by it and its callees in the last tree")           \
    C(I64, final_self_bytes, ANY, "bytes", "The part that it allocated itself")

#define TSW_HEAP_FUNCTIONS(C)                                                                  \
    TSW_HEAP_OWNER_COLUMNS(C)                                                                  \
    C(TEXT, function, KEY, "", "Function; for code without a name, ??? and its library")       \
    TSW_HEAP_TOTAL_COLUMNS(C)

#define TSW_HEAP_LINE_COLUMNS(C)                                                               \
    TSW_HEAP_OWNER_COLUMNS(C)                                                                  \
    C(TEXT, file, KEY, "", "Source file, else library, else empty")                            \
    C(I32, line, KEY, "", "Source line, or 0")                                                 \
    C(TEXT, function, KEY, "", "The first function met there; without a line, each has a row")

#define TSW_HEAP_LINES(C) TSW_HEAP_LINE_COLUMNS(C) TSW_HEAP_TOTAL_COLUMNS(C)

#define TSW_HEAP_GROWTH(C)                                                                     \
    TSW_HEAP_LINE_COLUMNS(C)                                                                   \
    C(I64, first_bytes, ANY, "bytes", "Held in the first tree that shows it")                  \
    C(I64, final_bytes, ANY, "bytes", "Held in the last tree")                                 \
    C(I64, steps, ANY, "", "Trees after that first one")                                       \
    C(I64, rises, ANY, "", "Those in which it held more than in the one before")

#define TSW_MASSIF_RESULT_TABLES(T)                                                            \
    T(heap_processes, heap_processes, TSW_HEAP_PROCESSES, TSW_ROOT,                            \
      "Each Massif file: how it was recorded, its peak and its end")                           \
    T(heap_spread, heap_spread, TSW_HEAP_SPREAD, TSW_ROOT, "One row: peaks across processes")  \
    T(heap_snapshots, heap_snapshots, TSW_HEAP_SNAPSHOTS, TSW_ROOT, "The heap over time")      \
    T(heap_sites, heap_sites, TSW_HEAP_SITES, TSW_ROOT, "Each process's call tree at its peak") \
    T(heap_functions, heap_functions, TSW_HEAP_FUNCTIONS, TSW_ROOT,                            \
      "Heap by process and function, over the detailed snapshots")                             \
    T(heap_lines, heap_lines, TSW_HEAP_LINES, TSW_ROOT,                                        \
      "Heap by process and source line, over the detailed snapshots")                          \
    T(heap_growth, heap_growth, TSW_HEAP_GROWTH, TSW_ROOT, "Source lines that grow steadily")
// clang-format on

#endif
