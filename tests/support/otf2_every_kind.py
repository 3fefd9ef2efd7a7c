"""Fills an archive with every kind of definition and event that libotf2 can write."""

import inspect
import re

from otf2_traces import DOUBLE, INT64, NONE, STRING, UINT64, array, bits, call, handle


def define_every_kind(t):
    a, b, region = t.string("a"), t.string(b"not \xff UTF-8"), t.region("work")
    t.define("Paradigm", 4, a, 0)
    t.define("ParadigmProperty", 4, 0, STRING, b)
    t.new("IoParadigm", a, b, 1, 1, 1, array("B", [0]), array("B", [STRING]), array("Q", [a]))
    for value_type in range(1, 26):
        t.new("Attribute", a, b, value_type)
    t.new("Callsite", a, 7, region, region)
    t.new("Callpath", NONE, region)
    members = [
        t.new("MetricMember", a, b, 0, 17, kind, 1, -3, a) for kind in (UINT64, INT64, DOUBLE)
    ]
    metric = t.new("MetricClass", 3, array("I", members), 2, 2)
    t.new("MetricInstance", metric, 0, 1, 1, sort="MetricClass")
    t.define("MetricClassRecorder", metric, 1)
    t.new("Parameter", a, 1)
    t.new("RmaWin", b, 0, 1)
    t.define("SystemTreeNodeDomain", 0, 1)
    t.new("CartDimension", a, 2, 1)
    t.new("CartTopology", b, 0, 1, array("I", [0]))
    t.define("CartCoordinate", 0, 1, 1, array("I", [1]))
    t.new("SourceCodeLocation", a, 12)
    t.new("CallingContext", region, 0, NONE)
    t.new("InterruptGenerator", a, 1, 1, -6, 1000)
    t.new("IoRegularFile", a, 0)
    t.new("IoDirectory", b, 0, sort="IoRegularFile")
    t.new("IoHandle", a, 0, 0, 1, 0, NONE)
    t.define("IoPreCreatedHandleState", 0, 1, 2)
    t.define("CallpathParameter", 0, 0, INT64, -5)
    t.new("InterComm", a, t.group([0]), t.group([1]), 0, 0, sort="Comm")
    for owner in ("SystemTreeNode", "LocationGroup", "Location", "CallingContext", "IoFile"):
        t.define(f"{owner}Property", 0, b, DOUBLE, bits(2.5))


def write_every_kind(t):
    """The kinds and their fields come from the Python binding of libotf2."""
    import _otf2

    special = {
        "Metric": (0, 3, array("B", [UINT64, INT64, DOUBLE]), array("q", [7, -7, bits(0.25)])),
        "ProgramBegin": (1, 2, array("I", [2, 1])),
    }
    wide = re.compile("(?i)bytes|size|length|id$|count|offset|value|status$|time")
    kinds = []
    for name, function in inspect.getmembers(_otf2, inspect.isfunction):
        parameters = list(inspect.signature(function).parameters)
        if name.startswith("EvtWriter_") and parameters[1:3] == ["attributeList", "time"]:
            kinds.append((name.removeprefix("EvtWriter_"), parameters[3:]))
    attributes = handle("AttributeList_New")
    for number, (kind, parameters) in enumerate(kinds):
        for location in (0, 1):
            fields = [
                2**40 + number + i
                if wide.search(parameter) and "lock" not in parameter
                else location
                for i, parameter in enumerate(parameters)
            ]
            for value_type in range(1, 26) if location else ():
                value = -2 - number if value_type <= DOUBLE else 0
                call("AttributeList_AddAttribute", attributes, value_type - 1, value_type, value)
            t.event(location, 10 * number, kind, *special.get(kind, fields), attributes=attributes)
    return len(kinds)
