/* The part of /trace that every format shares. Times are nanoseconds; intervals are half-open.
 *
 * What a reader guarantees, and analyses rely on:
 *   - nodes, tracks and kinds are sorted by their keys, and the same on every rank;
 *   - each rank holds all spans, waits and allocations of a contiguous range of tracks;
 *   - spans are sorted by track, then start, a parent before its children; start <= stop;
 *   - a child lies within its parent, on the same track; siblings do not overlap, but spans without
 *     a parent may (one task waits while another runs; copies share a channel);
 *   - waits lie within their span, and are sorted by their span's outermost ancestor, then start;
 *     those under one such ancestor do not overlap;
 *   - launches is empty, or has one row for each span, in the same order;
 *   - allocations are sorted by track, then ready time; transfers by span.
 * An external event has two rows: its issuer at the time of issue, then no issuer at the time that
 * it fired.
 * A reader leaves the creator's finish event in launches.creator; tsw_find_event_causes links it.
 */
#ifndef TSW_IO_MODEL_TRACE_CORE_H
#define TSW_IO_MODEL_TRACE_CORE_H

enum {
    TSW_FLAG_IMPLICIT = 1,         /* an outside thread or an implicit top-level task */
    TSW_FLAG_REPEAT = 2,           /* the same copy again on a further channel; count it once */
    TSW_FLAG_INFERRED_CREATOR = 4, /* `creator` is a guess */
    TSW_FLAG_OUTSIDE = 8           /* only stands for a thread that the runtime did not start */
};

// clang-format off
#define TSW_NODES(C)                                                                           \
    C(I32, node, KEY, "", "Node number; for OTF2 the process, for Massif the input")           \
    C(TEXT, name, ANY, "", "Host or process name, if logged")                                  \
    C(U8, complete, MIN, "", "0 if this node's log is cut or damaged")                         \
    C(I64, known_until_ns, MAX, "ns",                                                          \
      "Where an incomplete node's knowledge ends; later time is unknown, not idle")            \
    C(I64, offset_ns, MAX, "ns", "Clock correction that was added to this node's times")

#define TSW_TRACKS(C)                                                                          \
    C(I32, node, KEY, "", "Owning node; for a channel, the target's")                          \
    C(ENUM, type, KEY, "", "Processor (or OTF2 location), memory or channel",                  \
      TSW_LABELS(tsw_track_type_labels))                                                       \
    C(U64, id, KEY, "", "The source's own id; for a channel, the target memory's, or 0")       \
    C(U64, source, KEY, "", "For a channel, the source memory's id, or 0")                     \
    C(TEXT, kind, KEY, "",                                                                     \
      "CPU, GPU, GPU Device, Utility, System, ...; for a channel copy, fill, gather, scatter, " \
      "gather_scatter or partition")                                                           \
    C(TEXT, name, ANY, "", "A label for people")                                               \
    C(I32, source_node, MAX, "", "For a channel, the source memory's node; otherwise -1")      \
    C(I64, capacity_bytes, MAX, "bytes", "For a memory, its size; 0 if dynamic or unknown")

#define TSW_KINDS(C)                                                                           \
    C(ENUM, category, KEY, "", "Sort of work", TSW_LABELS(tsw_category_labels))                \
    C(TEXT, name, KEY, "", "Name of the task kind, call or region")                            \
    C(TEXT, variant, KEY, "", "Task variant, or empty")                                        \
    C(ENUM, role, MAX, "", "Whose time it is", TSW_LABELS(tsw_role_labels))

#define TSW_SPANS(C)                                                                           \
    C(ROW, track, ANY, "", "Processor or channel", .target = "tracks")                         \
    C(ROW, kind, ANY, "", "What ran", .target = "kinds")                                       \
    C(I64, start_ns, ANY, "ns", "Start")                                                       \
    C(I64, stop_ns, ANY, "ns", "Stop")                                                         \
    C(ROW, parent, ANY, "", "The span that this one is nested in", .target = "spans")          \
    C(I64, running_ns, ANY, "ns", "Duration less suspensions and nested spans")                \
    C(I32, level, ANY, "", "Stacking level on the track, from 0")

#define TSW_LAUNCHES(C)                                                                        \
    C(U64, op_id, ANY, "", "The operation that the span is, or that initiated it; 0 if none")  \
    C(I64, spawn_ns, ANY, "ns", "When a message was sent; otherwise create_ns")                \
    C(I64, create_ns, ANY, "ns", "When it was launched; start_ns if not logged")               \
    C(I64, ready_ns, ANY, "ns", "When its preconditions were met; start_ns if not logged")     \
    C(U16, origin, ANY, "", "The node that launched it: a message's sender")                   \
    C(U8, flags, ANY, "",                                                                      \
      "1: implicit task; 2: repeats a copy on a further channel; 4: the creator is inferred; " \
      "8: an outside thread")                                                                  \
    C(U64, event, ANY, "", "Its finish event, or 0")                                           \
    C(U64, precondition, ANY, "", "The event that it waited for, or 0")                        \
    C(LINK, creator, ANY, "", "The span that launched it", .target = "spans")                  \
    TSW_CAUSE_COLUMNS(C)

#define TSW_CAUSE_COLUMNS(C)                                                                   \
    C(ENUM, cause_kind, ANY, "", "How the cause ended the wait", TSW_LABELS(tsw_link_kind_labels)) \
    C(LINK, cause, ANY, "", "The span behind the last input to arrive", .target = "spans")     \
    C(I64, cause_ns, ANY, "ns", "When the cause did so; 0 if there is none")

#define TSW_WAITS(C)                                                                           \
    C(ROW, span, ANY, "", "The innermost span that waited", .target = "spans")                 \
    C(ENUM, pattern, ANY, "", "Sort of wait", TSW_LABELS(tsw_wait_pattern_labels))             \
    C(I64, start_ns, ANY, "ns", "When it blocked")                                             \
    C(I64, ready_ns, ANY, "ns", "When it could go on")                                         \
    C(I64, stop_ns, ANY, "ns", "When it went on")                                              \
    C(U64, event, ANY, "", "The event waited for, or 0")                                       \
    TSW_CAUSE_COLUMNS(C)                                                                       \
    C(TEXT, provenance, ANY, "", "Legion: the source line that waited, as logged")

#define TSW_TRANSFERS(C)                                                                       \
    C(ROW, span, ANY, "", "The copy or fill", .target = "spans")                               \
    C(I64, bytes, ANY, "bytes", "Its share of the bytes on this span's channel")               \
    C(I32, fields, ANY, "", "Fields moved; 0 if not logged")                                   \
    C(U64, source_instance, ANY, "", "First source instance, or 0")                            \
    C(U64, target_instance, ANY, "", "First target instance, or 0")

#define TSW_ALLOCATIONS(C)                                                                     \
    C(ROW, track, KEY, "", "Memory", .target = "tracks")                                       \
    C(I64, ready_ns, KEY, "ns", "From when it is live; create_ns if not logged")               \
    C(I64, create_ns, ANY, "ns", "When it was requested")                                      \
    C(I64, destroy_ns, ANY, "ns", "Until when it is live")                                     \
    C(I64, bytes, ANY, "bytes", "Size")                                                        \
    C(U64, instance, ANY, "", "The instance's unique event, or its id in older logs")          \
    C(U64, op_id, ANY, "", "The operation that created it")                                    \
    C(TEXT, region, ANY, "", "The logical regions that it holds")                              \
    C(TEXT, fields, ANY, "", "The fields that it holds")                                       \
    C(U8, undestroyed, ANY, "", "1 if the log has no end for it; destroy_ns is then ready_ns") \
    C(I32, level, ANY, "", "Stacking level on the track, from 0")

#define TSW_OPERATIONS(C)                                                                      \
    C(U64, op_id, KEY, "", "Operation id")                                                     \
    C(U64, parent_id, MAX, "", "The task that launched it, or 0")                              \
    C(U64, owner_id, MAX, "", "For a slice or point, the launch that it is part of, or 0")     \
    C(TEXT, kind, ANY, "", "Sort of operation")                                                \
    C(TEXT, name, ANY, "", "For an index launch, its task's name")                             \
    C(TEXT, provenance, ANY, "", "The source line that launched it, as logged")

#define TSW_EVENTS(C)                                                                          \
    C(U64, event, ANY, "", "Event id; it has one row for each input")                          \
    C(ENUM, kind, ANY, "", "How it fires", TSW_LABELS(tsw_event_kind_labels))                  \
    C(U64, precondition, ANY, "", "An input, or 0")                                            \
    C(U64, issuer, ANY, "", "Finish event of the task that issued it, or 0")                   \
    C(I64, performed_ns, ANY, "ns", "When it was issued")

#define TSW_CORE_TRACE_TABLES(T)                                                               \
    T(nodes, nodes, TSW_NODES, TSW_SHARED, "The nodes that were read")                         \
    T(tracks, tracks, TSW_TRACKS, TSW_SHARED, "Processors, memories and channels")             \
    T(kinds, kinds, TSW_KINDS, TSW_SHARED, "Kinds of work")                                    \
    T(spans, spans, TSW_SPANS, TSW_SPLIT, "Every interval of work, by track and start")        \
    T(launches, launches, TSW_LAUNCHES, TSW_SPLIT,                                             \
      "Legion: how each span came to run, row for row with spans")                             \
    T(waits, waits, TSW_WAITS, TSW_SPLIT, "Times at which a span was blocked")                 \
    T(transfers, transfers, TSW_TRANSFERS, TSW_SPLIT, "What each copy and fill moved")         \
    T(allocations, allocations, TSW_ALLOCATIONS, TSW_SPLIT, "Instances in memories")           \
    T(operations, operations, TSW_OPERATIONS, TSW_SPLIT,                                       \
      "Legion operations, as each node logged them; an id may appear on several nodes")        \
    T(events, events, TSW_EVENTS, TSW_SPLIT, "Legion's event graph, by the node that owns each event")
// clang-format on

#endif
