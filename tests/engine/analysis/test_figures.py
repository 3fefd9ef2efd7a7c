"""The statistics by kind and the trims on a real log, against pandas over its stored trace."""

import numpy
import pandas
from harness import DATA, Case, attributes, main, rows

LOG = DATA / "legion" / "21.03-stencil-2n"


def frame(path, table):
    return pandas.DataFrame(rows(path, table))


class Figures(Case):
    def check_kinds(self, run, spans):
        """`spans` holds the kind and the duration of each."""
        found = frame(run, "results/kinds")
        groups = spans.groupby("kind").duration
        self.assertEqual(len(found), groups.ngroups)
        for row, (_, durations) in zip(found.itertuples(), groups):
            percentiles = numpy.percentile(durations, [50, 95, 99], method="inverted_cdf")
            self.assertEqual((row.count, row.total_ns), (len(durations), durations.sum()))
            self.assertEqual([row.p50_ns, row.p95_ns, row.p99_ns], list(percentiles))
            spread = durations.std() if len(durations) > 1 else 0
            self.assertAlmostEqual(row.stddev_ns, spread, delta=1e-9 * spread)

    def test_whole_and_trimmed(self):
        whole = self.analyze(LOG)
        spans = frame(whole, "trace/spans")
        spans = spans[frame(whole, "trace/launches")["flags"] & 2 == 0]
        self.check_kinds(whole, spans.assign(duration=spans.stop_ns - spans.start_ns))

        start, stop = 60_000_000, 150_000_000
        trimmed = self.analyze(LOG, "--start-trim", "60ms", "--stop-trim", "0.15s")
        inside = spans[(spans.stop_ns > start) & (spans.start_ns < stop)]
        clipped = inside.stop_ns.clip(upper=stop) - inside.start_ns.clip(lower=start)
        self.check_kinds(trimmed, inside.assign(duration=clipped))
        self.assertEqual(
            [attributes(trimmed)[key] for key in ("start_ns", "stop_ns")], [start, stop]
        )
        path = frame(trimmed, "results/critical_path")
        self.assertEqual([*path.start_ns, stop], [start, *path.stop_ns])
        queued = path[(path.cause == "queued") | (path.in_queue == 1)]
        self.assertEqual(
            frame(trimmed, "results/critical_queues").time_ns.sum(),
            (queued.stop_ns - queued.start_ns).sum(),
        )

    def test_one_node_of_a_stored_run_keeps_its_figures(self):
        whole = self.analyze(LOG)
        node = self.analyze(whole, "--nodes", "1")
        for table in ("processors", "memories"):
            own = [row for row in rows(whole, f"results/{table}") if row["node"] == 1]
            self.assertEqual(rows(node, f"results/{table}"), own)
        from_logs = self.analyze(LOG, "--nodes", "1")
        for table in ("results/channels", "results/kinds_by_node"):
            self.assertEqual(rows(node, table), rows(from_logs, table))
        self.tsw("stats", node)


if __name__ == "__main__":
    main()
