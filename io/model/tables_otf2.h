/* The tables that OTF2 runs fill; Legion runs fill messages too.
 *
 * Besides spans, /trace keeps the archive itself, record by record, so that it can be written
 * again. A record is a row and a run of 64-bit words; the runs follow each other in row order. No
 * table here refers to rows of another, and tsw_otf2_trim (io/otf2/otf2.h) is what trims them. */
#ifndef TSW_IO_MODEL_TABLES_OTF2_H
#define TSW_IO_MODEL_TABLES_OTF2_H

#include "io/model/labels.h"

extern const char *const tsw_otf2_event_labels[];
extern const char *const tsw_otf2_definition_labels[];

// clang-format off
#define TSW_METRIC_MODES(L)                                                                    \
    L(TSW_METRIC_COUNTER, "counter") L(TSW_METRIC_LEVEL, "level")                              \
    L(TSW_METRIC_INCREMENT, "increment")
TSW_DECLARE_ENUM(metric_mode, TSW_METRIC_MODES)

#define TSW_LOCATION_COLUMNS(C)                                                                \
    C(I32, node, KEY, "", "The process")                                                       \
    C(U64, location, KEY, "", "The location's id")

#define TSW_VISIT_COLUMNS(C)                                                                   \
    C(I64, visits, SUM, "", "How often it was entered")                                        \
    C(I64, inclusive_ns, SUM, "ns", "Time from enter to leave")                                \
    C(I64, exclusive_ns, SUM, "ns", "The part outside nested regions")

#define TSW_IMBALANCE_COLUMNS(C)                                                               \
    C(I64, max_node_ns, ANY, "ns", "The most exclusive time in one process")                   \
    C(I32, max_node, ANY, "", "That process")                                                  \
    C(I64, imbalance_ns, ANY, "ns", "max_node_ns less the mean over all processes")

#define TSW_MESSAGE_STATS(C)                                                                   \
    C(I32, source, KEY, "", "Sending node")                                                    \
    C(I32, target, KEY, "", "Receiving node")                                                  \
    C(I64, count, SUM, "", "Messages")                                                         \
    C(I64, bytes, SUM, "bytes", "Payload; 0 where the log does not say")

#define TSW_WAIT_STATES(C)                                                                     \
    C(ENUM, pattern, KEY, "", "Sort of wait", TSW_LABELS(tsw_wait_pattern_labels))             \
    C(TEXT, name, KEY, "", "The region that waited")                                           \
    C(I32, node, KEY, "", "The node that waited")                                              \
    C(I64, time_ns, SUM, "ns", "Time lost")                                                    \
    C(I64, count, SUM, "", "Waits")

#define TSW_REGION_STATS(C)                                                                    \
    C(TEXT, name, KEY, "", "The region")                                                       \
    TSW_VISIT_COLUMNS(C)                                                                       \
    TSW_IMBALANCE_COLUMNS(C)

#define TSW_REGION_LOCATIONS(C)                                                                \
    C(TEXT, name, KEY, "", "The region")                                                       \
    TSW_LOCATION_COLUMNS(C)                                                                    \
    TSW_VISIT_COLUMNS(C)

#define TSW_CALL_PATHS(C)                                                                      \
    C(I32, path, KEY, "", "Place in the call tree, in preorder from 0")                        \
    C(I32, parent, ANY, "", "The caller's path; -1 for an outermost region")                   \
    C(I32, depth, ANY, "", "0 for an outermost region")                                        \
    C(TEXT, name, ANY, "", "The innermost region")                                             \
    TSW_VISIT_COLUMNS(C)                                                                       \
    TSW_IMBALANCE_COLUMNS(C)

#define TSW_CALL_PATH_LOCATIONS(C)                                                             \
    C(I32, path, KEY, "", "The row of call_paths")                                             \
    TSW_LOCATION_COLUMNS(C)                                                                    \
    TSW_VISIT_COLUMNS(C)

#define TSW_METRIC_STATS(C)                                                                    \
    C(TEXT, name, KEY, "", "The metric")                                                       \
    TSW_LOCATION_COLUMNS(C)                                                                    \
    C(TEXT, unit, ANY, "", "The unit of its values")                                           \
    C(ENUM, mode, ANY, "", "counter (grows from the start), level or increment",               \
      TSW_LABELS(tsw_metric_mode_labels))                                                      \
    C(I64, samples, ANY, "", "Values recorded")                                                \
    C(F64, min, ANY, "unit", "Least value")                                                    \
    C(F64, max, ANY, "unit", "Greatest value")                                                 \
    C(F64, mean, ANY, "unit", "Mean of the values")                                            \
    C(F64, total, ANY, "unit",                                                                 \
      "The sum of increments; otherwise the last value less the first")

#define TSW_IO_STATS(C)                                                                        \
    C(TEXT, file, KEY, "", "The file, or else the handle's name")                              \
    C(TEXT, operation, KEY, "", "read, write, flush, open, close, seek or delete")             \
    C(I32, node, KEY, "", "The process")                                                       \
    C(I64, count, SUM, "", "Operations")                                                       \
    C(I64, bytes, SUM, "bytes", "Bytes moved")                                                 \
    C(I64, time_ns, SUM, "ns", "From begin to completion, for read, write and flush")

#define TSW_OTF2_RESULT_TABLES(T)                                                              \
    T(messages, message_stats, TSW_MESSAGE_STATS, TSW_ROOT, "The communication matrix")        \
    T(wait_states, wait_states, TSW_WAIT_STATES, TSW_ROOT, "Time lost waiting for others")     \
    T(regions, region_stats, TSW_REGION_STATS, TSW_ROOT,                                       \
      "OTF2: the profile by region name, and its imbalance")                                   \
    T(region_locations, region_locations, TSW_REGION_LOCATIONS, TSW_ROOT,                      \
      "OTF2: the profile by region name and location")                                         \
    T(call_paths, call_paths, TSW_CALL_PATHS, TSW_ROOT,                                        \
      "OTF2: the profile by call path, and its imbalance")                                     \
    T(call_path_locations, call_path_locations, TSW_CALL_PATH_LOCATIONS, TSW_ROOT,             \
      "OTF2: the profile by call path and location")                                           \
    T(metrics, metric_stats, TSW_METRIC_STATS, TSW_ROOT,                                       \
      "OTF2: each metric on each location")                                                    \
    T(io, io_stats, TSW_IO_STATS, TSW_ROOT, "OTF2: I/O by file and process")

#define TSW_OTF2_PROPERTIES(C)                                                                 \
    C(TEXT, name, ANY, "", "creator, machine, description, or the name of a property")         \
    C(TEXT, value, ANY, "", "Its value")

#define TSW_OTF2_DEFINITIONS(C)                                                                \
    C(ENUM, kind, ANY, "", "Sort of definition", TSW_LABELS(tsw_otf2_definition_labels))       \
    C(I32, words, ANY, "", "Its rows of otf2_definition_words")                                \
    C(TEXT, text, ANY, "", "For a string, its text")

#define TSW_OTF2_WORDS(C)                                                                      \
    C(U64, word, ANY, "", "A field, an array element, or part of an attribute")

#define TSW_OTF2_STREAMS(C)                                                                    \
    C(I32, process, KEY, "", "Its node")                                                       \
    C(U64, location, KEY, "", "The location's id")                                             \
    C(I64, events, ANY, "", "Its rows of otf2_events")                                         \
    C(I64, words, ANY, "", "Its rows of otf2_event_words")                                     \
    C(U64, origin, ANY, "ticks", "The timestamp that is 0 ns, before the node's offset_ns")

#define TSW_OTF2_EVENTS(C)                                                                     \
    C(ENUM, kind, ANY, "", "Sort of event", TSW_LABELS(tsw_otf2_event_labels))                 \
    C(U64, timestamp, ANY, "ticks", "When, with the archive's own clock offsets applied")      \
    C(U64, field, ANY, "", "Its first field, such as the region; 0 if it has none")            \
    C(I32, words, ANY, "",                                                                     \
      "Its rows of otf2_event_words: further fields, then id, type and value of each attribute")

#define TSW_OTF2_TRACE_TABLES(T)                                                               \
    T(otf2_properties, otf2_properties, TSW_OTF2_PROPERTIES, TSW_SHARED,                       \
      "OTF2: what the anchor file says")                                                       \
    T(otf2_definitions, otf2_definitions, TSW_OTF2_DEFINITIONS, TSW_SHARED,                    \
      "OTF2: the global definitions, in the order logged")                                     \
    T(otf2_definition_words, otf2_definition_words, TSW_OTF2_WORDS, TSW_SHARED,                \
      "OTF2: their fields, in the order of libotf2's writer functions")                        \
    T(otf2_streams, otf2_streams, TSW_OTF2_STREAMS, TSW_SPLIT,                                 \
      "OTF2: the locations that were read")                                                    \
    T(otf2_events, otf2_events, TSW_OTF2_EVENTS, TSW_SPLIT,                                    \
      "OTF2: every event, location by location")                                               \
    T(otf2_event_words, otf2_event_words, TSW_OTF2_WORDS, TSW_SPLIT,                           \
      "OTF2: the events' further fields, and their attributes")                                \
    TSW_OTF2_WORK_TABLES(T)

/* What follows is handed from the reader to tsw_find_wait_states, which empties it. */

/* A non-blocking operation takes two rows: where it was posted, and then its TSW_CALL_COMPLETION. */
typedef enum {
    TSW_CALL_NONE, /* cancelled, never completed, or with no known partner */
    TSW_CALL_SEND,
    TSW_CALL_ISEND,
    TSW_CALL_RECEIVE,
    TSW_CALL_ALL_TO_ALL, /* barriers too; this and all that follow but the last are collectives */
    TSW_CALL_ALL_TO_ONE,
    TSW_CALL_ONE_TO_ALL,
    TSW_CALL_OTHER_COLLECTIVE,
    TSW_CALL_COMPLETION
} tsw_call_type;

#define TSW_MPI_CALLS(C)                                                                       \
    C(U8, type, ANY, "", "A tsw_call_type")                                                    \
    C(I32, node, ANY, "", "The caller")                                                        \
    C(I32, peer, ANY, "", "The other end, or the root; -1 if there is none")                   \
    C(I32, communicator, ANY, "", "The row of communicators")                                  \
    C(I32, tag, ANY, "", "A message's tag; 1 for a collective that cannot end before its input")\
    C(LINK, span, ANY, "", "The region round the event", .target = "spans")                    \
    C(I64, enter_ns, ANY, "ns", "That region's start")                                         \
    C(I64, leave_ns, ANY, "ns", "That region's stop")                                          \
    C(I64, event_ns, ANY, "ns", "The event's own time")

#define TSW_COMMUNICATORS(C)                                                                   \
    C(I32, members, ANY, "", "Its size")

/* Each sort that blocks is followed by the sort that lets it go on. */
typedef enum {
    TSW_SYNC_ACQUIRE, TSW_SYNC_RELEASE,
    TSW_SYNC_TEAM_BEGIN, TSW_SYNC_FORK,
    TSW_SYNC_THREAD_BEGIN, TSW_SYNC_THREAD_CREATE,
    TSW_SYNC_THREAD_WAIT, TSW_SYNC_THREAD_END,
    TSW_SYNC_OMP_BARRIER, /* the last to arrive lets the others go on */
    TSW_SYNC_THREAD_BARRIER = TSW_SYNC_OMP_BARRIER + 2
} tsw_sync_type;

#define TSW_THREAD_SYNCS(C)                                                                    \
    C(U8, type, ANY, "", "A tsw_sync_type")                                                    \
    C(I32, node, ANY, "", "The process")                                                       \
    C(U64, object, ANY, "", "The lock, team or thread; 0 if the trace does not say")           \
    C(ROW, span, ANY, "", "The region in which it happened", .target = "spans")                \
    C(I64, start_ns, ANY, "ns", "Since when the thread may have been blocked")                 \
    C(I64, stop_ns, ANY, "ns", "When it happened")

#define TSW_EXTENTS(C)                                                                         \
    C(I32, node, ANY, "", "A location's process")                                              \
    C(I64, start_ns, ANY, "ns", "The location's first event")                                  \
    C(I64, stop_ns, ANY, "ns", "Its last event")

#define TSW_OTF2_WORK_TABLES(T)                                                                \
    T(otf2_calls, mpi_calls, TSW_MPI_CALLS, TSW_SPLIT,                                         \
      "Never stored: MPI calls by location, in the order posted")                              \
    T(otf2_communicators, communicators, TSW_COMMUNICATORS, TSW_SHARED,                        \
      "Never stored: communicators")                                                           \
    T(otf2_syncs, thread_syncs, TSW_THREAD_SYNCS, TSW_SPLIT,                                   \
      "Never stored: where threads meet, by location")                                         \
    T(otf2_extents, extents, TSW_EXTENTS, TSW_SPLIT, "Never stored: the locations with events")
// clang-format on

#endif
