"""Recordings by today's Legate and by PRealm, against a plain reading of their records."""

import struct
from collections import defaultdict

from harness import DATA, Case, attributes, main, rows
from legion_ascii import contents, records

LEGATE = DATA / "legion/26.06-legate/legate_0.prof"
PREALM = DATA / "legion/25.06-prealm/prof_0.gz"


class Writers(Case):
    def assert_read(self, log):
        run = self.analyze(log, "--strict")
        logged = list(records(log))
        self.assertEqual(attributes(run)["records"], len(logged))
        expected, found = defaultdict(lambda: [0, 0]), defaultdict(lambda: [0, 0])
        for name, fields in logged:
            if name in ("TaskInfo", "ImplicitTaskInfo", "MetaInfo", "CopyInfo", "FillInfo"):
                category = name.removeprefix("Implicit").removesuffix("Info").lower()
                expected[category][0] += 1
                expected[category][1] += fields["stop"] - fields["start"]
        for kind in rows(run, "results/kinds"):
            sums = found[kind["category"].replace("meta_task", "meta")]
            sums[0] += kind["count"]
            sums[1] += kind["total_ns"]
        self.assertEqual({category: found[category] for category in expected}, expected)
        return run

    def test_legate(self):
        reducing = [f for name, f in records(LEGATE) if name == "PhysicalInstanceUsage"]
        self.assertEqual(sum("redop" in fields for fields in reducing), 6)
        run = self.assert_read(LEGATE)
        channels = {channel["kind"] for channel in rows(run, "results/channels")}
        self.assertEqual(channels, {"copy", "fill", "gather", "scatter"})
        # As the Rust legion_prof 0.2603.0 prints them.
        times = {k["name"]: (k["total_ns"], k["running_ns"]) for k in rows(run, "results/kinds")}
        self.assertEqual(times["scale"], (344688504, 343619460))
        self.assertEqual(times["accumulate"], (2145661, 991096))

    def test_records_of_format_1012(self):
        """No recording has these; the layouts are those that legion_prof 0.2603.0 reads."""
        first, effect, valid, fetched = (0x8000001FF0000001 + (n << 20) for n in range(4))
        task = next(fields for name, fields in records(LEGATE) if name == "TaskInfo")
        processor, launcher, now = task["proc_id"], task["fevent"], 2 * 10**9
        added = {
            "AsyncEffectInfo": {"provenance": 0, "start": now, "stop": now + 700}
            | {"proc_id": processor, "creator": launcher, "fevent": effect},
            "MakeValidInfo": {"result": valid, "fevent": launcher, "space": 1}
            | {"created": now, "triggered": now + 800},
            "FetchMetadataInfo": {"result": fetched, "fevent": launcher, "inst_event": 1}
            | {"created": now, "triggered": now + 900},
        }
        preamble, body = contents(LEGATE).replace(b"v: 1011", b"v: 1012").split(b"\n\n", 1)
        for number, (name, fields) in enumerate(added.items(), 100):
            declared = "".join(f", {field}:unsigned long long:8" for field in fields)
            preamble += f"\n{name} {{id:{number}{declared}}}".encode()
            body += struct.pack(f"<I{len(fields)}Q", number, *fields.values())
        task_info = int(preamble.split(b"\nTaskInfo {id:")[1].split(b",")[0])
        for n, event in enumerate((effect, valid, fetched)):
            times = now, now + 1000, now + 1000 + 10 * n, now + 1005 + 10 * n
            ids = task_info, 9000 + n, task["task_id"], task["variant_id"], processor
            body += struct.pack("<IQIIQ7Q", *ids, *times, launcher, event, first + 1 + n)
        (self.dir / "new.prof").write_bytes(preamble + b"\n\n" + body)
        run = self.analyze("new.prof", "--strict")
        (launch,) = (row for row in rows(run, "trace/launches") if row["precondition"] == effect)
        fired = {row["event"]: row["performed_ns"] - now for row in rows(run, "trace/events")}
        self.assertEqual([launch["cause_ns"] - now, fired[valid], fired[fetched]], [700, 800, 900])

    def test_prealm(self):
        """Five rounds of Task 10 (20 ms) beside Task 11 (7 ms), between a fill and a copy."""
        run = self.assert_read(PREALM)
        total_ns = {kind["name"]: kind["total_ns"] for kind in rows(run, "results/kinds")}
        path = {row["name"]: row["time_ns"] for row in rows(run, "results/critical_profile")}
        self.assertEqual(path["Task 10"], total_ns["Task 10"])
        self.assertNotIn("Task 11", path)

    def test_prealm_spawn_records_are_shorter_than_declared(self):
        data = contents(PREALM)
        record_id = int(data.split(b"SpawnInfo {id:")[1].split(b",")[0])
        tasks = [fields for name, fields in records(PREALM) if name == "TaskInfo"][:2]
        spawns = {task["fevent"]: task["create"] - 500 for task in tasks}
        extra = b"".join(struct.pack("<IQQ", record_id, *spawn) for spawn in spawns.items())
        (self.dir / "prof_0").write_bytes(data + extra)
        launches = rows(self.analyze("prof_0", "--strict"), "trace/launches")
        found = {row["event"]: row["spawn_ns"] for row in launches if row["event"] in spawns}
        self.assertEqual(found, spawns)


if __name__ == "__main__":
    main()
