"""Writes small OTF2 archives by calling libotf2 directly, and reads them with otf2-print."""

import ctypes
import ctypes.util
import re
import struct
import subprocess
import unittest

from harness import DATA, built_with

needs_otf2 = unittest.skipUnless(built_with("otf2"), "built without libotf2")

RECORDED = DATA / "otf2"
NONE = 2**32 - 1
CHUNK_BYTES = 256 * 1024
USER, OPENMP, MPI, PTHREAD = 1, 3, 4, 7
COMM_LOCATIONS, COMM_GROUP, COMM_SELF = 4, 5, 6
BARRIER, BCAST, ALLTOALLV, ALLREDUCE, REDUCE = 0, 1, 9, 11, 12
UINT64, INT64, DOUBLE, STRING = 4, 8, 10, 11

LIBRARY = ctypes.CDLL(
    ctypes.util.find_library("otf2") or ctypes.util.find_library("open-trace-format2")
)
ALWAYS_FLUSH = ctypes.CFUNCTYPE(ctypes.c_uint8)(lambda: 1)
FLUSHING = (ctypes.c_void_p * 2)(ctypes.cast(ALWAYS_FLUSH, ctypes.c_void_p), None)


def array(code, values):
    return struct.pack(f"{len(values)}{code}", *values)


def bits(number):
    return struct.unpack("Q", struct.pack("d", number))[0]


def handle(name, *arguments, result=ctypes.c_uint64):
    """Calls a function of libotf2; every integer and pointer fits a 64-bit argument."""
    function = LIBRARY[f"OTF2_{name}"]
    function.restype = result
    return function(*(ctypes.c_uint64(a) if isinstance(a, int) else a for a in arguments))


def call(name, *arguments):
    if handle(name, *arguments, result=ctypes.c_int):
        raise RuntimeError(f"{name}{arguments} failed")


class Trace:
    """`processes` lists each one's locations. The first of each is a rank of communicator 0.

    The locations in `streams` are an accelerator's, and those in `meters` only record metrics.
    """

    def __init__(
        self, folder, processes, ticks_per_second=10**9, creator="", streams=(), meters=()
    ):
        self.anchor = folder / "traces.otf2"
        self.archive = handle(
            "Archive_Open", bytes(folder), b"traces", 0, CHUNK_BYTES, CHUNK_BYTES, 1, 1
        )
        call("Archive_SetFlushCallbacks", self.archive, FLUSHING, 0)
        for step in ("SetSerialCollectiveCallbacks", "OpenEvtFiles", "OpenDefFiles"):
            call(f"Archive_{step}", self.archive)
        call("Archive_SetCreator", self.archive, creator.encode())
        self.processes, self.ticks_per_second = processes, ticks_per_second
        self.counts = {location: 0 for process in processes for location in process}
        self.events = {at: handle("Archive_GetEvtWriter", self.archive, at) for at in self.counts}
        self.local = {at: handle("Archive_GetDefWriter", self.archive, at) for at in self.counts}
        self.definitions, self.strings, self.regions, self.ids = [], {}, {}, {}
        self.last = 0
        self.types = {**dict.fromkeys(streams, 2), **dict.fromkeys(meters, 3)}
        self.group([process[0] for process in processes], COMM_LOCATIONS)
        self.communicator(range(len(processes)))

    def define(self, kind, *fields):
        self.definitions.append((kind, *fields))

    def new(self, kind, *fields, sort=None):
        """Adds a definition under the next id of its sort."""
        self.ids[sort or kind] = self.ids.get(sort or kind, -1) + 1
        self.define(kind, self.ids[sort or kind], *fields)
        return self.ids[sort or kind]

    def string(self, text):
        raw = text if isinstance(text, bytes) else text.encode()
        return self.strings.setdefault(raw, len(self.strings))

    def region(self, name, role=1, paradigm=USER):
        if name not in self.regions:
            text, empty = self.string(name), self.string("")
            self.regions[name] = self.new(
                "Region", text, text, empty, role, paradigm, 0, empty, 0, 0
            )
        return self.regions[name]

    def group(self, members, sort=COMM_GROUP, paradigm=MPI, flags=0):
        members = list(members)
        return self.new(
            "Group", self.string(""), sort, paradigm, flags, len(members), array("Q", members)
        )

    def communicator(self, ranks, **options):
        return self.new("Comm", self.string(""), self.group(ranks, **options), NONE, 0)

    def event(self, location, time, kind, *fields, attributes=0):
        call(f"EvtWriter_{kind}", self.events[location], attributes, time, *fields)
        self.counts[location] += 1
        self.last = max(self.last, time)

    def enter(self, location, time, name):
        self.event(location, time, "Enter", self.region(name))

    def leave(self, location, time, name):
        self.event(location, time, "Leave", self.region(name))

    def visit(self, location, start, stop, name, *inside):
        """Each of `inside` is (kind, fields...), and happens at the stop unless it sends."""
        self.enter(location, start, name)
        for kind, *fields in inside:
            early = kind in ("MpiSend", "MpiIsend", "MpiCollectiveBegin")
            self.event(location, start if early else stop, kind, *fields)
        self.leave(location, stop, name)

    def send(self, location, start, stop, to, tag=0, communicator=0):
        self.visit(location, start, stop, "MPI_Send", ("MpiSend", to, communicator, tag, 100))

    def receive(self, location, start, stop, source, tag=0, communicator=0):
        self.visit(location, start, stop, "MPI_Recv", ("MpiRecv", source, communicator, tag, 100))

    def collective(self, location, start, stop, operation=BARRIER, root=NONE, communicator=0):
        end = ("MpiCollectiveEnd", operation, communicator, root, 8, 8)
        self.visit(location, start, stop, f"MPI_Op{operation}", ("MpiCollectiveBegin",), end)

    def close(self, offset=0, length=None):
        for location in self.counts:
            call("Archive_CloseEvtWriter", self.archive, self.events[location])
            call("Archive_CloseDefWriter", self.archive, self.local[location])
        name = self.string("name")
        length = self.last - offset if length is None else length
        first = [("ClockProperties", self.ticks_per_second, offset, length, 2**64 - 1)]
        first += [("String", number, text) for text, number in self.strings.items()]
        first += [("SystemTreeNode", 0, name, name, NONE)]
        for number, process in enumerate(self.processes):
            first += [("LocationGroup", number, name, 1, 0, NONE)]
            first += [
                ("Location", at, name, self.types.get(at, 1), self.counts[at], number)
                for at in process
            ]
        writer = handle("Archive_GetGlobalDefWriter", self.archive)
        for kind, *fields in first + self.definitions:
            call(f"GlobalDefWriter_Write{kind}", writer, *fields)
        call("Archive_Close", self.archive)
        return self.anchor


def printed(anchor, *options):
    done = subprocess.run(["otf2-print", *options, anchor], capture_output=True, check=True)
    return done.stdout.decode(errors="backslashreplace")


def printed_events(anchor):
    """(kind, location, timestamp, the rest) for each event."""
    found = re.findall(r"^([A-Z_0-9]+) +(\d+) +(\d+) *(.*)$", printed(anchor), re.MULTILINE)
    return [(kind, int(location), int(time), rest) for kind, location, time, rest in found]


def anchor_in(folder):
    (anchor,) = folder.glob("*.otf2")
    return anchor
