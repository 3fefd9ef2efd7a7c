// Utilisation over time, for each kind of processor, memory and channel.

import { loadTable, lowerBound, run } from "./blocks.js";
import { NEUTRAL, groupColour } from "./colours.js";

/** A step function that gives its mean over any stretch in logarithmic time. */
export class Curve {
  /**
   * It is values[i] from times[i] to times[i + 1], and unknown outside.
   * @param {ArrayLike<number>} times @param {ArrayLike<number>} values
   */
  constructor(times, values) {
    this.times = times;
    this.values = values;
    this.areas = new Float64Array(times.length);
    this.peak = 0;
    for (let i = 0; i + 1 < times.length; i++) {
      this.areas[i + 1] = this.areas[i] + values[i] * (times[i + 1] - times[i]);
      this.peak = Math.max(this.peak, values[i]);
    }
  }

  /** @param {number} time */
  areaUntil(time) {
    const i = Math.max(lowerBound(this.times, time) - 1, 0);
    return this.areas[i] + this.values[i] * (time - this.times[i]);
  }

  /** With half as many steps, which is easier on the eye in a small chart. */
  halved() {
    const times = Array.from(this.times).filter(
      (_, i) => i % 2 === 0 || i === this.times.length - 1,
    );
    return new Curve(
      times,
      times.slice(1).map((time, i) => this.mean(times[i], time) || 0),
    );
  }

  /** NaN if none of the stretch is known. @param {number} from @param {number} to */
  mean(from, to) {
    from = Math.max(from, this.times[0]);
    to = Math.min(to, this.times[this.times.length - 1]);
    return to > from ? Math.max(this.areaUntil(to) - this.areaUntil(from), 0) / (to - from) : NaN;
  }
}

/**
 * @typedef {object} Series
 * @property {string} type processor, memory or channel.
 * @property {string} group The kind.
 * @property {string} label
 * @property {string} colour
 * @property {boolean} application Whether it counts only the time in application code.
 * @property {number} node -1 for all together.
 * @property {Curve} binned The fraction in use, from the results.
 * @property {Curve} [exact] From the items, once they are loaded; for memories, in bytes.
 */

/** @returns {Promise<Series[]>} */
async function readSeries() {
  const bins = await loadTable("use_bins");
  const [group, type, node, start, length] = ["group", "type", "node", "start_ns", "length_ns"].map(
    (name) => bins.numbers(name),
  );
  const [parts, ownParts] = [bins.numbers("parts"), bins.numbers("application_parts")];
  const kindsWithRuntime = new Set(group.filter((_, i) => parts[i] !== ownParts[i]));
  /** @type {Series[]} */
  const series = [];
  for (let begin = 0, end = 0; begin < bins.rows; begin = end) {
    while (group[end] === group[begin] && node[end] === node[begin] && type[end] === type[begin])
      end++;
    const times = [...start.subarray(begin, end), start[end - 1] + length[end - 1]];
    const [all, own] = [parts, ownParts].map(
      (column) =>
        new Curve(
          times,
          column.subarray(begin, end).map((value) => value / 1e8),
        ),
    );
    const kind = bins.text("group", begin);
    const common = { type: bins.text("type", begin), group: kind, node: node[begin] };
    // A traced process is always in some region, if only MPI_Wait, so that alone says little.
    if (run.format === "otf2" && common.type === "processor") {
      series.push({
        ...common,
        label: `${kind} computing`,
        colour: groupColour(kind),
        application: true,
        binned: own,
      });
      if (kindsWithRuntime.has(group[begin]))
        series.push({
          ...common,
          label: `${kind} in any region`,
          colour: NEUTRAL,
          application: false,
          binned: all,
        });
    } else {
      series.push({
        ...common,
        label: kind,
        colour: groupColour(kind),
        application: false,
        binned: all,
      });
    }
  }
  return series;
}

export const allSeries = readSeries();

/** The corners of a step function, for a line chart. @param {Curve} curve @param {number} scale */
export function cornersOf({ times, values }, scale) {
  const x = [];
  const y = [];
  for (let i = 0; i + 1 < times.length; i++) {
    x.push(times[i], times[i + 1]);
    y.push(values[i] * scale, values[i] * scale);
  }
  return { x, y };
}
