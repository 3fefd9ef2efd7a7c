"""Real OTF2 traces against their expected.json, and through HDF5 and back."""

import json
from collections import Counter

import h5py
from harness import CORPUS, Case, attributes, faults, main, needs_corpus, rows
from otf2_traces import RECORDED, anchor_in, needs_otf2, printed

SAME_ANOMALIES = (
    "leave_without_enter",
    "location_event_count_wrong",
    "event_outside_clock_range",
    "irecv_request_never_completed",
    "isend_never_completed",
    "send_without_receive",
)
PAUSE = "(measurement off)"
PRINTED_NAMES = {"PARAMETER_UNSIGNED_INT": "PARAMETER_UINT64"}


def logged_waits(run, expected):
    """The wait states that expected.json knows: those of blocking collectives and logged receives."""
    patterns_in_wait = {"late_sender"} if "MPI_IRECV" in expected["event_counts"] else set()
    return [
        row
        for row in rows(run, "results/wait_states")
        if row["pattern"]
        in (
            patterns_in_wait
            if row["name"].startswith("MPI_Wait")
            else ("late_sender", "collective")
        )
    ]


@needs_otf2
class Corpus(Case):
    def check_counts(self, run, expected):
        self.assertEqual(attributes(run)["records"], expected["events"])
        self.assertEqual(attributes(run)["complete"], 1)
        with h5py.File(run) as file:
            kinds = file["trace/otf2_events/kind"]
            labels = [name.upper() for name in kinds.attrs["labels"]]
            counts = Counter(kinds[()].tolist())
        named = {PRINTED_NAMES.get(labels[code], labels[code]): n for code, n in counts.items()}
        self.assertEqual(named, expected["event_counts"])
        found, anomalies = faults(run), expected["anomalies"]
        for kind in SAME_ANOMALIES:
            self.assertEqual(found.get(kind, 0), anomalies.get(kind, 0), kind)
        self.assertEqual(
            found.get("enter_closed_by_outer_leave", 0) + found.get("enter_without_leave", 0),
            anomalies.get("enter_closed_by_outer_leave", 0),
        )
        if not anomalies:
            self.assertEqual(found, {})

    def check_regions(self, run, expected):
        tick = 1e9 / expected["ticks_per_second"]
        # Each timestamp is rounded to a nanosecond, and exclusive time takes in the children's.
        rounding = 0 if tick == 1 else 1
        slack = rounding * expected["event_counts"]["ENTER"]

        def compare(visits, inclusive, exclusive, wanted):
            self.assertEqual(visits, wanted["visits"])
            self.assertAlmostEqual(inclusive, wanted["inclusive"] * tick, delta=rounding * visits)
            self.assertAlmostEqual(exclusive, wanted["exclusive"] * tick, delta=slack)

        kinds = {
            row["name"]: row for row in rows(run, "results/kinds") if row["category"] == "region"
        }
        paused = "MEASUREMENT_ON_OFF" in expected["event_counts"]
        self.assertEqual(kinds.pop(PAUSE, None) is not None, paused)
        self.assertEqual(kinds.keys(), expected["regions"].keys())
        for name, row in kinds.items():
            compare(row["count"], row["total_ns"], row["running_ns"], expected["regions"][name])
        wanted = {
            (name, int(location)): figures
            for name, region in expected["regions"].items()
            for location, figures in region["by_location"].items()
        }
        places = {(r["name"], r["location"]): r for r in rows(run, "results/region_locations")}
        places = {key: row for key, row in places.items() if key[0] != PAUSE}
        self.assertEqual(places.keys(), wanted.keys())
        for key, row in places.items():
            compare(row["visits"], row["inclusive_ns"], row["exclusive_ns"], wanted[key])

    def check_waits(self, run, expected):
        tick = 1e9 / expected["ticks_per_second"]
        rank = {location: i for i, location in enumerate(expected["mpi_rank_to_location"])}
        self.assertEqual(
            [
                (r["source"], r["target"], r["count"], r["bytes"])
                for r in rows(run, "results/messages")
            ],
            sorted(
                (rank[m["from"]], rank[m["to"]], m["count"], m["bytes"])
                for m in expected["messages"]
            ),
        )
        wanted, found, counts = Counter(), Counter(), Counter()
        parts = [
            ("collective", part) for part in expected["wait_at_collective"]["by_operation"].values()
        ]
        for pattern, part in [("late_sender", expected["late_sender"]), *parts]:
            for location, ticks in part["by_location"].items():
                wanted[pattern, rank[int(location)]] += ticks * tick
        for row in logged_waits(run, expected):
            found[row["pattern"], row["node"]] += row["time_ns"]
            counts[row["pattern"], row["node"]] += row["count"]
        for key in wanted.keys() | found.keys():
            self.assertAlmostEqual(
                found[key], wanted[key], delta=counts[key] * (tick != 1), msg=key
            )

    def check_aligned(self, run, expected):
        aligned, waits = expected["clock_aligned"], logged_waits(run, expected)
        for pattern, key in (("late_sender", "late_sender"), ("collective", "wait_at_collective")):
            total = sum(row["time_ns"] for row in waits if row["pattern"] == pattern)
            self.assertAlmostEqual(total, aligned[key]["total"], delta=0.05 * aligned[key]["total"])
        self.assertNotIn("received_before_sent", faults(run))
        path = aligned.get("critical_path")
        if path:
            # Ours goes on, unexplained, from the last location's first event to the run's.
            profile = {
                row["name"]: row["time_ns"]
                for row in rows(run, "results/critical_profile")
                if row["category"] == "region"
            }
            self.assertAlmostEqual(
                sum(profile.values()), path["length"], delta=0.05 * path["length"]
            )
            for name, ns in path["by_region"].items():
                if ns > 0.05 * path["length"]:
                    self.assertAlmostEqual(profile[name], ns, delta=0.05 * ns, msg=name)

    def check(self, folder):
        expected = json.loads((folder / "expected.json").read_text())
        run = self.analyze(folder)
        self.check_counts(run, expected)
        self.check_regions(run, expected)
        if "clock_aligned" in expected:
            self.check_aligned(run, expected)
            self.check_waits(self.analyze(folder, "--no-clock-correction"), expected)
        else:
            self.check_waits(run, expected)
        copy = self.dir / folder.name
        self.tsw("export", run, "--format", "otf2", "-o", copy)
        self.assertTrue(printed(copy / "traces.otf2") == printed(anchor_in(folder)))

    def check_all(self, root):
        folders = sorted(path.parent for path in root.glob("*/expected.json"))
        self.assertGreater(len(folders), 6)
        for folder in folders:
            with self.subTest(folder.name):
                self.check(folder)

    def test_recorded(self):
        self.check_all(RECORDED)

    @needs_corpus
    def test_public(self):
        self.check_all(CORPUS / "public" / "otf2")

    def assert_planted(self, table, key, planted_ms):
        found = Counter()
        for row in table:
            found[row[key]] += row["time_ns"] / 1e6
        for name, ms in planted_ms.items():
            self.assertAlmostEqual(found[name], ms, delta=0.05 * ms, msg=name)

    def test_planted_openmp_waits(self):
        for name in ("openmp-pomp", "openmp-ompt"):
            run = self.analyze(RECORDED / name)
            self.assert_planted(rows(run, "results/wait_states"), "name", {"OpenMP barrier": 720})
            profile = rows(run, "results/critical_profile")
            self.assert_planted(profile, "name", {"compute": 480, "extra_work": 150})

    def test_planted_pthread_waits(self):
        run = self.analyze(RECORDED / "pthread-mutex-barrier")
        planted = {"pthread_mutex_lock": 360, "pthread_barrier_wait": 840}
        self.assert_planted(rows(run, "results/wait_states"), "name", planted)
        profile = rows(run, "results/critical_profile")
        self.assert_planted(profile, "name", {"compute": 480, "extra_work": 360})

    def test_planted_io(self):
        table = rows(self.analyze(RECORDED / "posix-io"), "results/io")
        self.assertEqual(
            {r["operation"]: (r["count"], r["bytes"]) for r in table if r["file"] == "planted.dat"},
            {
                "open": (1, 0),
                "write": (8, 32768),
                "seek": (1, 0),
                "read": (4, 32768),
                "close": (1, 0),
            },
        )


if __name__ == "__main__":
    main()
