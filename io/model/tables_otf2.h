/* The tables that OTF2 runs fill; Legion runs fill messages too. */
#ifndef TSW_IO_MODEL_TABLES_OTF2_H
#define TSW_IO_MODEL_TABLES_OTF2_H

// clang-format off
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

#define TSW_OTF2_RESULT_TABLES(T)                                                              \
    T(messages, message_stats, TSW_MESSAGE_STATS, TSW_ROOT, "The communication matrix")        \
    T(wait_states, wait_states, TSW_WAIT_STATES, TSW_ROOT, "Time lost waiting for others")
#define TSW_OTF2_TRACE_TABLES(T)
// clang-format on

#endif
