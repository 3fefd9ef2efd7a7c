// The overview of a trend: a history of runs, or their scaling.

import { maxOf } from "./blocks.js";
import { tableCard } from "./cards.js";
import { chart, columnChart, dot, leftAxis, polyline, put } from "./charts.js";
import { ACCENT, BETTER, NEUTRAL, WORSE } from "./colours.js";
import { card, legend, make, tip } from "./dom.js";
import { PERCENT, TIME, showCount, showMany, showShare, showTime } from "./format.js";

/** @typedef {import("./blocks.js").Cells} Cells */

const SCALING_HEIGHT = 200;

/** @param {Cells} one */
const fileOf = ({ input }) => input.split("/").filter(Boolean).at(-1) ?? "";

/** @param {Cells} one */
function trendTip(one) {
  const scales = one.scaling !== "none";
  return tip(one.input, [
    ["Labels", one.labels],
    ["Nodes", showCount(one.nodes)],
    ["Run time", showTime(one.run_ns)],
    ["An iteration", one.iteration_ns > 0 && showTime(one.iteration_ns)],
    ["Speed-up", scales && `${showCount(one.speedup)}×`],
    ["Efficiency", scales && showShare(one.efficiency)],
    ["Change", one.detail],
  ]);
}

/** A change counts by the time of an iteration, where the runs have any. @param {Cells[]} runs @param {number} i */
function isSlower(runs, i) {
  const column =
    runs[i].iteration_ns > 0 && runs[i - 1]?.iteration_ns > 0 ? "iteration_ns" : "run_ns";
  return runs[i][column] > runs[i - 1]?.[column];
}

/** @param {Cells[]} runs @param {string} title @param {string} column @param {(one: Cells) => string} nameOf */
function timesCard(runs, title, column, nameOf) {
  const yMax = maxOf(runs, (one) => one[column]);
  if (yMax === 0) return null;
  const columns = runs.map((one, at) => {
    const changeColour = isSlower(runs, at) ? WORSE : BETTER;
    const colour = one.changed ? changeColour : ACCENT;
    return {
      at,
      value: one[column],
      colour,
      isMarked: one.changed > 0,
      spot: () => ({ tip: trendTip(one) }),
    };
  });
  const plot = { label: title, columns, count: runs.length, yMax, yUnits: TIME };
  const marks = [
    { label: "became slower", colour: WORSE },
    { label: "became faster", colour: BETTER },
  ].filter(({ colour }) => columns.some((one) => one.colour === colour));
  return card(
    { title, half: true },
    columnChart({ ...plot, nameOf: (at) => nameOf(runs[at]) }, SCALING_HEIGHT),
    marks.length > 0 && legend(marks),
  );
}

/** @param {Cells[]} runs @param {string} size The column in which they differ. */
function scalingCard(runs, size) {
  const bySize = [...runs].sort((a, b) => a[size] - b[size]);
  const logSize = (/** @type {Cells} */ one) => Math.log(Math.max(one[size], 1));
  const [least, most] = [bySize[0], bySize[bySize.length - 1]].map(logSize);
  const canvas = chart("Scaling efficiency", SCALING_HEIGHT, (pen, width) => {
    const frame = { left: 62, right: width - 12, top: 14, bottom: SCALING_HEIGHT - 22 };
    const to =
      100 *
      Math.max(
        1,
        maxOf(runs, (one) => one.efficiency || 0),
      );
    const up = leftAxis(pen, { from: 0, to, units: PERCENT }, frame);
    /** @param {Cells} one */
    const across = (one) =>
      frame.left +
      20 +
      ((logSize(one) - least) / (most - least || 1)) * (frame.right - frame.left - 40);
    polyline(
      pen,
      NEUTRAL,
      [frame.left, frame.right].map((x) => [x, up(100)]),
    );
    polyline(
      pen,
      ACCENT,
      bySize.map((one) => [across(one), up(100 * one.efficiency)]),
    );
    for (const one of bySize) {
      dot(pen, ACCENT, across(one), up(100 * one.efficiency), 4);
      put(pen, showCount(one[size]), across(one), frame.bottom + 12, { align: "center" });
    }
    return (x) => {
      const [nearest] = [...bySize].sort(
        (a, b) => Math.abs(across(a) - x) - Math.abs(across(b) - x),
      );
      return { tip: trendTip(nearest) };
    };
  });
  const key = legend([
    { label: "measured", colour: ACCENT },
    { label: "ideal", colour: NEUTRAL },
  ]);
  const note = `${runs[0].scaling} scaling, against the number of ${size}`;
  return card({ title: "Scaling efficiency", note, half: true }, canvas, key);
}

/** @param {Cells[]} runs @param {boolean} scales @param {(one: Cells) => string} nameOf */
function trendBanner(runs, scales, nameOf) {
  const noted = runs.filter((one) => one.detail && (scales || one.changed));
  const lines = noted.map((one) => make("p", "", make("b", "", `${nameOf(one)}: `), one.detail));
  const last = runs.reduce((a, b) => (b.processors > a.processors ? b : a));
  const headline = scales
    ? `On ${showMany(last.nodes, "node")} with ${showMany(last.processors, "processor")}, ${last.scaling} scaling is ${showShare(last.efficiency)} efficient.`
    : `${noted.length ? showMany(noted.length, "change") : "No change"} in ${showMany(runs.length, "run")}.`;
  return make("div", `banner verdict ${noted.length ? "" : "good"}`, headline, ...lines);
}

/** @param {Cells[]} runs The rows of /results/trend. */
export function trendCards(runs) {
  const scales = runs[0].scaling !== "none";
  const size = runs.some((one) => one.nodes !== runs[0].nodes) ? "nodes" : "processors";
  /** @param {Cells} one */
  const nameOf = (one) => (scales ? `${one[size]} ${size}` : one.labels || fileOf(one));
  const figures = scales ? ["speedup", "efficiency"] : ["changed"];
  const columns = [
    "index",
    "input",
    "labels",
    "nodes",
    "run_ns",
    "iterations",
    "iteration_ns",
    ...figures,
    "cause",
    "line",
  ];
  return Promise.all([
    trendBanner(runs, scales, nameOf),
    scales && scalingCard(runs, size),
    timesCard(runs, "Time of an iteration", "iteration_ns", nameOf),
    timesCard(runs, "Run time", "run_ns", nameOf),
    tableCard(
      "trend",
      { title: "Runs" },
      {
        columns,
        limit: 20,
        headings: { input: "File", run_ns: "Run time", iteration_ns: "An iteration" },
      },
    ),
  ]);
}
