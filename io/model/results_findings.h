/* What is wrong with a run, and the evidence. docs/findings.md defines the figures. */
#ifndef TSW_IO_MODEL_RESULTS_FINDINGS_H
#define TSW_IO_MODEL_RESULTS_FINDINGS_H

#include "io/model/labels.h"

/* What the users of a format call a node, for sentences: "node", "rank" or "process". */
const char *tsw_node_word(tsw_format format);

enum { TSW_LEADING_FINDINGS = 3 }; /* those that a summary shows */

// clang-format off
#define TSW_FINDING_KINDS(L)                                                                   \
    L(TSW_HOT_WORK, "hot_work") L(TSW_IMBALANCE, "imbalance")                                  \
    L(TSW_LATE_PARTNER, "late_partner") L(TSW_SERIAL_SECTION, "serial_section")                \
    L(TSW_BLOCKING_READ, "blocking_read") L(TSW_RUNTIME_BOUND, "runtime_bound")                \
    L(TSW_TRANSFER_BOUND, "transfer_bound") L(TSW_SLOW_ITERATION, "slow_iteration")            \
    L(TSW_MEMORY_GROWTH, "memory_growth") L(TSW_UNFINISHED, "unfinished")                      \
    L(TSW_MEASUREMENT_OVERHEAD, "measurement_overhead")
TSW_DECLARE_ENUM(finding_kind, TSW_FINDING_KINDS)

/* "entered" work had begun; "waiting" work had begun too, and is a call into the runtime or MPI. */
#define TSW_UNFINISHED_STATES(L)                                                               \
    L(TSW_ENTERED, "entered") L(TSW_WAITING, "waiting") L(TSW_LAUNCHED, "launched")
TSW_DECLARE_ENUM(unfinished_state, TSW_UNFINISHED_STATES)

#define TSW_FINDINGS(C)                                                                        \
    C(I32, rank, KEY, "", "1 for the most important")                                          \
    C(ENUM, kind, ANY, "", "Sort of finding", TSW_LABELS(tsw_finding_kind_labels))             \
    C(TEXT, name, ANY, "", "The kind of work or the function; empty if there is no one")       \
    C(TEXT, line, ANY, "", "Its source line or call path; empty if the log has none")          \
    C(I32, node, ANY, "", "Where; -1 if on no node in particular")                             \
    C(I64, cost_ns, ANY, "ns", "The run time that it accounts for; 0 for memory")              \
    C(TEXT, text, ANY, "", "The evidence and the cost, in sentences")                          \
    C(TEXT, advice, ANY, "", "What to try, in one sentence")                                   \
    C(I64, start_ns, ANY, "ns", "Start of a stretch of the run that shows it")                 \
    C(I64, stop_ns, ANY, "ns", "End of that stretch")                                          \
    C(I32, first_iteration, ANY, "", "The first iteration that it concerns, or -1")            \
    C(I32, last_iteration, ANY, "", "The last, or -1")

#define TSW_EFFICIENCY(C)                                                                      \
    C(TEXT, metric, ANY, "", "parallel, load_balance, communication, serialisation or transfer") \
    C(F64, value, ANY, "fraction", "As the POP centre defines it")

#define TSW_DELAYS(C)                                                                          \
    C(TEXT, name, KEY, "", "The work that made others wait; in brackets if it is not known")   \
    C(I32, node, KEY, "", "Where it ran; -1 if that is not known")                             \
    C(I64, direct_ns, SUM, "ns", "The waiting of those who waited for it")                     \
    C(I64, indirect_ns, SUM, "ns", "The waiting of those who waited for them, and so on")      \
    C(I64, loop_ns, SUM, "ns", "The part of both that it caused during the iterations")        \
    C(ENUM, pattern, ANY, "", "The sort of wait through which it caused the most",             \
      TSW_LABELS(tsw_wait_pattern_labels))

#define TSW_BLOCKING_WAITS(C)                                                                  \
    C(TEXT, line, KEY, "", "The source line of the wait, or else of the result; may be empty") \
    C(TEXT, name, KEY, "", "The task that waited")                                             \
    C(I64, count, SUM, "", "Its waits there that are on the critical path")                    \
    C(I64, restart_ns, SUM, "ns", "Time on the path between the tasks before and after them") \
    C(I64, start_ns, MIN, "ns", "When the tasks stopped before the first")                    \
    C(I64, stop_ns, MAX, "ns", "When tasks ran again after the last")

#define TSW_MEMORY_LINES(C)                                                                    \
    C(I32, node, KEY, "", "Node")                                                              \
    C(TEXT, line, KEY, "", "The source line that allocated; empty if the log has none")        \
    C(TEXT, name, KEY, "", "Massif: the program's function at that line")                      \
    C(I64, peak_bytes, SUM, "bytes", "What it held at each memory's peak")                     \
    C(I64, final_bytes, SUM, "bytes", "What it held when the program's last work ended")       \
    C(U8, growing, MAX, "", "1 if what it holds grows as the run goes on")                     \
    C(I64, growth_bytes, SUM, "bytes", "If so, by how much it grew")

#define TSW_UNFINISHED_WORK(C)                                                                 \
    C(I32, node, KEY, "", "Node")                                                              \
    C(ENUM, state, KEY, "", "entered, waiting (in MPI or the runtime) or launched",            \
      TSW_LABELS(tsw_unfinished_state_labels))                                                 \
    C(TEXT, name, KEY, "", "The work; empty if the log does not name it")                      \
    C(TEXT, line, KEY, "", "Its source line or call path; empty if the log has none")          \
    C(I32, waits_for, KEY, "", "The node that it waits for, or -1")                            \
    C(I64, since_ns, MIN, "ns", "When it began or was launched; else where the node's log ends") \
    C(I64, count, SUM, "", "How many such there are")

#define TSW_LAST_WORK(C)                                                                       \
    C(I32, node, KEY, "", "Node")                                                              \
    C(TEXT, name, ANY, "", "The application work that finished last there")                    \
    C(TEXT, line, ANY, "", "Its source line or call path; empty if the log has none")          \
    C(I64, stop_ns, ANY, "ns", "When it finished")                                             \
    C(U8, complete, ANY, "", "0 if the node's log is cut, or it has unfinished work")

#define TSW_FINDINGS_RESULT_TABLES(T)                                                          \
    T(findings, findings, TSW_FINDINGS, TSW_ROOT, "What is wrong with the run, in words")      \
    T(efficiency, efficiency, TSW_EFFICIENCY, TSW_ROOT, "The POP efficiencies of the run")     \
    T(iteration_efficiency, iteration_efficiency, TSW_EFFICIENCY, TSW_ROOT,                    \
      "The POP efficiencies of the iterations alone")                                          \
    T(delays, delay_costs, TSW_DELAYS, TSW_ROOT,                                               \
      "All waiting, charged to the work that caused it")                                       \
    T(blocking_waits, blocking_waits, TSW_BLOCKING_WAITS, TSW_ROOT,                            \
      "Where a task that launches the others waited for their results")                        \
    T(memory_lines, memory_lines, TSW_MEMORY_LINES, TSW_ROOT,                                  \
      "Memory by node and by the source line that allocated it")                               \
    T(unfinished, unfinished, TSW_UNFINISHED_WORK, TSW_ROOT,                                   \
      "What a cut log shows as begun or launched, and never ended")                            \
    T(last_work, last_work, TSW_LAST_WORK, TSW_ROOT,                                           \
      "What finished last on each node of a job that did not end")
// clang-format on

#endif
