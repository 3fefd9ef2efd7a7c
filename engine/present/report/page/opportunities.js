// What a change would gain: curves of a run's predicted time, and the tables that `whatif` wrote.

import { groupBy, loadRecords, maxOf, run } from "./blocks.js";
import { tableCard } from "./cards.js";
import { box, chart, dot, leftAxis, polyline, put } from "./charts.js";
import { ACCENT, INK, RULE, colourOf } from "./colours.js";
import { card, faint, make, nameLink, swatch, tile, tip } from "./dom.js";
import { TIME, showCount, showShare, showSigned, showTime } from "./format.js";
import { visitName } from "./places.js";

/** @typedef {import("./blocks.js").Cells} Cells */

const CURVE_HEIGHT = 130;

/** A factor of the running time, as a speed. @param {number} factor */
const showSpeed = (factor) => (factor === 0 ? "∞" : `${showCount(1 / factor)}×`);

/** @param {number} predicted @param {number} observed */
function showChange(predicted, observed) {
  const change = predicted - observed;
  return `${showSigned(change, showTime)} (${showSigned(change / observed, showShare)})`;
}

/**
 * The axis is even in the work's time, in which the curve is made of straight pieces; a bend is
 * where the critical path moves to other work.
 * @param {Cells[]} points @param {{from: number, to: number}} range
 */
function speedChart(points, range) {
  const [{ name }] = points;
  const slowest = maxOf(points, (point) => point.factor);
  return chart(`Predicted run time against the speed of ${name}`, CURVE_HEIGHT, (pen, width) => {
    const frame = { left: 52, right: width - 12, top: 8, bottom: CURVE_HEIGHT - 22 };
    const up = leftAxis(pen, { ...range, units: TIME }, frame);
    /** @param {number} factor */
    const across = (factor) => frame.right - (factor / slowest) * (frame.right - frame.left);
    for (const factor of [2, 1, 0.5, 0.25, 0]) {
      box(pen, RULE, Math.round(across(factor)), frame.top, 1, frame.bottom - frame.top + 4);
      put(pen, showSpeed(factor), across(factor), frame.bottom + 12, { align: "center" });
    }
    const corners = points.map((point) => [across(point.factor), up(point.predicted_ns)]);
    polyline(pen, ACCENT, corners);
    corners.forEach(([x, y], i) =>
      points[i].factor === 1 ? dot(pen, INK, x, y, 4) : dot(pen, ACCENT, x, y, 2.5),
    );
    return (x) => {
      const distance = (/** @type {Cells} */ point) => Math.abs(across(point.factor) - x);
      const [{ factor, predicted_ns: predicted }] = [...points].sort(
        (a, b) => distance(a) - distance(b),
      );
      return {
        tip: tip(name, [
          ["Speed", showSpeed(factor)],
          ["Run time", showTime(predicted)],
          ["Change", showChange(predicted, run.stop - run.start)],
        ]),
      };
    };
  });
}

export function opportunitiesCard() {
  const points = run.speedCurves ?? [];
  if (run.whyNoPredictions)
    return make("p", "banner", `There are no predictions and no slack: ${run.whyNoPredictions}`);
  if (points.length === 0) return null;
  const to = maxOf(points, (point) => point.predicted_ns);
  const least = to - maxOf(points, (point) => to - point.predicted_ns);
  // One scale for all, so that the steepest curve is the best chance.
  const range = { from: Math.max(least - (to - least) / 10, 0), to };
  const visit = visitName;
  /** @param {Cells[]} own */
  const twiceAsFast = (own) => own.find((point) => point.factor === 0.5)?.predicted_ns;
  const curves = [...groupBy(points, (point) => String(point.name))];
  curves.sort((a, b) => twiceAsFast(a[1]) - twiceAsFast(b[1]));
  const charts = curves.map(([name, own]) => {
    own.push({ name, factor: 1, predicted_ns: run.stop - run.start });
    own.sort((a, b) => a.factor - b.factor);
    return make(
      "div",
      "",
      make("p", "entry", swatch(colourOf(name)), nameLink(name, visit && (() => visit(name)))),
      faint(`twice as fast: ${showChange(twiceAsFast(own), run.stop - run.start)}`),
      speedChart(own, range),
    );
  });
  const note = "the predicted run time against the speed of one kind of work; the dot is this run";
  return card({ title: "Opportunities", note }, make("div", "multiples", ...charts));
}

/** For the file that `whatif -o` wrote. @param {Cells} prediction */
export async function predictionCards({ observed_ns: observed, predicted_ns: predicted }) {
  const changes = (await loadRecords("results/scenario")).map(({ change }) => change);
  const headline = `With ${changes.join(" and ")}, the run would take ${showTime(predicted)}: ${showChange(predicted, observed)}.`;
  const headings = {
    gain_half_ns: "Gain if twice as fast",
    gain_all_ns: "Gain if it took no time",
    least_ns: "Least slack",
  };
  return Promise.all([
    changes.length > 0 && make("p", "banner verdict", headline),
    make(
      "div",
      "tiles",
      tile("Observed", showTime(observed), "run time"),
      changes.length > 0 && tile("Predicted", showTime(predicted), "run time"),
    ),
    tableCard(
      "opportunities",
      { title: "Opportunities", note: "what each change would gain" },
      {
        columns: ["name", "category", "gain_half_ns", "gain_all_ns"],
        sort: "gain_half_ns",
        headings,
      },
    ),
    tableCard(
      "slack",
      { title: "Slack", note: "how late any of its calls could be at no cost", half: true },
      { columns: ["name", "category", "running_ns", "least_ns"], sort: "running_ns", headings },
    ),
  ]);
}
