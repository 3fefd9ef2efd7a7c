"""Reads a binary Legion log plainly, and prints it as the runtime's ASCII serializer would."""

import gzip
import re

KEYWORDS = {
    "OperationInstance": "Prof Operation",
    "MultiTask": "Prof Multi",
    "InstCreateInfo": "Prof Inst Create",
    "InstUsageInfo": "Prof Inst Usage",
    "InstTimelineInfo": "Prof Inst Timeline",
    "PartitionInfo": "Prof Partition Timeline",
    "ProfTaskInfo": "Prof ProfTask Info",
    "GPUTaskInfo": "Prof GPU Task Info",
    "ExternalEventInfo": "Prof Async Effect Info",
    "ProcMDesc": "Prof Mem Proc Affinity Desc",
    "FieldDesc": "Field Name Desc",
    "FieldSpaceDesc": "Field Space Name Desc",
    "PartDesc": "Index Part Name Desc",
    "IndexSpaceDesc": "Index Space Name Desc",
    "PhysicalInstanceUsage": "Physical Inst Usage",
    "PhysicalInstanceSpaces": "Physical Inst Piece",
}
WITHOUT_PROF = re.compile(
    "Machine|Zero|Calib|RuntimeConfig|Provenance|MaxDim|Index|Physical|Logical"
)
HEXADECIMAL = re.compile(
    r"(proc_id|mapper_proc|mem_id|src|dst|inst_id|inst_uid|(src|dst)_inst|creator|critical|fevent"
    r"|wait_event|result|precondition|pre\d|reservation|previous|next|external)$"
)
UNPRINTED = {"ProcDesc": ("uuid_size", "cuda_device_uuid"), "InstTimelineInfo": ("creator",)}


def contents(path):
    data = path.read_bytes()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def records(path):
    """Each record as its name and a dict of its fields."""
    data = contents(path)
    at = data.index(b"\n\n") + 2
    declared = {
        int(number): (name, [field.split(":") for field in fields.split(", ")])
        for name, number, fields in re.findall(r"(\w+) \{id:(\d+), (.*)\}", data[:at].decode())
    }
    dimensions = 0
    while at < len(data):
        name, layout = declared[int.from_bytes(data[at : at + 4], "little")]
        at += 4
        fields = {}
        for field, kind, size in layout:
            if kind == "string":
                end = data.index(0, at)
                fields[field], at = data[at:end].decode(), end + 1
            elif field != "redop" or fields["mode"] == 4:
                repeats = {"point": dimensions, "array": 2 * dimensions}.get(kind, 1)
                end = at + int(size) * (fields["uuid_size"] if kind == "uuid" else repeats)
                fields[field], at = int.from_bytes(data[at:end], "little"), end
        dimensions = fields.get("max_dim", dimensions)
        yield name, fields


def line_of(name, fields):
    order = [field for field in fields if field not in UNPRINTED.get(name, ())]
    if name.endswith("CallInfo") or (name == "MessageInfo" and "kind" in fields):
        order.remove("proc_id")
        order.insert(order.index("kind" if "kind" in fields else "provenance") + 1, "proc_id")
    hexadecimal = {field for field in order if HEXADECIMAL.match(field)}
    if name == "PartitionInfo" and "critical" in fields:
        hexadecimal.remove("creator")
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    keyword = KEYWORDS.get(name, spaced if WITHOUT_PROF.match(name) else f"Prof {spaced}")
    words = [f"{fields[field]:x}" if field in hexadecimal else fields[field] for field in order]
    return " ".join(map(str, [keyword, *words]))


def logged(lines, node=0, category="legion_prof"):
    return [f"[{node} - 7f00c0ffee00]    0.250000 {{3}}{{{category}}}: {line}\n" for line in lines]


def as_ascii(path, node=0):
    return logged((line_of(*record) for record in records(path)), node)
