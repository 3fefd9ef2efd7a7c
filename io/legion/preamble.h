/* Compiles the preamble of a binary log into one layout per record id. Records and fields are bound
 * by name, never by version, because people run untagged commits. */
#ifndef TSW_IO_LEGION_PREAMBLE_H
#define TSW_IO_LEGION_PREAMBLE_H

#include "kernels/base/memory.h"

#include <string.h>

#define TSW_BINARY_MAGIC "FileType: BinaryLegionProf"

/* The records and fields that are used. The reader tests pre0 to pre3, and debug to bounds_checks,
 * as ranges, so those stay together. */
// clang-format off
#define TSW_RECORD_NAMES(N)                                                                    \
    N(MachineDesc) N(ZeroTime) N(CalibrationErr) N(RuntimeConfig) N(MaxDimDesc) N(ProcDesc)    \
    N(MemDesc) N(MetaDesc) N(MessageDesc) N(MapperCallDesc) N(RuntimeCallDesc) N(OpDesc)       \
    N(TaskKind) N(TaskVariant) N(Provenance) N(FieldDesc) N(LogicalRegionDesc)                 \
    N(OperationInstance) N(MultiTask) N(SliceOwner) N(TaskInfo) N(GPUTaskInfo)                 \
    N(ImplicitTaskInfo) N(MetaInfo) N(MessageInfo) N(ProfTaskInfo) N(MapperCallInfo)           \
    N(RuntimeCallInfo) N(ApplicationCallInfo) N(AsyncEffectInfo) N(TaskWaitInfo)               \
    N(MetaWaitInfo) N(SpawnInfo) N(CopyInfo) N(FillInfo) N(PartitionInfo) N(CopyInstInfo)      \
    N(FillInstInfo) N(InstCreateInfo) N(InstUsageInfo) N(InstTimelineInfo)                     \
    N(PhysicalInstRegionDesc) N(PhysicalInstLayoutDesc) N(EventMergerInfo) N(EventTriggerInfo) \
    N(EventPoisonInfo) N(BarrierArrivalInfo) N(ReservationAcquireInfo) N(InstanceReadyInfo)    \
    N(InstanceRedistrictInfo) N(CompletionQueueInfo) N(ExternalEventInfo) N(MakeValidInfo)     \
    N(FetchMetadataInfo) N(EventWaitInfo)

#define TSW_FIELD_NAMES(N)                                                                     \
    N(op_id) N(proc_id) N(spawn) N(create) N(ready) N(start) N(stop) N(creator) N(critical)    \
    N(fevent) N(lg_id) N(kind) N(task_id) N(variant_id) N(result) N(precondition) N(performed) \
    N(pre0) N(pre1) N(pre2) N(pre3) N(trigger) N(gpu_start) N(gpu_stop) N(wait_start)          \
    N(wait_ready) N(wait_end) N(wait_event) N(parent_id) N(provenance) N(name) N(overwrite)    \
    N(message) N(src) N(dst) N(src_inst) N(dst_inst) N(size) N(indirect) N(num_fields)         \
    N(part_op) N(inst_uid) N(inst_id) N(mem_id) N(capacity) N(destroy) N(unique_id)            \
    N(field_id) N(ispace_id) N(fspace_id) N(tree_id) N(node_id) N(num_nodes) N(hostname)       \
    N(zero_time) N(max_dim) N(debug) N(spy) N(gc) N(inorder) N(safe_mapper) N(safe_runtime)    \
    N(safe_ctrlrepl) N(part_checks) N(bounds_checks) N(completion) N(src_fid)

#define TSW_AS_RECORD(name) TSW_R_##name,
#define TSW_AS_FIELD(name) TSW_F_##name,
typedef enum {
    TSW_R_UNKNOWN, TSW_R_IGNORED, TSW_RECORD_NAMES(TSW_AS_RECORD) TSW_RECORD_COUNT
} tsw_record_type;
typedef enum { TSW_FIELD_NAMES(TSW_AS_FIELD) TSW_FIELD_COUNT } tsw_field;
// clang-format on

/* These lie far above what any release writes, and bound what a damaged log can cost. */
enum {
    TSW_MAX_PREAMBLE_BYTES = 1 << 20,
    TSW_MAX_RECORD_ID = 4095,
    TSW_MAX_RECORD_BYTES = 16 << 20
};

/* How long a field is. */
typedef enum {
    TSW_WIDTH_FIXED,
    TSW_WIDTH_STRING,
    TSW_WIDTH_POINT,      /* max_dim values */
    TSW_WIDTH_RECTANGLE,  /* twice as many */
    TSW_WIDTH_COUNTED,    /* as many values as the field before says */
    TSW_WIDTH_IF_REDUCING /* present only if the field before is the privilege to reduce */
} tsw_width;

typedef struct {
    tsw_width width;
    uint32_t bytes;
    tsw_field field; /* TSW_FIELD_COUNT if it is not used */
} tsw_field_layout;

typedef struct {
    tsw_record_type type;
    uint32_t fixed_bytes; /* with the id; 0 if the length varies */
    bool has_unknown_field;
    TSW_VEC(tsw_field_layout) fields;
    /* A field is the masked eight bytes at its offset. Offsets count from the id of a fixed record;
     * a varying one is first unpacked into an array by field, where a string is its address. */
    uint32_t offset[TSW_FIELD_COUNT];
    uint64_t mask[TSW_FIELD_COUNT]; /* 0 if the record lacks the field */
    bool is_string[TSW_FIELD_COUNT];
} tsw_record_layout;

/* A zeroed one is empty. */
typedef struct {
    tsw_record_layout **by_id; /* NULL where an id is not declared */
    size_t ids;
    bool declares[TSW_RECORD_COUNT];
    bool tasks_lack_task_id; /* before 18.02, a task names only its variant */
} tsw_preamble;

/* `text` is the preamble from its header line to its last newline. Lines that declare nothing are
 * skipped: should a record of theirs occur, it counts as corrupt. */
tsw_status tsw_preamble_compile(tsw_preamble *preamble, const char *text, size_t size);
void tsw_preamble_release(tsw_preamble *preamble);

typedef struct {
    const tsw_record_layout *layout;
    const char *data; /* eight bytes can be read at any field */
} tsw_record;

/* Keeps the first `bytes` bytes of a little-endian value. */
static inline uint64_t tsw_byte_mask(size_t bytes) {
    return bytes >= sizeof(uint64_t) ? UINT64_MAX : (UINT64_C(1) << 8 * bytes) - 1;
}

static inline uint64_t tsw_load(const char *data) {
    uint64_t value;
    memcpy(&value, data, sizeof value);
    return value;
}

/* 0 if the record lacks the field. A string's value is 0 too: its mask is empty. */
static inline uint64_t tsw_record_get(tsw_record record, tsw_field field) {
    return tsw_load(record.data + record.layout->offset[field]) & record.layout->mask[field];
}

static inline int64_t tsw_record_time(tsw_record record, tsw_field field, int64_t if_absent_ns) {
    return record.layout->mask[field] ? (int64_t)tsw_record_get(record, field) : if_absent_ns;
}

static inline const char *tsw_record_string(tsw_record record, tsw_field field) {
    const char *text = "";
    if (record.layout->is_string[field])
        memcpy(&text, record.data + record.layout->offset[field], sizeof text);
    return text;
}

#define TSW_GET(record, name) tsw_record_get(record, TSW_F_##name)
#define TSW_HAS(record, name) ((record).layout->mask[TSW_F_##name] != 0)
/* Index and field spaces carry a type in their top byte in some records only. */
#define TSW_SPACE_ID(record, name) (TSW_GET(record, name) & ((UINT64_C(1) << 56) - 1))

#endif
