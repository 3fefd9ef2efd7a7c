// The durations of the iterations: of one run, or of compared runs side by side.

import { groupBy, loadRecords, loadTable, maxOf, run } from "./blocks.js";
import { columnChart } from "./charts.js";
import { ACCENT, CAUTION, NEUTRAL, START_UP, WORSE } from "./colours.js";
import { card, faint, legend, make, nameLink, tip } from "./dom.js";
import { TIME, capitalised, showMany, showTime } from "./format.js";
import { visitPlace } from "./places.js";

/** @typedef {import("./blocks.js").Cells} Cells */

/** @param {Cells} iteration */
const durationOf = (iteration) => iteration.stop_ns - iteration.start_ns;

/** @param {Cells} iteration */
export function iterationTip(iteration) {
  const { index, outlier, periodic, excess_ns: excess, name, line, node } = iteration;
  return tip(`Iteration ${index}`, [
    ["Duration", showTime(durationOf(iteration))],
    [outlier ? "Outlier" : "Warm-up", excess > 0 && `${showTime(excess)} lost`],
    [periodic ? "Rarer step" : "Made long by", name],
    ["Line", line],
    ["Node", node >= 0 && String(node)],
  ]);
}

/** @param {Cells} iteration @param {string} usual */
function iterationColour({ outlier, periodic, warm_up: warmUp }, usual) {
  if (outlier) return WORSE;
  if (warmUp) return START_UP;
  return periodic ? CAUTION : usual;
}

/** @param {Cells[]} iterations @param {Cells[]} all Those that share its axes. @param {string} colour */
function iterationChart(iterations, all, colour) {
  const visit = visitPlace;
  return columnChart({
    label: "Duration of each iteration",
    count: maxOf(all, (one) => one.index) + 1,
    yMax: maxOf(all, durationOf),
    yUnits: TIME,
    columns: iterations.map((one) => ({
      at: one.index,
      value: durationOf(one),
      colour: iterationColour(one, colour),
      isMarked: one.outlier > 0,
      spot: () => ({ tip: iterationTip(one), click: visit && (() => visit(one)) }),
    })),
  });
}

/** @param {import("./blocks.js").Table} table */
function iterationKey(table) {
  const kinds = [
    { column: "outlier", label: "outlier", colour: WORSE },
    { column: "warm_up", label: "warm-up", colour: START_UP },
    { column: "periodic", label: "has a rarer step, such as a checkpoint", colour: CAUTION },
  ];
  const used = kinds.filter(({ column }) => table.numbers(column).some(Boolean));
  const isThinned = table.rows < table.info.allRows;
  return [
    used.length > 0 && legend(used),
    isThinned && make("p", "faint", "Of each few iterations, the longest is shown."),
  ];
}

export async function iterationsCard() {
  const table = await loadTable("results/iterations");
  const [loop] = await loadRecords("results/loop");
  if (table.rows === 0 || !loop) return null;
  const iterations = table.records();
  const parts = [
    `${showTime(loop.start_ns - run.start)} of start-up`,
    `${showMany(loop.iterations, "iteration")} of typically ${showTime(loop.typical_ns)}`,
    `${showTime(run.stop - loop.stop_ns)} after them`,
  ];
  const note = parts.join(", then ") + (visitPlace ? "; click one to zoom to it" : "");
  return card(
    { title: "Iterations", note },
    iterationChart(iterations, iterations, ACCENT),
    ...iterationKey(table),
  );
}

/** The baseline of median run time beside the candidate, on the same axes. @param {Cells[]} runs */
export async function comparedIterationsCard(runs) {
  const table = await loadTable("results/compared_iterations");
  if (table.rows === 0) return null;
  const ofRun = groupBy(table.records(), (one) => Number(one.run));
  const baselines = runs.slice(0, -1).sort((a, b) => a.run_ns - b.run_ns);
  const shown = [baselines[(baselines.length - 1) >> 1], runs[runs.length - 1]];
  const all = shown.flatMap(({ index }) => ofRun.get(index) ?? []);
  const charts = shown.map((one) =>
    make(
      "div",
      "",
      make(
        "p",
        "",
        make("b", "", `${capitalised(one.run)} `),
        nameLink(one.input),
        faint(` ${showMany(one.iterations, "iteration")}`),
      ),
      iterationChart(ofRun.get(one.index) ?? [], all, one.run === "baseline" ? NEUTRAL : ACCENT),
    ),
  );
  return card(
    { title: "Iterations", note: "on the same scale" },
    make("div", "multiples pair", ...charts),
    ...iterationKey(table),
  );
}
