// The overview of a Massif run: heap curves, and a flame graph of any detailed snapshot.

import { groupBy, loadRecords, loadTable, lowerBound, maxOf, run, sumOf } from "./blocks.js";
import { tableCard } from "./cards.js";
import { lineChart } from "./charts.js";
import { ACCENT, NEUTRAL, nthColour } from "./colours.js";
import { Curve, cornersOf } from "./curves.js";
import { card, chooser, make, present, tile } from "./dom.js";
import { findingsCard, memoryLinesCard } from "./findings.js";
import { flameGraph } from "./flames.js";
import { BYTES, PLAIN, TIME, showBytes, showCount, showMany, showScaled } from "./format.js";
import { update, view, watch } from "./state.js";

/**
 * @typedef {import("./blocks.js").Cells} Cells
 * @typedef {import("./flames.js").Frame} Frame
 */

const CLOCKS = new Map([
  ["i", { label: "instructions", units: PLAIN, scale: 1 }],
  ["ms", { label: "time", units: TIME, scale: 1e6 }],
  ["B", { label: "bytes allocated and freed", units: BYTES, scale: 1 }],
]);

const MOST_CURVES = 200;

/** @param {Cells} process */
const clockOf = (process) =>
  CLOCKS.get(process.time_unit) ?? { label: "an unknown clock", units: PLAIN, scale: 1 };
/** @param {Cells} snapshot */
const totalOf = (snapshot) => snapshot.heap_bytes + snapshot.extra_bytes + snapshot.stack_bytes;
/** @param {Cells} process @param {number} time */
const showClock = (process, time) =>
  showScaled(time * clockOf(process).scale, clockOf(process).units) +
  (process.time_unit === "i" ? " instructions" : "");

/** As in ms_print, each snapshot holds until the next. @param {number[]} x @param {number[]} y */
function heldBetween(x, y) {
  return cornersOf(new Curve([...x, x[x.length - 1]], y), 1);
}

/** @param {import("./blocks.js").Table} entries @param {number} node @param {number} snapshot */
function readTree(entries, node, snapshot) {
  const [nodes, snapshots] = [entries.numbers("node"), entries.numbers("snapshot")];
  let row = lowerBound(nodes, node);
  while (nodes[row] === node && snapshots[row] !== snapshot) row++;
  /** @type {Frame[]} */
  const stack = [];
  for (; nodes[row] === node && snapshots[row] === snapshot; row++) {
    const { depth, function: name, file, line, bytes } = entries.record(row);
    if (depth === 0 && stack.length > 0) break;
    stack[depth] = {
      name: name === "???" && file ? `??? (in ${file})` : name,
      size: bytes,
      facts: [["Where", line ? `${file}:${line}` : file]],
      children: [],
    };
    stack[depth - 1]?.children.push(stack[depth]);
  }
  return stack.at(0);
}

/** @param {Cells} process @param {Cells[]} snapshots @param {Cells[]} trees @param {Cells} [chosen] */
function processChart(process, snapshots, trees, chosen) {
  const { units, scale } = clockOf(process);
  const x = snapshots.map((one) => one.time * scale);
  const layers = [
    { label: "with stacks", colour: "#e08a1e", y: snapshots.map(totalOf) },
    {
      label: "with overhead",
      colour: NEUTRAL,
      y: snapshots.map((one) => one.heap_bytes + one.extra_bytes),
    },
    { label: process.measure, colour: ACCENT, y: snapshots.map((one) => one.heap_bytes) },
  ];
  const lines = layers
    .filter(({ y }, i) => i === 2 || y.some((value, k) => value !== layers[i + 1].y[k]))
    .map((layer) => ({ ...layer, ...heldBetween(x, layer.y) }));
  const dots = trees.map((one) => ({
    x: one.time * scale,
    y: totalOf(one),
    chosen: one === chosen,
  }));
  /** @param {number} time */
  const pick = (time) => {
    const distance = (/** @type {Cells} */ one) => Math.abs(one.time * scale - time);
    const [nearest] = [...trees].sort((a, b) => distance(a) - distance(b));
    if (nearest) update({ snapshot: nearest.snapshot });
  };
  const to = x[x.length - 1];
  return lineChart({
    label: "Heap",
    lines,
    from: 0,
    to,
    units,
    yUnits: BYTES,
    height: 220,
    dots,
    pick,
  });
}

/** @param {Cells} process @param {Cells[]} snapshots @param {import("./blocks.js").Table} entries */
function snapshotCards(process, snapshots, entries) {
  const [first, last] = [process.node, process.node + 1].map((node) =>
    lowerBound(entries.numbers("node"), node),
  );
  const held = new Set(entries.numbers("snapshot").subarray(first, last));
  const trees = snapshots.filter((one) => held.has(one.snapshot));
  const chosen =
    [view.snapshot, process.sites_snapshot]
      .map((id) => trees.find((one) => one.snapshot === id))
      .find(Boolean) ?? trees.at(0);
  const curve =
    process.measure !== "xtree" &&
    snapshots.length > 0 &&
    card(
      {
        title: `Heap of ${process.input}`,
        note: `over ${clockOf(process).label}; click a dot for its tree`,
      },
      ...processChart(process, snapshots, trees, chosen),
      make(
        "p",
        "faint",
        present([process.command, process.options !== "(none)" && process.options]).join(" · "),
      ),
    );
  const root = chosen && readTree(entries, process.node, chosen.snapshot);
  if (!chosen || !root) return [curve];
  const body = flameGraph(
    root,
    chosen.metric.endsWith("Bk") ? (n) => showMany(n, "block") : showBytes,
  );
  const pruned =
    run.treeEntriesLeftOut > 0 &&
    make(
      "p",
      "faint",
      `The ${showCount(run.treeEntriesLeftOut)} smallest entries of all trees are left out.`,
    );
  const labels = trees.map(
    (one) =>
      one.metric ||
      `Snapshot ${one.snapshot}${one.peak ? " (peak)" : ""}: ${showBytes(totalOf(one))} at ${showClock(process, one.time)}`,
  );
  const choose = (/** @type {number} */ i) =>
    trees[i] !== chosen && update({ snapshot: trees[i].snapshot });
  const tools = [chooser("Snapshot", labels, choose, trees.indexOf(chosen))];
  const note = `${trees.length === 1 ? `${labels[0]}; ` : ""}the code that allocated, and under it its callers`;
  return [curve, card({ title: "Flame graph", note, tools }, body, pruned)];
}

/** One chart for each clock, since their times cannot share an axis. @param {Cells[]} processes @param {Map<number, Cells[]>} curves */
function processesCards(processes, curves) {
  const timed = processes.filter((one) => one.measure !== "xtree" && curves.has(one.node));
  if (timed.length < 2) return [];
  return [...groupBy(timed, (one) => one.time_unit).values()].map((alike) => {
    const { label, units, scale } = clockOf(alike[0]);
    const lines = alike.slice(0, MOST_CURVES).map(({ node, input }, i) => {
      const snapshots = curves.get(node) ?? [];
      const x = snapshots.map((one) => one.time * scale);
      return {
        label: input,
        colour: nthColour(i),
        fill: 0,
        ...heldBetween(x, snapshots.map(totalOf)),
      };
    });
    const to = maxOf(lines, (line) => line.x[line.x.length - 1]);
    const title =
      alike.length > MOST_CURVES ? `The ${MOST_CURVES} largest processes` : "Each process";
    const plot = { label: title, lines, from: 0, to, units, yUnits: BYTES };
    return card({ title, note: `over ${label}`, half: true }, ...lineChart(plot));
  });
}

/**
 * Massif's last snapshot falls at an arbitrary moment, so its whole heap says nothing of a leak.
 * What the growing lines still hold does.
 * @param {Cells} largest @param {Cells[]} growing
 */
function finalTile(largest, growing) {
  if (growing.length === 0)
    return tile("In the last snapshot", showBytes(largest.final_bytes), "no line keeps growing");
  const held = showBytes(sumOf(growing, (row) => row.final_bytes));
  return tile("Still held at the end", held, `by ${showMany(growing.length, "growing line")}`);
}

/** @param {Cells[]} processes Largest first. */
async function heapTiles([largest, ...others]) {
  const [spread] = await loadRecords("results/heap_spread");
  const count = run.tables["results/heap_processes"].allRows;
  const growing = (await loadRecords("results/memory_lines")).filter((row) => row.growing);
  const timed = largest.measure !== "xtree";
  return make(
    "div",
    "tiles",
    timed &&
      tile(
        "Peak",
        showBytes(largest.largest_bytes),
        `at ${showClock(largest, largest.largest_time)}`,
      ),
    tile("Processes", showCount(count), showMany(run.records, "snapshot")),
    others.length > 0 && tile("Largest", largest.input, largest.command),
    spread?.processes > 1 &&
      tile(
        "Median peak",
        showBytes(spread.median_bytes),
        `smallest ${showBytes(spread.min_bytes)}`,
      ),
    timed && finalTile(largest, growing),
  );
}

/** @param {Cells} process */
async function siteCards({ node }) {
  /** @param {string} name */
  const own = async (name) =>
    (await loadRecords(`results/${name}`)).filter((row) => row.node === node);
  return Promise.all([
    tableCard(
      "heap_functions",
      { title: "Functions", note: "self is what a function allocated itself" },
      {
        columns: ["function", "peak_self_bytes", "peak_bytes", "max_bytes", "final_bytes"],
        headings: { final_bytes: "In the last tree" },
        sort: "peak_self_bytes",
        records: await own("heap_functions"),
      },
    ),
    tableCard(
      "heap_growth",
      { title: "Steady growth" },
      {
        columns: ["function", "file", "line", "first_bytes", "final_bytes", "rises", "steps"],
        headings: { first_bytes: "At first", final_bytes: "Still held at the end" },
        sort: "final_bytes",
        records: await own("heap_growth"),
      },
    ),
  ]);
}

export async function heapCards() {
  const processes = await loadRecords("results/heap_processes");
  if (processes.length === 0) return [];
  // An xtree file's largest figure is a total over time, not a peak.
  const peakOf = (/** @type {Cells} */ one) => (one.measure === "xtree" ? -1 : one.largest_bytes);
  processes.sort((a, b) => peakOf(b) - peakOf(a));
  const snapshots = (await loadRecords("results/heap_snapshots")).sort((a, b) => a.time - b.time);
  const curves = groupBy(snapshots, (one) => Number(one.node));
  const entries = await loadTable("tree_entries");
  const detail = make("div", "stack");
  const current = () => processes.find((one) => one.node === view.process) ?? processes[0];
  /** @param {number} i */
  const choose = (i) =>
    processes[i] !== current() && update({ process: processes[i].node, snapshot: -1 });
  const labels = processes.map((one) => `${one.input} (${showBytes(one.largest_bytes)})`);
  const picker = chooser("Process", labels, choose, processes.indexOf(current()));
  async function show() {
    const process = current();
    const sites = await siteCards(process);
    const cards = snapshotCards(process, curves.get(process.node) ?? [], entries);
    picker.selectedIndex = processes.indexOf(process);
    detail.replaceChildren(...present([...cards, ...sites]));
  }
  watch(["process", "snapshot"], show);
  await show();
  const pickerRow =
    processes.length > 1 && make("label", "group", make("h2", "", "Process"), picker);
  return [
    await findingsCard(),
    await heapTiles(processes),
    await memoryLinesCard(),
    ...processesCards(processes, curves),
    pickerRow,
    detail,
  ];
}
