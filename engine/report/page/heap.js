// The overview of a Massif run: heap curves, and a flame graph of any detailed snapshot.

import { groupBy, loadRecords, loadTable, lowerBound, maxOf, run } from "./blocks.js";
import { box, chart, lineChart, put } from "./charts.js";
import { ACCENT, INK, NEUTRAL, colourOf, groupColour } from "./colours.js";
import { card, chooser, faint, make, present, tile, tip } from "./dom.js";
import {
  BYTES,
  PLAIN,
  TIME,
  showBytes,
  showCount,
  showMany,
  showScaled,
  showShare,
} from "./format.js";
import { tableCard } from "./overview.js";
import { update, view, watch } from "./state.js";

/**
 * @typedef {import("./blocks.js").Cells} Cells
 * @typedef {{name: string, place: string, bytes: number, depth: number, parent?: Frame, callers: Frame[]}} Frame
 */

const CLOCKS = new Map([
  ["i", { label: "instructions", units: PLAIN, scale: 1 }],
  ["ms", { label: "time", units: TIME, scale: 1e6 }],
  ["B", { label: "bytes allocated and freed", units: BYTES, scale: 1 }],
]);
const FRAME_HEIGHT = 19;
const MOST_FRAME_LEVELS = 40;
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
    const parent = stack[depth - 1];
    stack[depth] = {
      name,
      place: line ? `${file}:${line}` : file,
      bytes,
      depth,
      parent,
      callers: [],
    };
    parent?.callers.push(stack[depth]);
  }
  return stack.at(0);
}

/** The frames that are wide enough to see, as shares of the width. @param {Frame} focus */
function placeFrames(focus) {
  const placed = [{ frame: focus, x: 0, wide: 1, level: 0 }];
  for (const { frame, x, wide, level } of placed) {
    // In some files the parts add up to more than the whole.
    const whole = Math.max(
      frame.bytes,
      frame.callers.reduce((sum, one) => sum + one.bytes, 0),
    );
    let at = x;
    for (const caller of level + 1 < MOST_FRAME_LEVELS ? frame.callers : []) {
      const share = (wide * caller.bytes) / whole;
      if (share > 0.0004) placed.push({ frame: caller, x: at, wide: share, level: level + 1 });
      at += share;
    }
  }
  return placed;
}

/** @param {HTMLElement} host @param {Frame} root @param {Frame} focus @param {(size: number) => string} show */
function showFlames(host, root, focus, show) {
  const placed = placeFrames(focus);
  const height = (maxOf(placed, (one) => one.level) + 1) * FRAME_HEIGHT;
  const canvas = chart("Flame graph", height, (pen, width) => {
    for (const { frame, x, wide, level } of placed) {
      const [left, top, across] = [x * width, level * FRAME_HEIGHT, wide * width];
      const colour =
        frame === root || /^in \d+ places?, /.test(frame.name) ? "#d5dae2" : colourOf(frame.name);
      box(pen, colour, left, top, Math.max(across - 1, 0.5), FRAME_HEIGHT - 1);
      const label = `${frame.name}  (${show(frame.bytes)})`;
      if (across > 28)
        put(pen, label, left + 4, top + FRAME_HEIGHT / 2, { colour: INK, width: across - 8 });
    }
    return (x, y) => {
      const level = Math.floor(y / FRAME_HEIGHT);
      const hit = placed.find(
        (one) => one.level === level && x / width >= one.x && x / width < one.x + one.wide,
      );
      if (!hit) return undefined;
      const { name, place, bytes, depth } = hit.frame;
      const next = hit.frame === focus ? root : hit.frame;
      return {
        tip: tip(name, [
          ["Where", place],
          ["Held", `${show(bytes)} (${showShare(bytes / root.bytes)})`],
          ["Depth", String(depth)],
        ]),
        click: () => showFlames(host, root, next, show),
      };
    };
  });
  const deeper =
    height === MOST_FRAME_LEVELS * FRAME_HEIGHT && " The tree goes on below the last row.";
  const hint = `Click a frame to zoom in${focus === root ? "" : ", or the top one to go back"}.${deeper || ""}`;
  const pruned =
    run.treeEntriesLeftOut > 0 &&
    ` The ${showCount(run.treeEntriesLeftOut)} smallest entries of all trees are left out.`;
  host.replaceChildren(canvas, make("p", "faint", hint, pruned));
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
    .map((layer) => ({ ...layer, x }));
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
      make("p", "faint", `${process.command}  ${process.options}`),
    );
  const root = chosen && readTree(entries, process.node, chosen.snapshot);
  if (!chosen || !root) return [curve];
  const body = make("div");
  showFlames(
    body,
    root,
    root,
    chosen.metric.endsWith("Bk") ? (n) => showMany(n, "block") : showBytes,
  );
  const labels = trees.map(
    (one) =>
      one.metric ||
      `Snapshot ${one.snapshot}${one.peak ? " (peak)" : ""}: ${showBytes(totalOf(one))} at ${showClock(process, one.time)}`,
  );
  const choose = (/** @type {number} */ i) =>
    trees[i] !== chosen && update({ snapshot: trees[i].snapshot });
  const tools = [chooser("Snapshot", labels, choose, trees.indexOf(chosen))];
  const note = "the code that allocated, and under it its callers";
  return [
    curve,
    card(
      { title: "Flame graph", note, tools: [trees.length === 1 && faint(labels[0]), ...tools] },
      body,
    ),
  ];
}

/** One chart for each clock, since their times cannot share an axis. @param {Cells[]} processes @param {Map<number, Cells[]>} curves */
function processesCards(processes, curves) {
  const timed = processes.filter((one) => one.measure !== "xtree" && curves.has(one.node));
  if (timed.length < 2) return [];
  return [...groupBy(timed, (one) => one.time_unit).values()].map((alike) => {
    const { label, units, scale } = clockOf(alike[0]);
    const lines = alike.slice(0, MOST_CURVES).map(({ node, input }) => {
      const snapshots = curves.get(node) ?? [];
      const x = snapshots.map((one) => one.time * scale);
      return { label: input, colour: groupColour(input), fill: 0, x, y: snapshots.map(totalOf) };
    });
    const to = maxOf(lines, (line) => line.x[line.x.length - 1]);
    const title =
      alike.length > MOST_CURVES ? `The ${MOST_CURVES} largest processes` : "Each process";
    const plot = { label: title, lines, from: 0, to, units, yUnits: BYTES };
    return card({ title, note: `over ${label}`, half: true }, ...lineChart(plot));
  });
}

/** @param {Cells[]} processes Largest first. */
async function heapTiles([largest, ...others]) {
  const [spread] = await loadRecords("results/heap_spread");
  const count = run.tables["results/heap_processes"].allRows;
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
    timed && tile("Held at the end", showBytes(largest.final_bytes), largest.input),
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
        sort: "peak_self_bytes",
        records: await own("heap_functions"),
      },
    ),
    tableCard(
      "heap_growth",
      { title: "Steady growth" },
      {
        columns: ["function", "file", "line", "first_bytes", "final_bytes", "rises", "steps"],
        sort: "final_bytes",
        records: await own("heap_growth"),
      },
    ),
  ]);
}

export async function heapCards() {
  const processes = await loadRecords("results/heap_processes");
  if (processes.length === 0) return [];
  processes.sort((a, b) => b.largest_bytes - a.largest_bytes);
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
  return [await heapTiles(processes), ...processesCards(processes, curves), pickerRow, detail];
}
