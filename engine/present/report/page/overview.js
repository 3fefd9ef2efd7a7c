// The overview of a Legion or OTF2 run: the answers first, and then what it did.

import { clamp, groupBy, loadRecords, loadTable, run, sumOf } from "./blocks.js";
import { outliersCard, tableCard } from "./cards.js";
import { bottomAxis, heatMap, lineChart } from "./charts.js";
import { allSeries, cornersOf } from "./curves.js";
import { card, choiceCard, make, tile, tip } from "./dom.js";
import {
  delaysCard,
  efficiencyCard,
  findingsCard,
  memoryLinesCard,
  summedBy,
  unfinishedCards,
} from "./findings.js";
import { flameGraph } from "./flames.js";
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
import { iterationsCard } from "./iterations.js";
import { matrixCard } from "./matrix.js";
import { opportunitiesCard } from "./opportunities.js";
import { pathCard } from "./path.js";
import { visitMoment, visitName } from "./places.js";
import { sortableTable } from "./tables.js";
import { isEnclosing } from "./trace.js";

/**
 * @typedef {import("./blocks.js").Cells} Cells
 * @typedef {import("./curves.js").Series} Series
 */

const RUN_AXIS = { from: run.start, to: Math.max(run.stop, run.start + 1), units: TIME };
const MOST_HEAT_ROWS = 128;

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
    .slice(0, 4);
  const [loop] = await loadRecords("results/loop");
  const noun = run.format === "otf2" ? "location" : "processor";
  return make(
    "div",
    "tiles",
    tile("Run time", showTime(run.stop - run.start), showMany(run.records, "record")),
    loop &&
      tile(
        "Start-up",
        showTime(loop.start_ns - run.start),
        `${showShare((loop.start_ns - run.start) / (run.stop - run.start))} of the run`,
      ),
    tile("Nodes", showCount(nodes.size), showMany(processors.info.allRows, noun)),
    ...uses.map(({ label, mean }) => tile(label, showShare(mean), "mean utilisation")),
    top && tile("Top of the path", top.name, `${showShare(top.share)} of the run`),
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
        click: visitMoment && (() => visitMoment?.(time)),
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
  return choiceCard(
    { title: "Utilisation by node", note: "a stronger blue is busier", half: true },
    choices.map(([label, alike]) => ({ label, draw: () => [nodeHeat(alike, alike === own)] })),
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
  const options = { columns, sort: "running_ns", pick: visitName };
  const note = `running time leaves out ${run.format === "otf2" ? "nested regions" : "waits and nested work"}`;
  return choiceCard(
    { title: "Top work", note },
    choices.map(([category, alike]) => ({
      label: showLabel(category),
      draw: () => [sortableTable(kinds, { ...options, records: alike })],
    })),
  );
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

async function waitsCard() {
  const waits = await loadTable("results/wait_states");
  if (waits.rows === 0) return null;
  const common = { sort: "time_ns", limit: 6, pick: visitName };
  const records = summedBy(waits.records(), ["pattern", "name"], ["count", "time_ns"]).map(
    (row) => ({ ...row, node: -1 }),
  );
  const summed = { ...common, columns: ["name", "pattern", "count", "time_ns"], records };
  const byNode = { ...common, columns: ["name", "pattern", "node", "count", "time_ns"] };
  return choiceCard({ title: "Wait states", note: "time lost waiting for others", half: true }, [
    // The sums of a table that was cut would be too small.
    waits.rows === waits.info.allRows && {
      label: "all nodes",
      draw: () => [sortableTable(waits, summed)],
    },
    { label: "by node", draw: () => [sortableTable(waits, byNode)] },
  ]);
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

/** The first screen, which is shown before the other cards' tables are read. */
export async function leadingCards() {
  const cards = [findingsCard(), allSeries.then(runTiles), unfinishedCards(), iterationsCard()];
  return (await Promise.all(cards)).flat();
}

export async function furtherCards() {
  const sources = loadRecords("results/provenance").then((rows) =>
    rows.filter((row) => row.provenance),
  );
  return Promise.all([
    pathCard(),
    efficiencyCard(),
    opportunitiesCard(),
    delaysCard(),
    waitsCard(),
    allSeries.then(utilisationCard),
    allSeries.then(nodesCard),
    outliersCard(),
    kindsCard(),
    callTreeCard(),
    matrixCard(),
    allSeries.then(memoryCard),
    memoryLinesCard(),
    tableCard(
      "provenance",
      { title: "All work by source line", half: true },
      {
        columns: ["provenance", "tasks", "task_ns", "runtime_ns", "transfer_bytes"],
        sort: "task_ns",
        records: await sources,
      },
    ),
  ]);
}
