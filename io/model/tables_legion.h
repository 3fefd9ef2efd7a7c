/* The tables that only Legion runs fill. Parent and initiator edges need none of their own: they
 * are operations.parent_id, operations.owner_id and launches.op_id. */
#ifndef TSW_IO_MODEL_TABLES_LEGION_H
#define TSW_IO_MODEL_TABLES_LEGION_H

#include "io/model/labels.h"

// clang-format off
/* The first four are Legion's types of region dependence, in its order. A barrier stands between
 * its arrivals and its waiters as a vertex of its own, so that their edges add up, not multiply. */
#define TSW_DEPENDENCE_KINDS(L)                                                                \
    L(TSW_DEPENDENCE_TRUE, "true") L(TSW_DEPENDENCE_ANTI, "anti")                              \
    L(TSW_DEPENDENCE_ATOMIC, "atomic") L(TSW_DEPENDENCE_SIMULTANEOUS, "simultaneous")          \
    L(TSW_DEPENDENCE_FUTURE, "future") L(TSW_DEPENDENCE_ARRIVAL, "barrier_arrival")            \
    L(TSW_DEPENDENCE_BARRIER, "barrier_wait")
TSW_DECLARE_ENUM(dependence_kind, TSW_DEPENDENCE_KINDS)

#define TSW_DEPENDENCES(C)                                                                     \
    C(U64, target, KEY, "", "The operation that waits; for barrier_arrival, the barrier")      \
    C(U64, source, KEY, "", "The operation waited for; for barrier_wait, the barrier")         \
    C(ENUM, kind, KEY, "", "Sort of dependence", TSW_LABELS(tsw_dependence_kind_labels))

#define TSW_COPY_MATRIX(C)                                                                     \
    C(U64, source, KEY, "", "Source memory's id")                                              \
    C(U64, target, KEY, "", "Target memory's id")                                              \
    C(I32, source_node, ANY, "", "The source's node")                                          \
    C(I32, target_node, ANY, "", "The target's node")                                          \
    C(TEXT, source_kind, ANY, "", "Sort of memory; empty if it is not described")              \
    C(TEXT, target_kind, ANY, "", "Sort of memory; empty if it is not described")              \
    C(U8, remote, ANY, "", "1 if the nodes differ")                                            \
    C(I64, count, SUM, "", "Copies, gathers and scatters")                                     \
    C(I64, bytes, SUM, "bytes", "Bytes moved")                                                 \
    C(I64, time_ns, SUM, "ns", "Sum of their durations")                                       \
    C(F64, bandwidth, ANY, "bytes/s", "Bytes over time; 0 if no time passed")

#define TSW_MESSAGE_LATENCY(C)                                                                 \
    C(I32, source, KEY, "", "Sending node")                                                    \
    C(I32, target, KEY, "", "Receiving node")                                                  \
    C(I64, count, SUM, "", "Messages")                                                         \
    C(I64, total_ns, SUM, "ns", "Sum of the times from sending to arrival")                    \
    C(I64, min_ns, MIN, "ns", "Least latency")                                                 \
    C(I64, max_ns, MAX, "ns", "Greatest latency")                                              \
    C(F64, mean_ns, ANY, "ns", "Mean latency")

#define TSW_PROVENANCE_COSTS(C)                                                                \
    C(I64, tasks, SUM, "", "Tasks that ran")                                                   \
    C(I64, task_ns, SUM, "ns", "Their running time on the host")                               \
    C(I64, gpu_ns, SUM, "ns", "Their time on GPU devices")                                     \
    C(I64, runtime_ns, SUM, "ns", "Running time of meta tasks, messages and mapper calls")     \
    C(I64, transfers, SUM, "", "Copies, fills and partitionings")                              \
    C(I64, transfer_ns, SUM, "ns", "Sum of their durations")                                   \
    C(I64, transfer_bytes, SUM, "bytes", "Bytes that they moved")                              \
    C(I64, allocated_bytes, SUM, "bytes", "Sum of the sizes of the instances created")

#define TSW_PROVENANCE(C)                                                                      \
    C(TEXT, provenance, KEY, "", "The source line that launched the work; empty if none")      \
    TSW_PROVENANCE_COSTS(C)

#define TSW_PEAK_INSTANCES(C)                                                                  \
    C(U64, memory, KEY, "", "The memory's id")                                                 \
    C(I64, ready_ns, KEY, "ns", "From when the instance is live")                              \
    C(U64, instance, KEY, "", "Its unique event, or its id in older logs")                     \
    C(I32, node, ANY, "", "The memory's node")                                                 \
    C(I64, destroy_ns, ANY, "ns", "Until when it is live")                                     \
    C(I64, bytes, ANY, "bytes", "Size")                                                        \
    C(TEXT, region, ANY, "", "The logical regions that it holds")                              \
    C(TEXT, fields, ANY, "", "The fields that it holds")                                       \
    C(U64, op_id, ANY, "", "The operation that created it")                                    \
    C(TEXT, owner, ANY, "", "That operation's task name, or else its sort")                    \
    C(TEXT, provenance, ANY, "", "The source line that launched that operation")

#define TSW_LEGION_TRACE_TABLES(T)                                                             \
    T(dependences, dependences, TSW_DEPENDENCES, TSW_SHARED,                                   \
      "Edges between operations, from Legion Spy")

#define TSW_LEGION_RESULT_TABLES(T)                                                            \
    T(copy_matrix, copy_matrix, TSW_COPY_MATRIX, TSW_ROOT,                                     \
      "Legion: the copies between each pair of memories")                                      \
    T(message_latency, message_latency, TSW_MESSAGE_LATENCY, TSW_ROOT,                         \
      "Legion: how long messages took between each pair of nodes")                             \
    T(provenance, provenance, TSW_PROVENANCE, TSW_ROOT,                                        \
      "Legion: time and bytes by the source line that launched the work")                      \
    T(peak_instances, peak_instances, TSW_PEAK_INSTANCES, TSW_ROOT,                            \
      "Legion: the instances that were live at each memory's peak")
// clang-format on

#endif
