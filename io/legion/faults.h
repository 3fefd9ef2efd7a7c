/* All that can be wrong with a binary Legion log, and counters for it. */
#ifndef TSW_IO_LEGION_FAULTS_H
#define TSW_IO_LEGION_FAULTS_H

#include "io/model/job.h"

// clang-format off
#define TSW_LEGION_FAULTS(F)                                                                   \
    F(cut_record, LOST, "The log ends inside a record, as when a job is killed; all whole "    \
      "records were kept")                                                                     \
    F(cut_preamble, LOST, "The log ends or is damaged before its first record, or its "        \
      "preamble passes 1 MiB; it was skipped")                                                 \
    F(no_shutdown, LOST, "The log lacks the record that the runtime writes at shutdown, so "   \
      "the job did not end normally; all records were kept")                                   \
    F(corrupt_stretch, LOST, "Bytes that are no records; reading went on at the next sound "   \
      "record, if one came within 64 MiB")                                                     \
    F(missing_node, LOST, "Nodes of the run have no log; the others were analysed")            \
    F(joined_logs, REPAIRED, "The file holds several logs, one after another; each was read")  \
    F(unknown_record, NOTE, "Records of a kind that this version does not know were skipped")  \
    F(unknown_field, NOTE, "Fields that this version does not know were skipped")              \
    F(debug_build, NOTE, "The runtime was a debug build or had checks on, so its times "       \
      "overstate the runtime's cost")                                                          \
    F(clock_skew, NOTE, "Messages arrived before they were sent; each node's clock was "       \
      "shifted by a constant")                                                                 \
    F(clock_skew_kept, NOTE, "Between these pairs of nodes, messages still arrive before "     \
      "they were sent; they count as taking no time")                                          \
    F(clock_ahead, NOTE, "The log starts and ends well after the others, so its clock is "     \
      "ahead; it was shifted to end with them")                                                \
    F(undestroyed_instance, NOTE, "Instances have no end in the log; they count in "           \
      "undestroyed_bytes, not in their memory's peak and mean")                                \
    F(zero_id, REPAIRED, "Records name processor, memory or event 0; they were dropped")       \
    F(undescribed_resource, REPAIRED, "Processors or memories were used but never described; " \
      "their kind is Unknown")                                                                 \
    F(conflicting_description, REPAIRED, "One id is described in different ways; the first "   \
      "description was kept")                                                                  \
    F(missing_name, REPAIRED, "Kinds of work have no name; they go by their number")           \
    F(invalid_utf8, REPAIRED, "Names are not UTF-8; their odd bytes are shown as \\xNN")       \
    F(duplicate_record, REPAIRED, "The same work or instance is logged again; it counts once") \
    F(duplicate_trigger, REPAIRED, "An event is triggered again; the first trigger was kept")  \
    F(unknown_instance, REPAIRED, "Copies or fills use instances that have no record; they "   \
      "count on their channel, but the instances are missing from their memory")               \
    F(copy_without_channel, REPAIRED, "Copies or fills name no memory; they are on a channel " \
      "from 0 to 0")                                                                           \
    F(orphan_detail, REPAIRED, "Waits or copy details belong to work that has no record; "     \
      "they were dropped")                                                                     \
    F(unset_time, REPAIRED, "A time is unset or out of range; a neighbouring time stands in "  \
      "for it, and an interval with neither end was dropped")                                  \
    F(start_after_stop, REPAIRED, "Intervals start after they stop; they count as empty")      \
    F(times_out_of_order, REPAIRED, "Work is created or ready after it starts; those times "   \
      "were moved back")                                                                       \
    F(wait_outside_task, REPAIRED, "Waits reach outside their task or overlap; they were cut " \
      "to fit")                                                                                \
    F(call_outside_task, REPAIRED, "Calls reach outside the task or call that made them, or "  \
      "nest over 1,000 deep; they were cut to fit or stand alone")

#define TSW_AS_FAULT_INDEX(name, ...) TSW_FAULT_##name,
typedef enum { TSW_LEGION_FAULTS(TSW_AS_FAULT_INDEX) TSW_LEGION_FAULT_COUNT } tsw_legion_fault;
// clang-format on

/* A zeroed one is empty. Not for use by two threads at once. */
typedef struct {
    int64_t count[TSW_LEGION_FAULT_COUNT];
    int64_t first_offset[TSW_LEGION_FAULT_COUNT];
} tsw_fault_counts;

static inline void tsw_fault_counts_add(tsw_fault_counts *counts, tsw_legion_fault fault,
                                        int64_t offset) {
    /* Blocks of one log are not decoded in order. */
    if (counts->count[fault]++ == 0 || (offset >= 0 && offset < counts->first_offset[fault]))
        counts->first_offset[fault] = offset;
}

/* Adds `from` to `to`, and empties it. */
void tsw_fault_counts_move(tsw_fault_counts *to, tsw_fault_counts *from);
tsw_status tsw_fault_counts_report(tsw_job *job, const tsw_fault_counts *counts, const char *input,
                                   bool with_offsets);
/* For a fault that has no offset. */
tsw_status tsw_legion_fault_report(tsw_job *job, tsw_legion_fault fault, const char *input,
                                   int64_t count);

tsw_status tsw_legion_fault_effect(tsw_job *job, tsw_legion_fault fault, const char *input,
                                   int64_t count, int64_t effect_ns);

#endif
