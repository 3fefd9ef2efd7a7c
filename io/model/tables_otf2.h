/* The tables that OTF2 runs fill; Legion runs fill messages too.
 *
 * Besides spans, /trace keeps the archive itself, record by record, so that it can be written
 * again. A record is a row and a run of 64-bit words; the runs follow each other in row order.
 * These tables refer to no rows of others, and tsw_otf2_trim (io/otf2/otf2.h) trims them. */
#ifndef TSW_IO_MODEL_TABLES_OTF2_H
#define TSW_IO_MODEL_TABLES_OTF2_H

#include "io/model/labels.h"
#include "io/model/links_otf2.h"

extern const char *const tsw_otf2_event_labels[];
extern const char *const tsw_otf2_definition_labels[];

// clang-format off
#define TSW_METRIC_MODES(L)                                                                    \
    L(TSW_METRIC_COUNTER, "counter") L(TSW_METRIC_LEVEL, "level")                              \
    L(TSW_METRIC_INCREMENT, "increment")
TSW_DECLARE_ENUM(metric_mode, TSW_METRIC_MODES)

#define TSW_IO_ACTIONS(L)                                                                      \
    L(TSW_IO_READ, "read") L(TSW_IO_WRITE, "write") L(TSW_IO_FLUSH, "flush")                   \
    L(TSW_IO_OPEN, "open") L(TSW_IO_CLOSE, "close") L(TSW_IO_SEEK, "seek")                     \
    L(TSW_IO_DELETE, "delete")
TSW_DECLARE_ENUM(io_action, TSW_IO_ACTIONS)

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

#define TSW_OPEN_REGIONS(C)                                                                    \
    C(ROW, span, ANY, "", "The innermost region; it stops at its location's last event",       \
      .target = "spans")                                                                       \
    C(I32, peer, ANY, "",                                                                      \
      "The node that it sends to, or that the last region of its name received from; or -1")

#define TSW_OTF2_TRACE_TABLES(T)                                                               \
    T(open_regions, open_regions, TSW_OPEN_REGIONS, TSW_SPLIT,                                 \
      "OTF2: for each location whose events end within a region, where it was")                \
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
    TSW_SIDE_TABLES(T) TSW_OTF2_WORK_TABLES(T)

/* The side tables say what happened besides spans, in no format's terms. They are never stored,
 * since otf2_events holds the same: tsw_summarise_records sums them up and empties them. Their rows
 * are sorted by location and time. */
#define TSW_SENDS(C)                                                                           \
    C(ROW, track, ANY, "", "The sender", .target = "tracks")                                   \
    C(I32, target, ANY, "", "The receiving node")                                              \
    C(I64, time_ns, ANY, "ns", "When it was sent")                                             \
    C(I64, bytes, ANY, "bytes", "Payload")

#define TSW_METRIC_SERIES(C)                                                                   \
    C(TEXT, name, ANY, "", "The metric")                                                       \
    C(TEXT, unit, ANY, "", "The unit of its values")                                           \
    C(ENUM, mode, ANY, "", "How its values relate", TSW_LABELS(tsw_metric_mode_labels))        \
    C(I32, base, ANY, "", "2 or 10")                                                           \
    C(I32, exponent, ANY, "", "A sample, times the base to this power, is in that unit")

#define TSW_METRIC_SAMPLES(C)                                                                  \
    C(I32, node, ANY, "", "The process that recorded it")                                      \
    C(U64, location, ANY, "", "The location that did, which need not be a track")              \
    C(ROW, series, ANY, "", "What it measures", .target = "metric_series")                     \
    C(I64, time_ns, ANY, "ns", "When")                                                         \
    C(F64, value, ANY, "", "The value as logged; it is finite")

#define TSW_IO_OPERATIONS(C)                                                                   \
    C(ROW, track, ANY, "", "Who did it", .target = "tracks")                                   \
    C(TEXT, file, ANY, "", "The file, or else the handle's name")                              \
    C(ENUM, operation, ANY, "", "What was done", TSW_LABELS(tsw_io_action_labels))             \
    C(I64, time_ns, ANY, "ns", "When it began")                                                \
    C(I64, duration_ns, ANY, "ns", "Until it completed; 0 if it never did")                    \
    C(I64, bytes, ANY, "bytes", "Bytes moved")

#define TSW_SIDE_TABLES(T)                                                                     \
    T(sends, sends, TSW_SENDS, TSW_SPLIT, "Never stored: the messages that were sent")         \
    T(metric_series, metric_series, TSW_METRIC_SERIES, TSW_SHARED, "Never stored: the metrics")\
    T(metric_samples, metric_samples, TSW_METRIC_SAMPLES, TSW_SPLIT,                           \
      "Never stored: the metrics' values")                                                     \
    T(io_operations, io_operations, TSW_IO_OPERATIONS, TSW_SPLIT,                              \
      "Never stored: operations on files")
// clang-format on

#endif
