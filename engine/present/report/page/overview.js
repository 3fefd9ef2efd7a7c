// The overview of a Legion or OTF2 run, and the cards that every sort of report ends with.

import { clamp, groupBy, loadRecords, loadTable, run, sumOf } from "./blocks.js";
import { bottomAxis, box, chart, heatMap, lineChart } from "./charts.js";
import { CAUSE_COLOURS, NEUTRAL } from "./colours.js";
import { allSeries, cornersOf } from "./curves.js";
import { card, chooser, factList, legend, make, present, tile, tip } from "./dom.js";
import {
  BYTES,
  PERCENT,
  TIME,
  showBytes,
  showCount,
  showLabel,
  showMany,
  showShare,
  showTime,
} from "./format.js";
import { flameGraph } from "./flames.js";
import { matrixCard } from "./matrix.js";
import { OPENING, WHOLE_RUN, navigate } from "./state.js";
import { sortableTable } from "./tables.js";
import { isEnclosing } from "./trace.js";

/**
 * @typedef {import("./blocks.js").Cells} Cells
 * @typedef {import("./curves.js").Series} Series
 */

const RUN_AXIS = { ...WHOLE_RUN, units: TIME };
const MOST_HEAT_ROWS = 128;

/** Opens the timeline on a tenth of the run. */
const visitMoment =
  run.timeline &&
  ((/** @type {number} */ time) => {
    const reach = Math.ceil((run.stop - run.start) / 20);
    const [from, to] = [Math.max(time - reach, run.start), Math.min(time + reach, run.stop)];
    navigate({ tab: "timeline", from: Math.floor(from), to: Math.ceil(to) });
  });

/** Opens the timeline with this name, and no other, picked out. */
const visitName =
  run.timeline &&
  ((/** @type {Cells} */ { name }) =>
    navigate({ tab: "timeline", search: `"${name}"`, ...OPENING }));

/** @param {Series[]} series @param {string} type */
const overAllNodes = (series, type) => series.filter((one) => one.type === type && one.node < 0);

/** @param {Series[]} series */
async function runTiles(series) {
  const nodes = new Set(series.map((one) => one.node).filter((node) => node >= 0));
  const processors = await loadTable("results/processors");
  const profile = await loadRecords("results/critical_profile");
  const [top] = profile.filter((row) => row.category !== "none").sort((a, b) => b.share - a.share);
  const uses = overAllNodes(series, "processor")
    .map(({ label, binned }) => ({ label, mean: binned.mean(run.start, run.stop) }))
    .slice(0, 5);
  const noun = run.format === "otf2" ? "location" : "processor";
  return make(
    "div",
    "tiles",
    tile("Run time", showTime(run.stop - run.start), showMany(run.records, "record")),
    tile("Nodes", showCount(nodes.size), showMany(processors.info.allRows, noun)),
    ...uses.map(({ label, mean }) => tile(label, showShare(mean), "mean utilisation")),
    top && tile("Most on the critical path", top.name, `${showShare(top.share)} of the run`),
  );
}

/** @param {Series[]} series */
function utilisationCard(series) {
  const lines = overAllNodes(series, "processor").map(({ label, colour, binned }) => ({
    label,
    colour,
    ...cornersOf(binned.halved(), 100),
  }));
  const title = "Utilisation";
  // As tall as the card beside it.
  const height = clamp(new Set(series.map((one) => one.node)).size * 14, 190, 400);
  const plot = {
    label: title,
    lines,
    ...RUN_AXIS,
    yUnits: PERCENT,
    yMax: 100,
    height,
    pick: visitMoment,
  };
  return (
    lines.length > 0 && card({ title, note: "all nodes together", half: true }, ...lineChart(plot))
  );
}

/** @param {Series[]} series @param {boolean} mixed Whether they are of several kinds. */
function nodeHeat(series, mixed) {
  const block = Math.ceil(series.length / MOST_HEAT_ROWS);
  const rows = [...groupBy(series.entries(), ([i]) => Math.floor(i / block)).values()].map(
    (pairs) => pairs.map(([, one]) => one),
  );
  const columns = 160;
  const step = (run.stop - run.start) / columns;
  /** @param {number} row @param {number} from @param {number} to */
  const mean = (row, from, to) => {
    const known = rows[row].map((one) => one.binned.mean(from, to)).filter(Number.isFinite);
    return sumOf(known, (value) => value) / known.length;
  };
  const labels = rows.map((row) =>
    row.length > 1
      ? `nodes ${row[0].node}–${row[row.length - 1].node}`
      : `node ${row[0].node}${mixed ? ` ${row[0].label}` : ""}`,
  );
  const notes = rows.map((_, row) => showShare(mean(row, run.start, run.stop)));
  /** @param {number} row @param {number} column */
  const value = (row, column) =>
    mean(row, run.start + column * step, run.start + (column + 1) * step);
  return heatMap({
    label: "Utilisation by node",
    rows: labels,
    notes,
    columns,
    value,
    axis: (pen, frame) => bottomAxis(pen, RUN_AXIS, frame),
    spot(row, column) {
      const time = run.start + (column + 0.5) * step;
      return {
        tip: tip(labels[row], [
          [`At ${showTime(time)}`, showShare(value(row, column))],
          ["Whole run", notes[row]],
        ]),
        click: visitMoment && (() => visitMoment(time)),
      };
    },
  });
}

/** @param {Series[]} series */
function nodesCard(series) {
  const own = series.filter((one) => one.type === "processor" && one.node >= 0);
  if (own.length === 0) return null;
  const choices = [...groupBy(own, (one) => one.label)];
  const together = choices.length > 1 && own.length <= 16 && run.format !== "otf2";
  if (together) choices.unshift(["All kinds", own]);
  const body = make("div");
  const show = (/** @type {number} */ i) =>
    body.replaceChildren(nodeHeat(choices[i][1], together && i === 0));
  const tools = [
    chooser(
      "Kind of processor",
      choices.map(([group]) => group),
      show,
    ),
  ];
  return card({ title: "Utilisation by node", note: "darker is busier", half: true, tools }, body);
}

/** The path's time by cause, as one bar. */
async function causeBar() {
  const steps = await loadTable("path_steps");
  const [cause, length] = [steps.numbers("cause"), steps.numbers("length_ns")];
  const parts = steps.words("cause").map((name) => ({ name, time: 0 }));
  cause.forEach((code, i) => (parts[code].time += length[i]));
  parts.sort((a, b) => b.time - a.time);
  const total = sumOf(parts, (part) => part.time);
  const entries = parts.map(({ name, time }) => ({
    label: `${name} ${showShare(time / total)}`,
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
      return part && { tip: tip(part.name, [["Time", showTime(part.time)]]) };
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
    .map(({ name, share }) => `${name} ${showShare(share)}`);
  return shares.length > 0 && make("p", "faint", `Queued behind: ${shares.join(", ")}`);
}

async function pathCard() {
  const profile = await loadTable("results/critical_profile");
  if (profile.rows === 0) return null;
  const guessed = sumOf(profile.records(), (row) => row.inferred_ns);
  const note = guessed ? `${showTime(guessed)} of it is inferred` : "what set the run time";
  const columns = ["name", "category", "time_ns", "share"];
  const table = sortableTable(profile, { columns, sort: "time_ns", limit: 8, pick: visitName });
  return card(
    { title: "Critical path", note, half: true },
    ...(await causeBar()),
    table,
    await queuesNote(),
  );
}

async function kindsCard() {
  const kinds = await loadTable("results/kinds");
  if (kinds.rows === 0) return null;
  const records = kinds.records();
  const choices = [...groupBy(records, (row) => String(row.category))];
  if (choices.length > 1)
    choices.unshift(["all categories", records.filter((kind) => !isEnclosing(kind))]);
  const columns = [
    "name",
    "category",
    "count",
    "running_ns",
    "total_ns",
    "mean_ns",
    "p50_ns",
    "p95_ns",
    "max_ns",
  ];
  const body = make("div");
  /** @param {number} i */
  const show = (i) =>
    body.replaceChildren(
      sortableTable(kinds, {
        columns,
        records: choices[i][1],
        sort: "running_ns",
        pick: visitName,
      }),
    );
  const tools = [
    chooser(
      "Category",
      choices.map(([category]) => showLabel(category)),
      show,
    ),
  ];
  const note = `running time leaves out ${run.format === "otf2" ? "nested regions" : "waits and nested work"}`;
  return card({ title: "Top work", note, tools }, body);
}

/** @param {Series[]} series */
async function memoryCard(series) {
  const memories = await loadTable("results/memories");
  const records = memories.records();
  const byKind = groupBy(records, (row) => row.kind);
  // Bytes need the size of every memory, and a long table is cut.
  const inBytes = memories.rows === memories.info.allRows;
  const lines = overAllNodes(series, "memory")
    .filter(({ binned }) => binned.peak > 0)
    .map(({ group, colour, binned }) => {
      const meanBytes = sumOf(byKind.get(group) ?? [], (row) => row.mean_bytes);
      const scale = inBytes ? meanBytes / binned.mean(run.start, run.stop) : 100;
      return { label: group, colour, ...cornersOf(binned, scale) };
    });
  if (lines.length === 0) return null;
  const yUnits = inBytes ? BYTES : PERCENT;
  const [fullest] = records.sort((a, b) => b.peak_bytes - a.peak_bytes);
  const note =
    fullest &&
    `largest peak: ${showBytes(fullest.peak_bytes)} in ${fullest.kind} of node ${fullest.node}`;
  const plot = { label: "Memory", lines, ...RUN_AXIS, yUnits, pick: visitMoment };
  return card({ title: "Memory", note, half: true }, ...lineChart(plot));
}

/**
 * A card with one table of /results; null if that is empty.
 * @param {string} name @param {Parameters<typeof card>[0]} heading
 * @param {import("./tables.js").TableOptions} options
 */
export async function tableCard(name, heading, options) {
  const table = await loadTable(`results/${name}`);
  return (options.records?.length ?? table.rows)
    ? card(heading, sortableTable(table, options))
    : null;
}

async function waitsCard() {
  const waits = await loadTable("results/wait_states");
  if (waits.rows === 0) return null;
  const summed = [...groupBy(waits.records(), (row) => `${row.pattern} ${row.name}`).values()].map(
    (alike) => ({
      ...alike[0],
      count: sumOf(alike, (row) => row.count),
      time_ns: sumOf(alike, (row) => row.time_ns),
    }),
  );
  const choices = [
    { columns: ["name", "pattern", "count", "time_ns"], records: summed },
    { columns: ["name", "pattern", "node", "count", "time_ns"] },
  ];
  const body = make("div");
  /** @param {number} i */
  const show = (i) =>
    body.replaceChildren(sortableTable(waits, { ...choices[i], sort: "time_ns", pick: visitName }));
  // The sums of a table that was cut would be too small.
  const isCut = waits.rows < waits.info.allRows;
  const choice = chooser("Grouping", ["all nodes", "by node"], show, Number(isCut));
  const note = "time lost waiting for others";
  return card({ title: "Wait states", note, half: true, tools: [!isCut && choice] }, body);
}

async function callTreeCard() {
  const paths = (await loadRecords("results/call_paths")).sort((a, b) => a.path - b.path);
  /** @type {import("./flames.js").Frame} */
  const root = { name: "all locations", size: 0, facts: [], children: [] };
  const frames = new Map([[-1, root]]);
  for (const { path, parent, name, inclusive_ns: size, ...own } of paths) {
    /** @type {import("./flames.js").Frame} */
    const frame = {
      name,
      size,
      facts: [
        ["Itself", showTime(own.exclusive_ns)],
        ["Visits", showCount(own.visits)],
        ["Imbalance", `${showTime(own.imbalance_ns)}, on node ${own.max_node}`],
      ],
      children: [],
    };
    frames.get(parent)?.children.push(frame);
    frames.set(path, frame);
  }
  root.size = sumOf(root.children, (frame) => frame.size);
  const note = "time summed over all locations";
  return root.size > 0 && card({ title: "Call tree", note }, flameGraph(root, showTime));
}

export function outliersCard() {
  const columns = ["name", "node", "kind", "reason", "ratio", "excess_ns", "start_ns", "stop_ns"];
  const heading = { title: "Fell behind", note: "nodes and processors, against their peers" };
  return tableCard("outliers", heading, { columns, pick: visitName });
}

export async function runCards() {
  const [series, provenance] = await Promise.all([allSeries, loadRecords("results/provenance")]);
  const sources = provenance.filter((row) => row.provenance);
  return Promise.all([
    runTiles(series),
    utilisationCard(series),
    nodesCard(series),
    pathCard(),
    waitsCard(),
    matrixCard(),
    outliersCard(),
    kindsCard(),
    callTreeCard(),
    memoryCard(series),
    tableCard(
      "provenance",
      { title: "By source line", half: true },
      {
        columns: ["provenance", "tasks", "task_ns", "runtime_ns", "transfer_bytes"],
        sort: "task_ns",
        records: sources,
      },
    ),
  ]);
}

export async function faultBanner() {
  const damage = (await loadRecords("results/faults")).filter((row) => row.severity !== "note");
  if (run.complete && damage.length === 0) return null;
  const kinds = [...new Set(damage.map((row) => row.kind))].join(", ");
  const lead = run.complete ? "Damaged input was repaired" : "This run is incomplete";
  const rest = kinds ? `: ${kinds}. See Faults, below.` : ".";
  return make("p", run.complete ? "banner" : "banner bad", make("b", "", lead), rest);
}

export async function closingCards() {
  const inputs = await loadTable("run/inputs");
  const paths = inputs.words("path").slice(0, 4);
  const others = inputs.info.allRows - paths.length;
  const origin = (await loadRecords("run/facts")).filter(({ key }) =>
    /^(host|slurm_job)/.test(key),
  );
  const pairs = [...(await loadRecords("run/labels")), ...origin];
  const about = factList([
    ["Inputs", paths.join(", ") + (others > 0 ? ` and ${showCount(others)} more` : "")],
    ...pairs.map(({ key, value }) => /** @type {[string, string]} */ ([key, value])),
    ["Report by", `tracesweep ${run.version}`],
  ]);
  const columns = ["kind", "severity", "input", "count", "first_offset", "description"];
  return present([
    await tableCard("faults", { title: "Faults" }, { columns }),
    card({ title: "About" }, about),
  ]);
}
