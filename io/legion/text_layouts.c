/* Every layout from Legion 17.05 to Legate 26.06. "Provenance builds" are those of 20.06 to 23.12
 * with LEGION_PROF_PROVENANCE, which print the launcher's finish event. */
#include "io/legion/text_grammar.h"

#include <assert.h>

// clang-format off
#define TIMES "create ready start stop"
#define WAIT "wait_start wait_ready wait_end"
#define TASK "op_id task_id variant_id x:proc_id " TIMES
#define META "op_id lg_id x:proc_id " TIMES
#define ORIGIN " x:creator x:fevent"
#define CAUSES " x:creator x:critical x:fevent"
#define OLD_COPY "op_id m:src m:dst size " TIMES
#define COPY_ENDS "x:src x:dst src_fid dst_fid x:src_inst x:dst_inst"
#define INPUTS "x:result x:fevent performed x:pre0 x:pre1 x:pre2 x:pre3"
#define EFFECT "x:result x:fevent x:precondition performed"
#define UNUSED(keyword) {keyword, NULL, "*:"}
#define SPY(keyword, what, fields) {keyword, NULL, fields, .verb = TSW_SPY_##what}

const tsw_line_layout tsw_line_layouts[] = {
    {"Machine Desc", "MachineDesc", "node_id num_nodes"},
    {"Machine Desc", "MachineDesc", "node_id num_nodes version w:hostname host_id process_id"},
    {"Machine Desc", "MachineDesc", "node_id num_nodes w:hostname host_id process_id"},
    {"Zero Time", "ZeroTime", "zero_time"},
    {"Calibration Err", "CalibrationErr", "calibration_err"},
    {"Runtime Config", "RuntimeConfig", "debug spy gc inorder safe_mapper safe_runtime "
                                        "safe_ctrlrepl part_checks bounds_checks resilient"},
    {"Provenance", "Provenance", "provenance s:prov"},
    {"Prof Proc Desc", "ProcDesc", "x:proc_id kind"},
    {"Prof Mem Desc", "MemDesc", "x:mem_id kind capacity"},

    {"Prof Meta Desc", "MetaDesc", "kind message ordered_vc s:name"},
    {"Prof Meta Desc", "MetaDesc", "kind s:name"},
    {"Prof Op Desc", "OpDesc", "kind s:name"},
    {"Prof Message Desc", "MessageDesc", "kind s:name"},
    {"Prof Mapper Call Desc", "MapperCallDesc", "kind s:name"},
    {"Prof Runtime Call Desc", "RuntimeCallDesc", "kind s:name"},
    {"Prof Task Kind", "TaskKind", "task_id n:name overwrite"},
    {"Prof Task Variant", "TaskVariant", "task_id variant_id s:name"},

    {"Prof Operation", "OperationInstance", "op_id kind"},
    {"Prof Operation", "OperationInstance", "op_id parent_id kind provenance", TSW_FORMAT_24_06},
    {"Prof Operation", "OperationInstance", "op_id parent_id kind s:provenance"},
    {"Prof Multi", "MultiTask", "op_id task_id"},
    {"Prof Slice Owner", "SliceOwner", "parent_id op_id"},

    {"Prof Task Info", "TaskInfo", "op_id variant_id x:proc_id " TIMES},
    {"Prof Task Info", "TaskInfo", TASK},
    {"Prof Task Info", "TaskInfo", TASK ORIGIN},
    {"Prof Task Info", "TaskInfo", TASK CAUSES},
    {"Prof Implicit Task Info", "ImplicitTaskInfo", TASK CAUSES},
    {"Prof GPU Task Info", "GPUTaskInfo", TASK " gpu_start gpu_stop"},
    {"Prof GPU Task Info", "GPUTaskInfo", TASK " gpu_start gpu_stop" ORIGIN},
    {"Prof GPU Task Info", "GPUTaskInfo", TASK " gpu_start gpu_stop" CAUSES},
    {"Prof Task Wait Info", "TaskWaitInfo", "op_id variant_id " WAIT},
    {"Prof Task Wait Info", "TaskWaitInfo", "op_id task_id variant_id " WAIT},
    {"Prof Task Wait Info", "TaskWaitInfo", "op_id task_id variant_id " WAIT " x:wait_event"},
    {"Prof Meta Info", "MetaInfo", META},
    {"Prof Meta Info", "MetaInfo", META ORIGIN},
    {"Prof Meta Info", "MetaInfo", META CAUSES},
    {"Prof Meta Wait Info", "MetaWaitInfo", "op_id lg_id " WAIT},
    {"Prof Meta Wait Info", "MetaWaitInfo", "op_id lg_id " WAIT " x:wait_event"},
    {"Prof Message Info", "MessageInfo", "kind x:proc_id start stop"},
    {"Prof Message Info", "MessageInfo", "op_id lg_id x:proc_id spawn " TIMES ORIGIN},
    {"Prof Message Info", "MessageInfo", "op_id lg_id x:proc_id spawn " TIMES CAUSES},
    {"Prof Mapper Call Info", "MapperCallInfo", "kind x:proc_id op_id start stop"},
    {"Prof Mapper Call Info", "MapperCallInfo",
     "mapper_id x:mapper_proc kind x:proc_id op_id start stop x:fevent"},
    {"Prof Runtime Call Info", "RuntimeCallInfo", "kind x:proc_id start stop"},
    {"Prof Runtime Call Info", "RuntimeCallInfo", "kind x:proc_id start stop x:fevent"},
    {"Prof Application Call Info", "ApplicationCallInfo",
     "provenance x:proc_id start stop x:fevent"},
    {"Prof ProfTask Info", "ProfTaskInfo", "x:proc_id op_id start stop"},
    {"Prof ProfTask Info", "ProfTaskInfo", "x:proc_id op_id start stop" ORIGIN},
    {"Prof ProfTask Info", "ProfTaskInfo", "x:proc_id op_id start stop" ORIGIN " completion"},

    {"Prof Copy Info", "CopyInfo", OLD_COPY},
    {"Prof Copy Info", "CopyInfo", OLD_COPY " e:creator"},
    {"Prof Copy Info", "CopyInfo", OLD_COPY " e:fevent num_requests"},
    {"Prof Copy Info", "CopyInfo", OLD_COPY " e:fevent e:creator num_requests"},
    {"Prof Copy Info", "CopyInfo", "op_id size " TIMES " e:creator e:fevent collective",
     TSW_FORMAT_24_03},
    {"Prof Copy Info", "CopyInfo", "op_id size " TIMES " num_hops request_type e:fevent"},
    {"Prof Copy Info", "CopyInfo", "op_id size " TIMES " request_type e:fevent"},
    {"Prof Copy Info", "CopyInfo", "op_id size " TIMES " e:fevent"},
    {"Prof Copy Info", "CopyInfo", "op_id u:size " TIMES " num_hops request_type e:fevent e:creator"},
    {"Prof Copy Info", "CopyInfo", "op_id u:size " TIMES " request_type e:fevent e:creator"},
    {"Prof Copy Info", "CopyInfo", "op_id u:size " TIMES " e:fevent e:creator"},
    {"Prof Copy Info", "CopyInfo", "op_id size " TIMES CAUSES " collective"},
    {"Prof Copy Info", "CopyInfo", "op_id size " TIMES CAUSES " collective reduction copy_expr"},
    {"Prof Copy Inst Info", "CopyInstInfo",
     "op_id x:src_inst x:dst_inst x:fevent num_fields request_type num_hops"},
    {"Prof Copy Inst Info", "CopyInstInfo", COPY_ENDS " x:fevent indirect"},
    {"Prof Copy Inst Info", "CopyInstInfo", COPY_ENDS " x:fevent num_hops indirect"},
    {"Prof Copy Inst Info", "CopyInstInfo",
     COPY_ENDS " src_expr dst_expr x:fevent num_hops indirect"},
    {"Prof Fill Info", "FillInfo", "op_id size " TIMES ORIGIN, TSW_FORMAT_24_03},
    {"Prof Fill Info", "FillInfo", "op_id size " TIMES " x:fevent"},
    {"Prof Fill Info", "FillInfo", "op_id size " TIMES " x:fevent x:creator"},
    {"Prof Fill Info", "FillInfo", "op_id size " TIMES CAUSES},
    {"Prof Fill Info", "FillInfo", "op_id size " TIMES CAUSES " collective fill_expr"},
    {"Prof Fill Info", "FillInfo", "op_id m:dst " TIMES},
    {"Prof Fill Info", "FillInfo", "op_id m:dst " TIMES " x:creator"},
    {"Prof Fill Inst Info", "FillInstInfo", "x:dst fid x:dst_inst x:fevent"},
    /* The creation time is printed where the ready time belongs. */
    {"Prof Partition Timeline", "PartitionInfo", "op_id part_op " TIMES},
    {"Prof Partition Timeline", "PartitionInfo", "op_id part_op " TIMES " x:creator"},
    {"Prof Partition Timeline", "PartitionInfo",
     "op_id part_op " TIMES " creator x:critical x:fevent"},

    {"Prof Inst Create", "InstCreateInfo", "op_id x:inst_id create"},
    {"Prof Inst Create", "InstCreateInfo", "op_id x:inst_id create x:creator"},
    {"Prof Inst Usage", "InstUsageInfo", "op_id x:inst_id x:mem_id size"},
    {"Prof Inst Timeline", "InstTimelineInfo", "op_id x:inst_id create destroy"},
    {"Prof Inst Timeline", "InstTimelineInfo", "op_id x:inst_id create ready destroy"},
    {"Prof Inst Timeline", "InstTimelineInfo",
     "x:inst_uid x:inst_id x:mem_id size op_id create ready destroy"},
    {"Physical Inst Region Desc", "PhysicalInstRegionDesc",
     "op_id x:inst_id ispace_id fspace_id tree_id"},
    {"Physical Inst Region Desc", "PhysicalInstRegionDesc",
     "x:inst_uid ispace_id fspace_id tree_id"},
    {"Physical Inst Layout Desc", "PhysicalInstLayoutDesc", "op_id x:inst_id field_id fspace_id"},
    {"Physical Inst Layout Desc", "PhysicalInstLayoutDesc",
     "op_id x:inst_id field_id fspace_id has_align eqk align_desc"},
    {"Physical Inst Layout Desc", "PhysicalInstLayoutDesc",
     "x:inst_uid field_id fspace_id has_align eqk align_desc"},
    {"Field Name Desc", "FieldDesc", "unique_id field_id size s:name"},
    {"Logical Region Desc", "LogicalRegionDesc", "ispace_id fspace_id tree_id s:name"},

    {"Prof Event Merger Info", "EventMergerInfo", INPUTS},
    {"Prof Completion Queue Info", "CompletionQueueInfo", INPUTS},
    {"Prof Event Trigger Info", "EventTriggerInfo", EFFECT},
    {"Prof Barrier Arrival Info", "BarrierArrivalInfo", EFFECT},
    {"Prof Reservation Acquire Info", "ReservationAcquireInfo", EFFECT " x:reservation"},
    {"Prof Event Poison Info", "EventPoisonInfo", "x:result x:fevent performed"},
    {"Prof Instance Ready Info", "InstanceReadyInfo",
     "x:result x:precondition x:inst_uid performed"},
    {"Prof Instance Redistrict Info", "InstanceRedistrictInfo",
     "x:result x:precondition x:previous x:next performed"},
    {"Prof Async Effect Info", "ExternalEventInfo", "x:external x:fevent created trigger prov"},

    UNUSED("Max Dim Desc"), UNUSED("Prof Mem Proc Affinity Desc"), UNUSED("Prof CUDA Proc Desc"),
    UNUSED("Index Space Point Desc"), UNUSED("Index Space Rect Desc"),
    UNUSED("Index Space Empty Desc"), UNUSED("Index Space Size Desc"),
    UNUSED("Physical Inst Dim Order Desc"), UNUSED("Physical Inst Usage"),
    UNUSED("Physical Inst Piece"), UNUSED("Prof Partition Inst Info"),
    UNUSED("Prof Backtrace Desc"), UNUSED("Prof Event Wait Info"), UNUSED("Prof Mapper Name"),
    UNUSED("Field Space Name Desc"), UNUSED("Index Part Name Desc"),
    UNUSED("Index Space Name Desc"), UNUSED("Index Sub Space Desc"), UNUSED("Index Partition Desc"),

    SPY("Individual Task", CHILD, "context _: task *:"),
    SPY("Index Task", CHILD, "context _: task *:"),
    SPY("Operation Index", CHILD, "context _: operation"),
    SPY("Index Slice", PART, "launch slice"),
    SPY("Slice Slice", PART, "slice subslice"),
    SPY("Slice Point", PART, "slice point *:"),
    SPY("Index Point", PART, "launch point *:"),
    SPY("Point Point", ALIAS, "task alias"),
    SPY("Future Creation", PRODUCES, "operation k:future *:"),
    SPY("Future Usage", CONSUMES, "operation k:future"),
    SPY("Phase Barrier Arrive", ARRIVES, "operation x:barrier"),
    SPY("Phase Barrier Wait", AWAITS, "operation x:barrier"),
    SPY("Mapping Dependence", DEPENDS, "_: previous _: next _: type *:"),
    SPY("Event Event", PRECEDES, "x:earlier x:later"),
    SPY("Ap User Event", USER_EVENT, "x:event *:"),
    SPY("Operation Events", OPERATION, "operation x:pre x:post"),
    SPY("Copy Events", COPY, "operation E:"),
    SPY("Indirect Events", COPY, "operation E:"),
    SPY("Fill Events", FILL, "operation E:"),
    SPY("Deppart Events", PARTITION, "operation E:"),
    {NULL}};
// clang-format on

static_assert(TSW_COUNT(tsw_line_layouts) <= TSW_MAX_LAYOUTS, "raise TSW_MAX_LAYOUTS");
