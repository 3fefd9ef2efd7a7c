// The overview of a comparison: the verdict, the causes as a waterfall, and both runs' curves.

import { groupBy, loadRecords, maxOf, run, sumOf } from "./blocks.js";
import { outliersCard, tableCard } from "./cards.js";
import { bottomAxis, box, chart, lineChart, put } from "./charts.js";
import { ACCENT, BETTER, FAINT, INK, NEUTRAL, WORSE } from "./colours.js";
import { Curve, cornersOf } from "./curves.js";
import { card, make, present, tile, tip } from "./dom.js";
import {
  BYTES,
  PERCENT,
  TIME,
  showIn,
  showLabel,
  showMany,
  showShare,
  showSigned,
} from "./format.js";
import { comparedIterationsCard } from "./iterations.js";
import { nameWithin } from "./names.js";

/**
 * @typedef {import("./blocks.js").Cells} Cells
 * @typedef {{name: string, from: number, to: number, colour: string, figure: string, detail?: string}} Bar
 */

const MOST_CAUSES = 10;
const BAR_PITCH = 26;
const VERDICT_TONES = new Map([
  ["regression", "bad"],
  ["no_regression", "good"],
  ["improvement", "good"],
]);

/** From the baseline through each cause to the candidate. @param {Cells} comparison @param {Cells[]} causes @returns {Bar[]} */
function waterfallBars({ unit, baseline, candidate }, causes) {
  /** @param {number} value */
  const show = (value) => showIn(value, unit);
  const all = causes.map(({ name, line, detail, ...cells }) => ({
    name: line && run.format === "legion" ? `${name} at ${line}` : name,
    detail,
    delta: cells[`delta_${unit}`],
  }));
  const visible = maxOf(all, (part) => Math.abs(part.delta)) / 200;
  const largest = new Set(
    [...all].sort((a, b) => Math.abs(b.delta) - Math.abs(a.delta)).slice(0, MOST_CAUSES),
  );
  const parts = all.filter((part) => largest.has(part) && Math.abs(part.delta) > visible);
  const rest = candidate - baseline - sumOf(parts, (part) => part.delta);
  if (rest) parts.push({ name: "(all the rest)", detail: "", delta: rest });
  let at = baseline;
  return [
    { name: "Baseline", from: 0, to: baseline, colour: NEUTRAL, figure: show(baseline) },
    ...parts.map(({ name, detail, delta }) => ({
      name,
      detail,
      from: at,
      to: (at += delta),
      colour: delta > 0 ? WORSE : BETTER,
      figure: showSigned(delta, show),
    })),
    { name: "Candidate", from: 0, to: candidate, colour: ACCENT, figure: show(candidate) },
  ];
}

/** @param {Cells} comparison @param {Cells[]} causes */
function waterfallCard(comparison, causes) {
  const bars = waterfallBars(comparison, causes);
  const bottom = bars.length * BAR_PITCH;
  const to = maxOf(bars, (bar) => bar.to);
  const units = comparison.unit === "ns" ? TIME : BYTES;
  const canvas = chart("Waterfall", bottom + 24, (pen, width) => {
    const left = Math.min(width / 3, maxOf(bars, (bar) => pen.measureText(bar.name).width) + 20);
    const place = bottomAxis(
      pen,
      { from: 0, to, units },
      { left, right: width - 80, top: 0, bottom },
    );
    bars.forEach((bar, i) => {
      const [low, high] = [place(bar.from), place(bar.to)].sort((a, b) => a - b);
      const y = i * BAR_PITCH;
      if (i + 1 < bars.length) box(pen, FAINT, place(bar.to) - 0.5, y + 4, 1, BAR_PITCH);
      box(pen, bar.colour, low, y + 4, Math.max(high - low, 1.5), BAR_PITCH - 8);
      put(pen, nameWithin(bar.name, left - 10), left - 8, y + BAR_PITCH / 2, {
        colour: INK,
        align: "right",
        width: left - 10,
      });
      put(pen, bar.figure, high + 6, y + BAR_PITCH / 2, { colour: INK });
    });
    return (_, y) => {
      const bar = bars[Math.floor(y / BAR_PITCH)];
      return bar && { tip: tip(bar.name, [[bar.figure, bar.detail || " "]]) };
    };
  });
  return card(
    { title: "From baseline to candidate", note: `by ${showLabel(comparison.basis)}` },
    canvas,
  );
}

async function curveCards() {
  const bins = await loadRecords("results/utilization_curves");
  const to = maxOf(bins, (bin) => bin.stop_ns);
  return [...groupBy(bins, (bin) => bin.group)].map(([group, ofGroup]) => {
    const lines = [...groupBy(ofGroup, (bin) => bin.run)].map(([label, own]) => {
      const times = [own[0].start_ns, ...own.map((bin) => bin.stop_ns)];
      const curve = new Curve(
        times,
        own.map((bin) => (run.format === "otf2" ? bin.application : bin.value)),
      );
      return { label, colour: label === "baseline" ? "#8b96a5" : ACCENT, ...cornersOf(curve, 100) };
    });
    const title = `${group} utilisation`;
    const plot = { label: title, lines, from: 0, to, units: TIME, yUnits: PERCENT, yMax: 100 };
    return card(
      { title, note: run.format === "otf2" ? "computing" : "", half: true },
      ...lineChart(plot),
    );
  });
}

/** @param {Cells} comparison */
function diffTiles({ unit, baseline, baselines, candidate, delta, threshold }) {
  const what = unit === "ns" ? "run time" : "peak heap";
  /** @param {number} value */
  const show = (value) => showIn(value, unit);
  return make(
    "div",
    "tiles",
    tile(
      "Baseline",
      show(baseline),
      baselines > 1 ? `mean ${what} of ${showMany(baselines, "run")}` : what,
    ),
    tile("Candidate", show(candidate), what),
    tile("Change", showSigned(delta, show), showSigned(delta / baseline, showShare)),
    tile("Noise", show(threshold), "a smaller change does not count"),
  );
}

/** @param {Cells} comparison @param {Cells} [cause] The one most to blame. */
function verdictBanner({ verdict, headline, summary = "", advice }, cause) {
  const hasChanged = verdict === "regression" || verdict === "improvement";
  const where = cause?.line ? ` (${cause.line})` : "";
  const lines = [
    hasChanged && cause?.detail && `Main cause: ${cause.name}${where}: ${cause.detail}`,
    ...summary.split("\n"),
    advice,
  ];
  const paragraphs = present(lines).map((line) => make("p", "", line));
  return make(
    "div",
    `banner verdict ${VERDICT_TONES.get(verdict) ?? ""}`,
    make("span", "headline", headline),
    ...paragraphs,
  );
}

/** @param {string} unit */
function runsCard(unit) {
  const times = unit === "ns" ? ["run_ns", "start_up_ns", "iterations", "iteration_ns"] : [];
  const headings = { run: "", input: "File", run_ns: "Run time", iteration_ns: "An iteration" };
  const columns = ["run", "input", "labels", "nodes", ...times];
  return tableCard("compared_runs", { title: "Runs" }, { columns, headings });
}

export async function diffCards() {
  const [comparison] = await loadRecords("results/comparison");
  if (!comparison) return [];
  const { unit } = comparison;
  const causes = await loadRecords("results/causes");
  const caveats = await loadRecords("results/caveats");
  const changed = (await loadRecords("results/changes")).filter((row) => row.trend !== "same");
  const failed = (await loadRecords("results/checks")).filter((row) => !row.passed);
  const runs = await loadRecords("results/compared_runs");
  const figures = ["baseline", "candidate", "delta"].map((name) => `${name}_${unit}`);
  const split = unit === "ns" ? ["more_calls_ns", "slower_calls_ns"] : [];
  return Promise.all([
    verdictBanner(comparison, causes[0]),
    ...caveats.map(({ text }) => make("p", "banner", text)),
    runsCard(unit),
    comparedIterationsCard(runs),
    comparison.basis !== "none" && diffTiles(comparison),
    causes.length > 0 && waterfallCard(comparison, causes),
    tableCard(
      "causes",
      { title: "Causes", note: "most to blame first" },
      { columns: ["name", "line", ...figures, ...split, "detail"] },
    ),
    ...(await curveCards()),
    outliersCard(),
    tableCard(
      "checks",
      { title: "Failed checks" },
      { columns: ["rule", "line", "name", "message"], records: failed },
    ),
    tableCard(
      "changes",
      { title: "What changed", note: "by more than its noise" },
      {
        columns: ["name", "category", "metric", "baseline", "candidate", "trend"],
        records: changed,
      },
    ),
  ]);
}
