/* The pieces of a scene, merged at one scale into the items that the page draws. Times other than
 * the start are held as differences, which are small and mostly zero. */
#ifndef TSW_ENGINE_PRESENT_REPORT_ITEMS_H
#define TSW_ENGINE_PRESENT_REPORT_ITEMS_H

#include "engine/link/lines.h"
#include "engine/present/report/scene.h"

// clang-format off
#define TSW_DRAWN_ITEMS(C)                                                                     \
    C(I32, track, ANY, "", "Row of the model's tracks")                                        \
    C(I32, lane, ANY, "", "Twice the level, plus one for a wait")                              \
    C(I64, start_ns, ANY, "ns", "Start")                                                       \
    C(I64, length_ns, ANY, "ns", "Stop minus start")                                           \
    C(ENUM, type, ANY, "", "Sort of piece", TSW_LABELS(tsw_piece_type_labels))                 \
    C(ENUM, category, ANY, "", "Sort of work", TSW_LABELS(tsw_category_labels))                \
    C(TEXT, name, ANY, "", "Of merged pieces, the name that has most of the time, if one has") \
    C(I64, count, ANY, "", "Pieces merged into it")                                            \
    C(I64, gap_ns, ANY, "ns", "The part of the length that no piece covers")                   \
    C(I64, ready_ns, ANY, "ns", "The part of a wait in which it could have gone on")

/* Row for row with the finest items. Merged ones have only `mixed`, `parent` and `idle_ns`. */
#define TSW_ITEM_DETAILS(C)                                                                    \
    C(U8, mixed, ANY, "", "1 if its pieces have different names")                              \
    C(U8, application, ANY, "", "1 for a span of application code")                            \
    C(I32, parent, ANY, "", "The item that it is nested in, or that waited")                   \
    C(I64, idle_ns, ANY, "ns", "The covered time less the running time")                       \
    C(TEXT, note, ANY, "", "A span's variant, or an instance's fields")                        \
    C(TEXT, line, ANY, "", "Its source line or call path")                                     \
    C(ENUM, pattern, ANY, "", "Sort of wait", TSW_LABELS(tsw_wait_pattern_labels))             \
    C(I64, op_id, ANY, "", "Its operation, or -1")                                             \
    C(I64, queued_ns, ANY, "ns", "From ready to start")                                        \
    C(I64, pending_ns, ANY, "ns", "From create to ready")                                      \
    C(I64, transit_ns, ANY, "ns", "From a message's sending to create")                        \
    C(I64, bytes, ANY, "bytes", "Size, or -1")                                                 \
    C(U8, flags, ANY, "", "As in launches; for an instance, 1 if it has no end")               \
    C(I32, creator, ANY, "", "The item that launched it")                                      \
    C(I32, cause, ANY, "", "The item behind the last input to arrive")                         \
    C(ENUM, cause_kind, ANY, "", "What the cause did", TSW_LABELS(tsw_link_kind_labels))

TSW_DECLARE_TABLE(drawn_items, TSW_DRAWN_ITEMS)
TSW_DECLARE_TABLE(item_details, TSW_ITEM_DETAILS)
// clang-format on

/* What the trace does not hold about its spans. */
typedef struct {
    const tsw_lines *lines;
    const tsw_text *line; /* of each span */
} tsw_span_facts;

tsw_status tsw_items_merge(const tsw_scene *scene, int scale, tsw_drawn_items *items);

/* For the scene's finest scale. Also fills item_of_span, which has a cell for each of the model's
 * spans; one that was left out gets -1. */
tsw_status tsw_items_describe(const tsw_scene *scene, const tsw_span_facts *facts,
                              int32_t *item_of_span, tsw_item_details *details);

static inline int32_t tsw_item_of(const int32_t *item_of_span, const tsw_spans *spans,
                                  int64_t span) {
    return span >= 0 && (size_t)span < spans->rows ? item_of_span[span] : -1;
}

#endif
