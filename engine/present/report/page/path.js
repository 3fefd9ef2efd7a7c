// The critical path in the overview: by cause, by name and by line.

import { clamp, groupBy, loadRecords, loadTable, preloadTables, run, sumOf } from "./blocks.js";
import { box, chart } from "./charts.js";
import { CAUSE_COLOURS, NEUTRAL } from "./colours.js";
import { choiceCard, legend, make, tip } from "./dom.js";
import { summedBy } from "./findings.js";
import { showLabel, showShare, showTime } from "./format.js";
import { isCause, shortName } from "./names.js";
import { visitName } from "./places.js";
import { sortableTable } from "./tables.js";

/** @typedef {import("./blocks.js").Cells} Cells */

/** The path's time by cause, as one bar. @param {import("./blocks.js").Table} steps @param {Cells} [loop] All before and after it is start-up and shutdown. */
function causeBar(steps, loop) {
  const [causes, cause] = [steps.words("cause"), steps.numbers("cause")];
  const [start, length] = [steps.numbers("start_ns"), steps.numbers("length_ns")];
  /** @type {Map<string, number>} */
  const times = new Map();
  /** @param {string} name @param {number} time */
  const add = (name, time) => time > 0 && times.set(name, (times.get(name) ?? 0) + time);
  for (let i = 0; i < steps.rows; i++) {
    const before = loop ? clamp(loop.start_ns - start[i], 0, length[i]) : 0;
    const after = loop ? clamp(start[i] + length[i] - loop.stop_ns, 0, length[i]) : 0;
    add("start_up", before);
    add("shutdown", after);
    add(causes[cause[i]], length[i] - before - after);
  }
  const parts = [...times].map(([name, time]) => ({ name, time }));
  parts.sort((a, b) => b.time - a.time);
  const total = sumOf(parts, (part) => part.time);
  const entries = parts.map(({ name, time }) => ({
    label: `${showLabel(name)} ${showShare(time / total)}`,
    colour: CAUSE_COLOURS.get(name) ?? NEUTRAL,
  }));
  const bar = chart("Critical path by cause", 14, (pen, width) => {
    let x = 0;
    const ends = parts.map(({ time }, i) => {
      box(pen, entries[i].colour, x, 0, (time / total) * width, 14);
      return (x += (time / total) * width);
    });
    return (at) => {
      const part = parts[ends.findIndex((end) => at <= end)];
      return part && { tip: tip(showLabel(part.name), [["Time", showTime(part.time)]]) };
    };
  });
  return [bar, legend(entries)];
}

/** What held the processors while the path was queued for them. */
async function queuesNote() {
  const pieces = await loadRecords("results/critical_queues");
  const total = sumOf(pieces, (row) => row.time_ns);
  const shares = [
    ...groupBy(
      pieces.filter((row) => row.category !== "none"),
      (row) => row.name,
    ),
  ]
    .map(([name, alike]) => ({ name, share: sumOf(alike, (row) => row.time_ns) / total }))
    .filter(({ share }) => share >= 0.05)
    .sort((a, b) => b.share - a.share)
    .slice(0, 3)
    .map(({ name, share }) => `${shortName(name)} ${showShare(share)}`);
  return (
    shares.length > 0 &&
    make(
      "p",
      "faint",
      `For ${showTime(total)} of the path, later work on it was queued behind: ${shares.join(", ")}`,
    )
  );
}

/**
 * The path in the form of critical_profile, with all that lies before and after the iterations as
 * one row each. Else the runtime's work in start-up would pass for a bottleneck of the loop.
 */
async function phasedProfile() {
  const table = await loadTable("results/phase_work");
  // The sums of a table that was cut would be too small.
  if (!run.tables["results/iterations"] || table.rows < table.info.allRows) return [];
  const parts = table
    .records()
    .filter((row) => row.critical_ns > 0)
    .map(({ phase, category, name, critical_ns: time }) => ({
      ...(phase === "loop" || phase === "outliers"
        ? { category, name }
        : { category: "none", name: `(${showLabel(phase)})` }),
      time_ns: time,
      share: time / (run.stop - run.start),
    }));
  return summedBy(parts, ["category", "name"], ["time_ns", "share"]);
}

export async function pathCard() {
  const results = ["critical_lines", "phase_work", "loop", "critical_queues"];
  preloadTables(["path_steps", ...results.map((name) => `results/${name}`)]);
  const profile = await loadTable("results/critical_profile");
  if (profile.rows === 0) return null;
  const [lines, phased] = [await loadTable("results/critical_lines"), await phasedProfile()];
  const [loop] = await loadRecords("results/loop");
  const hasLines = lines.records().some(({ line, name }) => line !== name && !isCause(line));
  const guessed = sumOf(profile.records(), (row) => row.inferred_ns);
  const note = guessed ? `${showTime(guessed)} of it is inferred` : "what set the run time";
  const [steps, queues] = [await loadTable("path_steps"), await queuesNote()];
  const common = { sort: "time_ns", limit: 6, pick: visitName };
  const byName = { ...common, columns: ["name", "category", "time_ns", "share"] };
  const byLine = { ...common, columns: ["line", "name", "time_ns", "share"] };
  return choiceCard({ title: "Critical path", note, half: true }, [
    phased.length > 0 && {
      label: "by name",
      draw: () => [
        ...causeBar(steps, loop),
        sortableTable(profile, { ...byName, records: phased }),
        queues,
      ],
    },
    {
      label: phased.length > 0 ? "by name, in start-up too" : "by name",
      draw: () => [...causeBar(steps), sortableTable(profile, byName), queues],
    },
    hasLines && {
      label: run.format === "otf2" ? "by call path" : "by source line",
      draw: () => [...causeBar(steps), sortableTable(lines, byLine)],
    },
  ]);
}
