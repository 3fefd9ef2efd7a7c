"""What the tests of comparisons and trends share."""

import json
import subprocess

from harness import BUILD, Case
from otf2_traces import Trace


class Comparing(Case):
    def compare(self, *runs, gate=None):
        """The comparison as JSON, whose causes must add up."""
        options = [] if gate is None else ["--gate"]
        diff = json.loads(self.tsw("compare", "--json", *options, *runs, code=gate or 0).stdout)
        unit = diff["unit"]
        for column in ("baseline", "candidate", "delta"):
            self.assertEqual(sum(c[f"{column}_{unit}"] for c in diff["causes"]), diff[column])
        return diff

    def change(self, diff, metric, name=""):
        (row,) = (c for c in diff["changes"] if (c["metric"], c["name"]) == (metric, name))
        return row

    def caveats(self, diff):
        return {caveat["kind"]: caveat["blocking"] for caveat in diff["caveats"]}

    def stencil(self, *options):
        logs = self.dir / f"logs{self.outputs}"
        command = [BUILD / "generate-legion", "--nodes", "2", "--steps", "30", *options, logs]
        subprocess.run(command, check=True, capture_output=True)
        return self.analyze(*logs.glob("prof_*"), "--results-only")

    def lockstep(
        self, work, steps=20, ranks=4, start_up=0, meeting=0.1, linked=True, label=(), creator=""
    ):
        """Each rank runs work(rank, step), pairs of a region and its ms, and then they all meet.

        A region named "" is time between calls, and "flush" empties the trace buffer.
        Unless `linked`, the meeting has no MPI events.
        """
        folder = self.dir / f"trace{self.outputs}"
        trace = Trace(folder, [[rank] for rank in range(ranks)], creator=creator)
        trace.region("MPI_Op0", paradigm=4)
        trace.region("MPI_Waitall", paradigm=4)
        now = int(start_up * 1e6)
        for rank in range(ranks):
            trace.enter(rank, 0, "main")
            trace.visit(rank, 0, now, "read_mesh")
        for step in range(steps):
            arrivals = [now] * ranks
            for rank in range(ranks):
                for name, ms in work(rank, step):
                    start, arrivals[rank] = arrivals[rank], arrivals[rank] + int(ms * 1e6)
                    if name == "flush":
                        trace.event(rank, start, "BufferFlush", arrivals[rank])
                    elif name:
                        trace.visit(rank, start, arrivals[rank], name)
            now = max(arrivals) + int(meeting * 1e6)
            for rank, arrival in enumerate(arrivals):
                if linked:
                    trace.collective(rank, arrival, now)
                else:
                    trace.visit(rank, arrival, now, "MPI_Waitall")
        for rank in range(ranks):
            trace.leave(rank, now, "main")
        return self.analyze(trace.close(), "--results-only", *label)
