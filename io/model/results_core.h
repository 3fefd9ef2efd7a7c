/* The critical path and the faults in /results, and the tables of /run. */
#ifndef TSW_IO_MODEL_RESULTS_CORE_H
#define TSW_IO_MODEL_RESULTS_CORE_H

// clang-format off
#define TSW_CRITICAL_PATH(C)                                                                   \
    C(I64, start_ns, KEY, "ns", "Start of the segment")                                        \
    C(I64, stop_ns, ANY, "ns", "End of the segment, and start of the next")                    \
    C(I32, node, ANY, "", "Where; -1 if nowhere")                                              \
    C(ENUM, category, ANY, "", "Sort of work", TSW_LABELS(tsw_category_labels))                \
    C(TEXT, name, ANY, "", "The work that ran, or that was held up")                           \
    C(ENUM, cause, ANY, "", "Why the time passed", TSW_LABELS(tsw_path_cause_labels))          \
    C(U8, inferred, ANY, "", "1 if the link from this work to the next on the path is a guess")\
    C(LINK, span, ANY, "", "The work's row in /trace/spans", .target = "spans")           \
    C(U8, worked, ANY, "", "1 if the work named was running; 0 if it was held up, or none is named") \
    C(U8, in_queue, ANY, "", "1 if later work on the path was waiting for this processor meanwhile") \
    C(ENUM, role, ANY, "", "Whose time it is; meta where no work is named",                    \
      TSW_LABELS(tsw_role_labels))                                                             \
    C(TEXT, line, ANY, "", "The source line or call path of the work or its wait; empty if none")

#define TSW_CRITICAL_PROFILE(C)                                                                \
    C(ENUM, category, KEY, "", "Sort of work; none for time in which no work ran",             \
      TSW_LABELS(tsw_category_labels))                                                         \
    C(TEXT, name, KEY, "", "The work; for category none, the cause in brackets")               \
    C(I64, time_ns, SUM, "ns", "Time on the critical path")                                    \
    C(F64, share, ANY, "fraction", "Share of the whole path")                                  \
    C(I64, inferred_ns, SUM, "ns", "The part of time_ns reached by a guessed step")

#define TSW_CRITICAL_LINES(C)                                                                  \
    C(TEXT, line, KEY, "",                                                                     \
      "The source line or call path; for time without one, its name in critical_profile")      \
    C(I64, time_ns, SUM, "ns", "Time on the critical path")                                    \
    C(F64, share, ANY, "fraction", "Share of the whole path")                                  \
    C(TEXT, name, ANY, "", "The name in critical_profile that has most of this time")

#define TSW_FAULTS(C)                                                                          \
    C(TEXT, kind, KEY, "", "Name of the fault")                                                \
    C(TEXT, input, KEY, "", "The input's file name; empty if it concerns the whole run")       \
    C(I64, count, SUM, "", "How often")                                                        \
    C(I64, first_offset, MIN, "bytes", "First place in the unpacked input; -1 if it has none") \
    C(ENUM, severity, ANY, "", "note, repaired (fails --strict) or lost (also incomplete)",    \
      TSW_LABELS(tsw_severity_labels))                                                         \
    C(TEXT, description, ANY, "", "What was wrong, and what was done about it")             \
    C(I64, effect_ns, MAX, "ns",                                                               \
      "The most time that it can have misplaced or left unexplained; 0 if not measured")

#define TSW_CORE_RESULT_TABLES(T)                                                              \
    T(critical_path, critical_path, TSW_CRITICAL_PATH, TSW_ROOT,                               \
      "One chain of segments that tiles the run")                                              \
    T(critical_profile, critical_profile, TSW_CRITICAL_PROFILE, TSW_ROOT,                      \
      "The critical path summed by name")                                                      \
    T(critical_lines, critical_lines, TSW_CRITICAL_LINES, TSW_ROOT,                            \
      "The critical path summed by source line or call path, if the log has those")            \
    T(faults, faults, TSW_FAULTS, TSW_ROOT, "Everything that was skipped, repaired or lost")

#define TSW_FACTS(C)                                                                           \
    C(TEXT, key, KEY, "", "Name")                                                              \
    C(TEXT, value, ANY, "", "Value")

#define TSW_INPUT_FILES(C)                                                                     \
    C(TEXT, path, KEY, "", "Path as given")                                                    \
    C(I64, bytes, MAX, "bytes", "Size on disk")                                                \
    C(U64, xxh3, ANY, "", "XXH3-64 of the bytes on disk")                                      \
    C(I64, records, SUM, "", "Records read from it")

#define TSW_PHASES(C)                                                                          \
    C(TEXT, name, ANY, "", "Phase, in the order run")                                          \
    C(I64, wall_ns, ANY, "ns", "Elapsed time on rank 0")                                       \
    C(I64, serial_ns, ANY, "ns", "The part spent outside parallel loops, or in calls to HDF5")  \
    C(I64, longest_task_ns, ANY, "ns", "The longest piece that one thread had to do")

#define TSW_RUN_TABLES(T)                                                                      \
    T(facts, facts, TSW_FACTS, TSW_ROOT, "Host, threads, ranks, Slurm job and version")        \
    T(labels, user_labels, TSW_FACTS, TSW_ROOT, "What --label gave")                           \
    T(inputs, input_files, TSW_INPUT_FILES, TSW_ROOT, "The files that were read")              \
    T(phases, phases, TSW_PHASES, TSW_ROOT, "Where the analysis spent its time")
// clang-format on

#endif
