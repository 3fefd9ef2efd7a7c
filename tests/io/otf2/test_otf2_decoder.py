"""Our decoder of event files against libotf2's.

otf2-print shows every timestamp, field and attribute as libotf2 decodes it. An export hands what we
decoded to libotf2's writer, so the two must print alike.
"""

import random
import struct

from harness import CORPUS, Case, faults, main, needs_corpus, rows
from otf2_every_kind import define_every_kind, write_every_kind
from otf2_traces import CHUNK_BYTES, UINT64, Trace, array, call, handle, needs_otf2, printed

MAPPING_TYPES, REGION_MAPPING, ATTRIBUTE_MAPPING = 15, 3, 1
# libotf2 cannot read these, or gives the damage that we repair.
BEYOND_LIBOTF2 = ("otf2-32-", "flipped-stamp-", "huge-stamp", "missing-evt")


@needs_otf2
class Decoder(Case):
    def assert_as_libotf2(self, anchor):
        self.tsw("export", anchor, "--format", "otf2", "-f", "-o", "copy")
        theirs, ours = (printed(a).splitlines() for a in (anchor, self.dir / "copy/traces.otf2"))
        self.assertGreater(len(theirs), 6)
        self.assertEqual(len(ours), len(theirs))
        self.assertEqual([pair for pair in zip(ours, theirs) if pair[0] != pair[1]][:3], [])

    @needs_corpus
    def test_every_archive_of_the_corpus(self):
        anchors = sorted(CORPUS.rglob("*.otf2"))
        self.assertGreater(len(anchors), 50)
        for anchor in anchors:
            if not anchor.parent.name.startswith(BEYOND_LIBOTF2):
                with self.subTest(anchor.parent.name):
                    self.assert_as_libotf2(anchor)

    def test_every_kind_with_its_ids_mapped_and_its_clock_corrected(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        define_every_kind(t)
        write_every_kind(t)
        for location in (0, 1):
            for sort in range(MAPPING_TYPES):
                ids = [1, 0] if location else [3 + sort, 2]
                if sort != ATTRIBUTE_MAPPING or location:
                    mapping = handle("IdMap_CreateFromUint64Array", 2, array("Q", ids), 0)
                    call("DefWriter_WriteMappingTable", t.local[location], sort, mapping)
            for time, offset in ((35, 1000), (555, 977)):
                call("DefWriter_WriteClockOffset", t.local[location], time, offset + location, 0)
        self.assert_as_libotf2(t.close())

    def test_numbers_of_every_length_across_chunks(self):
        chance = random.Random(1)
        t = Trace(self.dir / "trace", [[0]])
        regions = [t.region(f"region {i}") for i in range(3)]
        local = [0, 2, 70, 300, 70_000, 2**31, 2**32 - 2]
        mapping = handle("IdMap_Create", 1, len(local))
        for number in local[1:]:
            call("IdMap_AddIdPair", mapping, number, chance.choice(regions))
        call("DefWriter_WriteMappingTable", t.local[0], REGION_MAPPING, mapping)
        for time, offset in ((10**5, 1000), (3 * 10**6, -977), (5 * 10**6, 1013), (10**7, 40_000)):
            call("DefWriter_WriteClockOffset", t.local[0], time, offset, 0)
        attributes, time = handle("AttributeList_New"), 0
        many = [t.new("Attribute", t.string("a"), t.string("a"), UINT64) for _ in range(60)]
        for step in range(36_000):
            time += chance.choice((0, 1, 1000))
            region = chance.choice(local)
            number = chance.choice((2**64 - 1, chance.getrandbits(chance.randrange(1, 65))))
            for attribute in many if step % 500 == 0 else ():  # longer than a length byte can say
                call("AttributeList_AddAttribute", attributes, attribute, UINT64, number)
            t.event(0, time, "Enter", region, attributes=attributes)
            t.event(0, time, chance.choice(("MpiRequestTest", "ProgramEnd")), number)
            t.event(0, time := time + 1, "Leave", region)
        anchor = t.close()
        self.assertGreater((self.dir / "trace/traces/0.evt").stat().st_size, 4 * CHUNK_BYTES)
        self.assert_as_libotf2(anchor)

    def test_a_file_from_a_big_endian_machine(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        for i in range(300):
            t.region(f"region {i}")
        t.visit(0, 0, 70_000, "region 0")
        anchor = t.close()
        records = [
            b"\x03\x23" + struct.pack(">QQ", 1, 3),
            b"\x05" + struct.pack(">Q", 258) + b"\x0c\x02\x01\x2b",  # Enter of region 299
            b"\x0e\x08" + b"\x00\x00\x01\x07\x03\x01\x02\x03",  # MpiSend of 0x010203 bytes
            b"\x05" + struct.pack(">Q", 66_000) + b"\x0d\x02\x01\x2b",
            b"\x02\x01",
        ]
        (self.dir / "trace/traces/1.evt").write_bytes(b"".join(records))
        self.assert_as_libotf2(anchor)
        run = self.analyze(anchor)
        self.assertEqual([row["bytes"] for row in rows(run, "results/messages")], [0x010203])

    def test_fields_that_a_later_version_adds_are_skipped(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        t.send(0, 1, 2, 1)
        t.receive(1, 1, 3, 0)
        anchor = t.close()
        events = self.dir / "trace/traces/0.evt"
        send = b"\x01\x01\x00\x00\x01\x64"
        data = events.read_bytes()
        self.assertIn(b"\x0e\x06" + send, data)
        events.write_bytes(data.replace(b"\x0e\x06" + send, b"\x0e\x08" + send + b"\x01\x2a"))
        self.assert_as_libotf2(anchor)
        self.assertEqual(faults(self.analyze(anchor)), {})
        # A field that runs past its record is damage, and what came before it is kept.
        events.write_bytes(data.replace(b"\x0e\x06" + send, b"\x0e\x05" + send))
        run = self.analyze(anchor)
        self.assertEqual(faults(run)["event_file_corrupt"], 1)
        self.assertEqual([row["events"] for row in rows(run, "trace/otf2_streams")], [1, 3])


if __name__ == "__main__":
    main()
