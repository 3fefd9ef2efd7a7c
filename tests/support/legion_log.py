"""Writes small binary Legion logs, record by record, in the layout of release 25.06."""

import gzip

TIMELINE = "create ready start stop creator critical fevent"
TASK = f"op_id task_id:4 variant_id:4 proc_id {TIMELINE}"
WAIT = "wait_start wait_ready wait_end wait_event"
MERGE = "result fevent performed pre0 pre1 pre2 pre3"
# A field is eight bytes unless it says otherwise; -1 is a string.
LAYOUTS = {
    "MachineDesc": "node_id:4 num_nodes:4 version:4 hostname:-1",
    "ZeroTime": "zero_time",
    "RuntimeConfig": "debug:1 safe_mapper:1",
    "CalibrationErr": "calibration_err",
    "ProcDesc": "proc_id kind:4",
    "MemDesc": "mem_id kind:4 capacity",
    "MetaDesc": "kind:4 message:1 name:-1",
    "MapperCallDesc": "kind:4 name:-1",
    "TaskKind": "task_id:4 name:-1 overwrite:1",
    "OperationInstance": "op_id parent_id kind:4 provenance",
    "TaskInfo": TASK,
    "ImplicitTaskInfo": TASK,
    "GPUTaskInfo": TASK.replace("stop", "stop gpu_start gpu_stop"),
    "MetaInfo": f"op_id lg_id:4 proc_id {TIMELINE}",
    "MessageInfo": f"op_id lg_id:4 proc_id spawn {TIMELINE}",
    "MapperCallInfo": "kind:4 op_id start stop proc_id fevent",
    "TaskWaitInfo": f"op_id task_id:4 variant_id:4 {WAIT}",
    "CopyInfo": f"op_id size {TIMELINE}",
    "CopyInstInfo": "src dst src_inst dst_inst fevent indirect:1",
    "InstTimelineInfo": "inst_uid inst_id mem_id size op_id create ready destroy creator",
    "EventMergerInfo": MERGE,
    "CompletionQueueInfo": MERGE,
    "EventTriggerInfo": "result fevent precondition performed",
    "BarrierArrivalInfo": "result fevent precondition performed",
    "EventWaitInfo": "proc_id fevent wait_event provenance backtrace_id",
    "Provenance": "provenance prov:-1",
    "ExternalEventInfo": "external fevent created trigger prov",
    "MakeValidInfo": "result fevent space created triggered",
    "FetchMetadataInfo": "result fevent inst_uid created triggered",
}
GPU, CPU, UTILITY = 1, 2, 3
UNSET = 1 << 63


def processor(index, node=0):
    return 0x1D << 56 | node << 40 | index


def memory(index, node=0):
    return 0x1E << 56 | node << 40 | index


def event(index, node=0):
    return 1 << 63 | node << 47 | index << 20 | 1


def barrier(generation, node=0):
    return 2 << 60 | node << 44 | generation


def fields_of(layout):
    return [
        (name, int(size or 8))
        for name, _, size in (field.partition(":") for field in layout.split())
    ]


class Log:
    """One node with CPUs 0 and 1, memories 0 and 1, and task kinds 1 to 4 named a to d."""

    def __init__(self, node=0, nodes=1, layouts=None, zero_time=10**18):
        self.node = node
        self.layouts = {**LAYOUTS, **(layouts or {})}
        self.records = []
        self.add("MachineDesc", node_id=node, num_nodes=nodes, hostname="host")
        self.add("ZeroTime", zero_time=zero_time)
        self.add("MetaDesc", kind=1, message=1, name="hello")
        self.add("MapperCallDesc", kind=1, name="map_task")
        for index in range(2):
            self.add("ProcDesc", proc_id=processor(index, node), kind=CPU)
            self.add("MemDesc", mem_id=memory(index, node), kind=2, capacity=1000)
        for number, name in enumerate("abcd", 1):
            self.add("TaskKind", task_id=number, name=name, overwrite=1)

    def add(self, record, **values):
        layout = fields_of(self.layouts[record])
        assert set(values) <= {name for name, _ in layout}, values
        data = list(self.layouts).index(record).to_bytes(4, "little")
        for name, size in layout:
            value = values.get(name, "" if size < 0 else 0)
            value = value.encode() if isinstance(value, str) else value
            data += value + b"\0" if size < 0 else value.to_bytes(size, "little")
        self.records.append(data)
        return self

    def timed(self, record, start, stop, **values):
        values = {"ready": start, **values}
        return self.add(
            record, **{"create": values["ready"], "start": start, "stop": stop, **values}
        )

    def task(self, number, start, stop, record="TaskInfo", **values):
        """Task `number` is operation `number`, of kind `number`, and finishes event(number)."""
        usual = {
            "op_id": number,
            "task_id": number,
            "proc_id": processor(0, self.node),
            "fevent": event(number, self.node),
        }
        return self.timed(record, start, stop, **{**usual, **values})

    def wait(self, number, start, ready, end, on=0):
        return self.add(
            "TaskWaitInfo",
            op_id=number,
            task_id=number,
            wait_start=start,
            wait_ready=ready,
            wait_end=end,
            wait_event=on,
        )

    def bytes(self):
        lines = ["FileType: BinaryLegionProf v: 1.0"]
        for number, (name, layout) in enumerate(self.layouts.items()):
            fields = [
                f"{field}:{'string' if size < 0 else 'unsigned'}:{size}"
                for field, size in fields_of(layout)
            ]
            lines.append(f"{name} {{id:{number}, {', '.join(fields)}}}")
        return "\n".join([*lines, "", ""]).encode() + b"".join(self.records)

    def save(self, folder, name=None):
        path = folder / (name or f"prof_{self.node}.gz")
        path.write_bytes(gzip.compress(self.bytes()))
        return path
