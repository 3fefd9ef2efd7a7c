#include "bench/legion/log.h"

#include <endian.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MOST_FIELDS = 12, MOST_RECORD_BYTES = 512, TEXT_WIDTH = -1, UUID_BYTES = 16 };

typedef struct {
    const char *name;
    uint32_t id;
    const char *fields;
    const char *keyword;
    /* The ASCII line: a, b, ... are the values in decimal, A, B, ... in hex, and $ is the text. */
    const char *line;
} layout;

#define EVENT(name) name ":unsigned long long:8"
#define TIME(name) name ":timestamp_t:8"
#define TIMELINE TIME("create") ", " TIME("ready") ", " TIME("start") ", " TIME("stop")
#define WORK TIMELINE ", " EVENT("creator") ", " EVENT("critical") ", " EVENT("fevent")
#define WAIT \
    TIME("wait_start") ", " TIME("wait_ready") ", " TIME("wait_end") ", " EVENT("wait_event")
#define CALL TIME("start") ", " TIME("stop") ", proc_id:ProcID:8, " EVENT("fevent")
#define ISSUED EVENT("result") ", " EVENT("fevent")
#define FOLLOWS ISSUED ", " EVENT("precondition") ", " TIME("performed")
#define NAMED "kind:unsigned:4, name:string:-1"
#define TASK_KEY "op_id:UniqueID:8, task_id:TaskID:4, variant_id:VariantID:4"
#define META_KEY "op_id:UniqueID:8, lg_id:unsigned:4"

// clang-format off
static const layout layouts[RECORD_TYPES] = {
    [MACHINE] = {"MachineDesc", 10,
        "node_id:unsigned:4, num_nodes:unsigned:4, version:unsigned:4, hostname:string:-1, "
        "host_id:unsigned long long:8, process_id:unsigned:4", "Machine Desc", "a b c $ d e"},
    [ZERO_TIME] = {"ZeroTime", 60, "zero_time:long long:8", "Zero Time", "a"},
    [MAX_DIM] = {"MaxDimDesc", 8, "max_dim:maxdim:4", "Max Dim Desc", "a"},
    [META_NAME] = {"MetaDesc", 4,
        "kind:unsigned:4, message:bool:1, ordered_vc:bool:1, name:string:-1",
        "Prof Meta Desc", "a b c $"},
    [OPERATION_NAME] = {"OpDesc", 5, NAMED, "Prof Op Desc", "a $"},
    [MAPPER_CALL_NAME] = {"MapperCallDesc", 2, NAMED, "Prof Mapper Call Desc", "a $"},
    [RUNTIME_CALL_NAME] = {"RuntimeCallDesc", 3, NAMED, "Prof Runtime Call Desc", "a $"},
    [PROCESSOR] = {"ProcDesc", 6,
        "proc_id:ProcID:8, kind:ProcKind:4, uuid_size:uuid_size:4, cuda_device_uuid:uuid:1",
        "Prof Proc Desc", "A b"},
    [MEMORY] = {"MemDesc", 7, "mem_id:MemID:8, kind:MemKind:4, capacity:unsigned long long:8",
        "Prof Mem Desc", "A b c"},
    [AFFINITY] = {"ProcMDesc", 30,
        "proc_id:ProcID:8, mem_id:MemID:8, bandwidth:unsigned:4, latency:unsigned:4",
        "Prof Mem Proc Affinity Desc", "A B c d"},
    [TASK_NAME] = {"TaskKind", 11, "task_id:TaskID:4, name:string:-1, overwrite:bool:1",
        "Prof Task Kind", "a $ b"},
    [VARIANT_NAME] = {"TaskVariant", 12, "task_id:TaskID:4, variant_id:VariantID:4, name:string:-1",
        "Prof Task Variant", "a b $"},
    [MAPPER_NAME] = {"MapperName", 1, "mapper_id:MapperID:4, mapper_proc:ProcID:8, name:string:-1",
        "Prof Mapper Name", "a B$"},
    [PROVENANCE] = {"Provenance", 62, "provenance:unsigned long long:8, prov:string:-1",
        "Provenance", "a $"},
    [OPERATION] = {"OperationInstance", 13,
        "op_id:UniqueID:8, parent_id:UniqueID:8, kind:unsigned:4, provenance:unsigned long long:8",
        "Prof Operation", "a b c d"},
    [MULTI_TASK] = {"MultiTask", 14, "op_id:UniqueID:8, task_id:TaskID:4", "Prof Multi", "a b"},
    [SLICE_OWNER] = {"SliceOwner", 15, "parent_id:UniqueID:8, op_id:UniqueID:8",
        "Prof Slice Owner", "a b"},
    [TASK] = {"TaskInfo", 18, TASK_KEY ", proc_id:ProcID:8, " WORK,
        "Prof Task Info", "a b c D e f g h I J K"},
    [TASK_WAIT] = {"TaskWaitInfo", 16, TASK_KEY ", " WAIT, "Prof Task Wait Info", "a b c d e f G"},
    [INSTANCE_USE] = {"PhysicalInstanceUsage", 44,
        EVENT("inst_uid") ", op_id:UniqueID:8, index_id:unsigned:4, field_id:unsigned:4",
        "Physical Inst Usage", "A b c d"},
    [META] = {"MetaInfo", 19, META_KEY ", proc_id:ProcID:8, " WORK,
        "Prof Meta Info", "a b C d e f g H I J"},
    [META_WAIT] = {"MetaWaitInfo", 17, META_KEY ", " WAIT, "Prof Meta Wait Info", "a b c d e F"},
    [MESSAGE] = {"MessageInfo", 24, META_KEY ", proc_id:ProcID:8, " TIME("spawn") ", " WORK,
        "Prof Message Info", "a b C d e f g h I J K"},
    [COPY] = {"CopyInfo", 20,
        "op_id:UniqueID:8, size:unsigned long long:8, " WORK ", collective:unsigned:4",
        "Prof Copy Info", "a b c d e f G H I j"},
    [COPY_PART] = {"CopyInstInfo", 47,
        "src:MemID:8, dst:MemID:8, src_fid:unsigned:4, dst_fid:unsigned:4, " EVENT("src_inst") ", "
        EVENT("dst_inst") ", " EVENT("fevent") ", num_hops:unsigned:4, indirect:bool:1",
        "Prof Copy Inst Info", "A B c d E F G h i"},
    [INSTANCE] = {"InstTimelineInfo", 22,
        EVENT("inst_uid") ", inst_id:InstID:8, mem_id:MemID:8, size:unsigned long long:8, "
        "op_id:UniqueID:8, " TIME("create") ", " TIME("ready") ", " TIME("destroy") ", "
        EVENT("creator"), "Prof Inst Timeline", "A B C d e f g h"},
    [MAPPER_CALL] = {"MapperCallInfo", 25,
        "mapper_id:MapperID:4, mapper_proc:ProcID:8, kind:MappingCallKind:4, op_id:UniqueID:8, "
        CALL, "Prof Mapper Call Info", "a G c G d e f H"},
    [RUNTIME_CALL] = {"RuntimeCallInfo", 26, "kind:RuntimeCallKind:4, " CALL,
        "Prof Runtime Call Info", "a D b c E"},
    [MERGER] = {"EventMergerInfo", 51,
        ISSUED ", " TIME("performed") ", " EVENT("pre0") ", " EVENT("pre1") ", " EVENT("pre2") ", "
        EVENT("pre3"), "Prof Event Merger Info", "A B c D E F G"},
    [TRIGGER] = {"EventTriggerInfo", 52, FOLLOWS, "Prof Event Trigger Info", "A B C d"},
    [ARRIVAL] = {"BarrierArrivalInfo", 54, FOLLOWS, "Prof Barrier Arrival Info", "A B C d"},
};
// clang-format on

/* What log_prepare reads out of each declaration, so that the two cannot disagree. */
static struct {
    int count;
    int width[MOST_FIELDS];
    int values;
    bool value_is_time[MOST_FIELDS];
} plans[RECORD_TYPES];

void log_prepare(void) {
    for (int type = 0; type < RECORD_TYPES; type++)
        for (const char *at = layouts[type].fields; at; at = strchr(at + 1, ',')) {
            const char *field_type = strchr(at, ':') + 1;
            int width = (int)strtol(strchr(field_type, ':') + 1, NULL, 10);
            if (strncmp(field_type, "uuid:", 5) == 0)
                width = UUID_BYTES;
            else if (width != TEXT_WIDTH)
                plans[type].value_is_time[plans[type].values++] =
                    strncmp(field_type, "timestamp_t", 11) == 0;
            plans[type].width[plans[type].count++] = width;
        }
}

static char *put_little_endian(char *out, uint64_t value, int width) {
    value = htole64(value);
    memcpy(out, &value, sizeof value);
    return out + width;
}

static char *put_binary(char *out, record_type type, const char *text, const uint64_t *values) {
    out = put_little_endian(out, layouts[type].id, 4);
    for (int field = 0; field < plans[type].count; field++) {
        const int width = plans[type].width[field];
        if (width == TEXT_WIDTH)
            out = stpcpy(out, text) + 1;
        else if (width == UUID_BYTES)
            out = (char *)memset(out, 0, UUID_BYTES) + UUID_BYTES;
        else
            out = put_little_endian(out, *values++, width);
    }
    return out;
}

static inline char *put_digits(char *out, uint64_t value, unsigned base) {
    char digits[20];
    int count = 0;
    do
        digits[count++] = "0123456789abcdef"[value % base];
    while (value /= base);
    while (count)
        *out++ = digits[--count];
    return out;
}

static char *put_ascii(char *out, int node, record_type type, const char *text,
                       const uint64_t *values) {
    *out++ = '[';
    out = put_digits(out, (uint64_t)node, 10);
    out = stpcpy(out, " - 7f3c5a1fe700]    2.718281 {2}{legion_prof}: ");
    out = stpcpy(stpcpy(out, layouts[type].keyword), " ");
    for (const char *at = layouts[type].line; *at; at++) {
        if (*at == '$')
            out = stpcpy(out, text);
        else if (*at >= 'a')
            out = put_digits(out, values[*at - 'a'], 10);
        else if (*at >= 'A')
            out = put_digits(out, values[*at - 'A'], 16);
        else
            *out++ = *at;
    }
    *out++ = '\n';
    return out;
}

void log_record(node_log *log, record_type type, const char *text, const uint64_t *values) {
    const bool follows_owner = type == TASK_WAIT || type == META_WAIT || type == COPY_PART;
    buffer *group = &log->groups[follows_owner ? type - 1 : type];
    if (group->capacity - group->size < MOST_RECORD_BYTES) {
        group->capacity = 2 * group->capacity + MOST_RECORD_BYTES;
        group->data = realloc(group->data, group->capacity);
        if (!group->data)
            err(1, "node %d", log->node);
    }
    uint64_t shifted[MOST_FIELDS] = {0};
    for (int i = 0; i < plans[type].values; i++)
        shifted[i] = values[i] + (plans[type].value_is_time[i] ? (uint64_t)log->clock_ahead_ns : 0);
    char *out = group->data + group->size;
    out = log->ascii ? put_ascii(out, log->node, type, text, shifted)
                     : put_binary(out, type, text, shifted);
    group->size = (size_t)(out - group->data);
    log->records++;
}

void log_save(node_log *log, const char *path, int gzip_level) {
    char mode[] = {'w', gzip_level ? (char)('0' + gzip_level) : 'T', '\0'};
    gzFile file = gzopen(path, mode);
    if (!file)
        err(1, "%s", path);
    if (!log->ascii) {
        gzputs(file, "FileType: BinaryLegionProf v: 1.0\n");
        for (const layout *type = layouts; type < layouts + RECORD_TYPES; type++)
            gzprintf(file, "%s {id:%u, %s}\n", type->name, type->id, type->fields);
        gzputs(file, "\n");
    }
    for (buffer *group = log->groups; group < log->groups + RECORD_TYPES; group++) {
        if (gzfwrite(group->data, 1, group->size, file) != group->size)
            err(1, "%s", path);
        free(group->data);
        *group = (buffer){0};
    }
    if (gzclose(file) != Z_OK)
        err(1, "%s", path);
}
