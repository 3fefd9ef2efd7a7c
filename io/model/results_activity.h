/* The results of the interval sweeps and of the statistics by kind of work. */
#ifndef TSW_IO_MODEL_RESULTS_ACTIVITY_H
#define TSW_IO_MODEL_RESULTS_ACTIVITY_H

// clang-format off
#define TSW_KIND_KEY(C)                                                                        \
    C(ENUM, category, KEY, "", "Sort of work", TSW_LABELS(tsw_category_labels))                \
    C(TEXT, name, KEY, "", "Name of the task kind, call or region")                            \
    C(TEXT, variant, KEY, "", "Task variant, or empty")

#define TSW_KIND_FIGURES(C)                                                                    \
    C(I64, count, SUM, "", "How often it ran")                                                 \
    C(I64, total_ns, SUM, "ns", "Sum of stop minus start")                                     \
    C(I64, running_ns, SUM, "ns", "The total less waits and nested work")                      \
    C(I64, min_ns, MIN, "ns", "Shortest duration")                                             \
    C(I64, max_ns, MAX, "ns", "Longest duration")                                              \
    C(F64, mean_ns, ANY, "ns", "Mean duration")                                                \
    C(F64, stddev_ns, ANY, "ns", "Sample standard deviation of the durations")                 \
    C(I64, p50_ns, ANY, "ns", "Median duration, by nearest rank")                              \
    C(I64, p95_ns, ANY, "ns", "95th percentile, by nearest rank")                              \
    C(I64, p99_ns, ANY, "ns", "99th percentile, by nearest rank")                              \
    C(I64, delay_ns, SUM, "ns", "Sum of the delays from ready to start")                       \
    C(I64, running_max_ns, MAX, "ns", "Longest running time of one call")                      \
    C(F64, running_stddev_ns, ANY, "ns", "Sample standard deviation of the running times")

#define TSW_KIND_STATS(C)                                                                      \
    TSW_KIND_KEY(C)                                                                            \
    TSW_KIND_FIGURES(C)                                                                        \
    C(I64, first_ns, MIN, "ns", "When it first started")                                       \
    C(ENUM, role, ANY, "", "Whose time it is", TSW_LABELS(tsw_role_labels))                    \
    C(U8, covers_run, MAX, "", "1 for enclosing work, such as main")

#define TSW_NODE_KINDS(C)                                                                      \
    TSW_KIND_KEY(C)                                                                            \
    C(I32, node, KEY, "", "Node; for a transfer, the target's")                                \
    TSW_KIND_FIGURES(C)

#define TSW_PROCESSOR_KINDS(C)                                                                 \
    TSW_KIND_KEY(C)                                                                            \
    C(I32, node, KEY, "", "Node")                                                              \
    C(U64, id, KEY, "", "The processor's id")                                                  \
    C(TEXT, kind, KEY, "", "Sort of processor")                                                \
    TSW_KIND_FIGURES(C)

#define TSW_PROCESSORS(C)                                                                      \
    C(I32, node, KEY, "", "Node")                                                              \
    C(U64, id, KEY, "", "The source's own id")                                                 \
    C(TEXT, kind, KEY, "", "Sort of processor; a GPU has two rows, GPU and GPU Device")        \
    C(I64, busy_ns, SUM, "ns", "Time with work running, outside its waits")                    \
    C(F64, utilization, ANY, "fraction", "Busy time over the time that is known")              \
    C(I64, application_ns, SUM, "ns", "The part of busy_ns in application code")               \
    C(I64, meta_ns, SUM, "ns", "The part of busy_ns in the runtime")                           \
    C(I64, mapper_ns, SUM, "ns", "The part of busy_ns in mapper calls")                        \
    C(I64, known_ns, SUM, "ns", "The part of the run that its log covers, less measurement_ns") \
    C(I64, measurement_ns, SUM, "ns", "Time that measurement took, or in which nothing was recorded")

#define TSW_MEMORIES(C)                                                                        \
    C(I32, node, KEY, "", "Node")                                                              \
    C(U64, id, KEY, "", "The source's own id")                                                 \
    C(TEXT, kind, ANY, "", "Sort of memory")                                                   \
    C(I64, capacity_bytes, MAX, "bytes", "Size; 0 if dynamic or unknown")                      \
    C(I64, instances, SUM, "", "Instances that it held")                                       \
    C(I64, peak_bytes, MAX, "bytes", "Most bytes live at once")                                \
    C(I64, peak_ns, ANY, "ns", "When the peak was first reached")                              \
    C(F64, mean_bytes, ANY, "bytes", "Live bytes, averaged over time")                         \
    C(I64, undestroyed_bytes, SUM, "bytes",                                                    \
      "Instances whose end the log lacks (Legion up to 22.09); not in the peak or the mean")   \
    C(U8, partial, MAX, "",                                                                    \
      "1 if its node's log is cut: instances still live then are missing, so the peak is a lower bound")

#define TSW_CHANNELS(C)                                                                        \
    C(U64, source, KEY, "", "Source memory's id, or 0")                                        \
    C(U64, target, KEY, "", "Target memory's id, or 0")                                        \
    C(TEXT, kind, KEY, "", "copy, fill, gather, scatter, gather_scatter or partition")         \
    C(I32, node, KEY, "", "The target's node")                                                 \
    C(I32, source_node, ANY, "", "The source's node, or -1")                                   \
    C(I64, count, SUM, "", "Transfers")                                                        \
    C(I64, bytes, SUM, "bytes", "Bytes moved")                                                 \
    C(I64, total_ns, SUM, "ns", "Sum of the transfers' durations")                             \
    C(I64, busy_ns, SUM, "ns", "Time with at least one transfer under way")                    \
    C(I64, peak_concurrent, MAX, "", "Most transfers under way at once")

#define TSW_UTILIZATION(C)                                                                     \
    C(TEXT, group, KEY, "", "A kind of processor, memory or channel")                          \
    C(I32, node, KEY, "", "Node; -1 for all nodes together")                                   \
    C(I64, start_ns, KEY, "ns", "Start of the bin")                                            \
    C(I64, stop_ns, ANY, "ns", "End of the bin")                                               \
    C(F64, value, ANY, "fraction", "Mean use within the bin")                                  \
    C(F64, application, ANY, "fraction", "For processors, the part of value in application code") \
    C(ENUM, type, ANY, "", "What the group consists of", TSW_LABELS(tsw_track_type_labels))

#define TSW_ACTIVITY_RESULT_TABLES(T)                                                          \
    T(kinds, kind_stats, TSW_KIND_STATS, TSW_ROOT, "Statistics for each kind of work")         \
    T(kinds_by_node, node_kinds, TSW_NODE_KINDS, TSW_ROOT, "Each kind of work on each node")   \
    T(kinds_by_processor, processor_kinds, TSW_PROCESSOR_KINDS, TSW_ROOT,                      \
      "Each kind of work on each processor")                                                   \
    T(processors, processors, TSW_PROCESSORS, TSW_ROOT, "Where each processor's time went")    \
    T(memories, memories, TSW_MEMORIES, TSW_ROOT, "How full each memory was")                  \
    T(channels, channels, TSW_CHANNELS, TSW_ROOT, "Traffic between each pair of memories")     \
    T(utilization, utilization, TSW_UTILIZATION, TSW_ROOT, "Use over time")
// clang-format on

#endif
