// Figures for any stretch of time, from the finest items.

import { yieldToBrowser, groupBy, run } from "./blocks.js";
import { Curve } from "./curves.js";
import { SPAN, WAIT, trace } from "./trace.js";

/**
 * @typedef {import("./curves.js").Series} Series
 * @typedef {{ups: number[], downs: number[]}} Edges The times at which a count rises and falls.
 */

/**
 * Calls `step` with each new value of the count, in order of time.
 * @param {Edges[]} parts @param {(time: number, count: number) => void} step
 */
function sweepEdges(parts, step) {
  const [ups, downs] = /** @type {const} */ (["ups", "downs"]).map((side) => {
    const times = new Float64Array(parts.reduce((sum, part) => sum + part[side].length, 0));
    parts.reduce((at, part) => (times.set(part[side], at), at + part[side].length), 0);
    return times.sort();
  });
  for (let up = 0, down = 0; up < ups.length || down < downs.length;) {
    const time = Math.min(
      up < ups.length ? ups[up] : Infinity,
      down < downs.length ? downs[down] : Infinity,
    );
    while (up < ups.length && ups[up] === time) up++;
    while (down < downs.length && downs[down] === time) down++;
    step(time, up - down);
  }
}

/** @param {number} track @param {(item: number) => void} visit */
function eachItemOf(track, visit) {
  for (const { begin, end } of trace.items.lanes.get(track) ?? [])
    for (let i = begin; i < end; i++) visit(i);
}

/**
 * When a track is busy: the union of its outermost spans, less their waits. With `application`, it
 * is when the innermost span is application code.
 * @param {number} track @param {boolean} application
 */
function busyEdges(track, application) {
  const { items, details } = trace;
  const [parent, own] = [details.numbers("parent"), details.numbers("application")];
  const counts = (/** @type {number} */ span) => (span < 0 ? 0 : application ? own[span] : 1);
  /** @type {Edges[]} */
  const [work, busy] = [0, 1].map(() => ({ ups: [], downs: [] }));
  eachItemOf(track, (i) => {
    if (items.type[i] !== SPAN && items.type[i] !== WAIT) return;
    const change = (items.type[i] === SPAN ? counts(i) : 0) - counts(parent[i]);
    if (change === 0) return;
    work.ups.push(change > 0 ? items.start[i] : items.stop(i));
    work.downs.push(change > 0 ? items.stop(i) : items.start[i]);
  });
  sweepEdges([work], (time, count) => {
    const wasBusy = busy.ups.length > busy.downs.length;
    if (wasBusy ? count <= 0 : count > 0) (wasBusy ? busy.downs : busy.ups).push(time);
  });
  return busy;
}

/** @param {(step: (time: number, value: number) => void) => void} produce */
function curveOverRun(produce) {
  const times = [run.start];
  const values = [0];
  produce((time, value) => {
    times.push(Math.max(time, run.start));
    values.push(value);
  });
  times.push(Math.max(run.stop, times[times.length - 1]));
  return new Curve(times, values);
}

/** @param {number[]} tracks */
function liveBytesCurve(tracks) {
  const bytes = trace.details.numbers("bytes");
  /** @type {[number, number][]} */
  const changes = [];
  for (const track of tracks)
    eachItemOf(track, (i) =>
      changes.push([trace.items.start[i], bytes[i]], [trace.items.stop(i), -bytes[i]]),
    );
  changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  let live = 0;
  return curveOverRun((step) => changes.forEach(([time, change]) => step(time, (live += change))));
}

/**
 * Gives each series a curve that is exact at any zoom. Merged items cannot give one, and only the
 * results know where a damaged node's log ends; such runs keep their bins.
 * @param {Series[]} series
 */
export async function refineSeries(series) {
  const whole = trace.items.scale === 0 && !run.timeline?.tracksLeftOut;
  if (!whole || (!run.complete && trace.nodes.size > 1)) return;
  const ofKind = groupBy(trace.tracks, ({ type, kind }) => `${type} ${kind} -1`);
  const ofNode = groupBy(trace.tracks, ({ type, kind, node }) => `${type} ${kind} ${node}`);
  /** Each track's edges serve its node's curve and the overall one. @type {Map<string, Edges>} */
  const known = new Map();
  for (const one of series) {
    const members = (one.node < 0 ? ofKind : ofNode).get(`${one.type} ${one.group} ${one.node}`);
    const tracks = members?.map(({ track }) => track) ?? [];
    /** @type {Edges[]} */
    const parts = [];
    for (const track of one.type === "memory" ? [] : tracks) {
      const key = `${track} ${one.application}`;
      parts.push(known.get(key) ?? busyEdges(track, one.application));
      known.set(key, parts[parts.length - 1]);
      await yieldToBrowser();
    }
    one.exact =
      one.type === "memory"
        ? liveBytesCurve(tracks)
        : curveOverRun((step) =>
            sweepEdges(parts, (time, count) => step(time, count / tracks.length)),
          );
    await yieldToBrowser();
  }
}

/**
 * Running time within a stretch, by kind of work, longest first. A merged item counts under its
 * main name.
 * @param {number} from @param {number} to
 */
export function topWork(from, to) {
  const { items, details } = trace;
  const [parent, idle] = [details.numbers("parent"), details.numbers("idle_ns")];
  const categories = items.table.words("category");
  /** @type {Map<number, number>} */
  const times = new Map();
  /** @param {number} item @param {number} time */
  const credit = (item, time) => {
    const key = items.name[item] * categories.length + items.category[item];
    times.set(key, (times.get(key) ?? 0) + time);
  };
  // A single span across an end of the stretch gets its overlap, less that of its children and
  // waits. Any other item has its own running time.
  const isCut = (/** @type {number} */ i) =>
    items.count[i] === 1 && (items.start[i] < from || items.stop(i) > to);
  for (let i = 0; i < items.rows; i++) {
    const overlap = Math.min(items.stop(i), to) - Math.max(items.start[i], from);
    if (overlap <= 0 || (items.type[i] !== SPAN && items.type[i] !== WAIT)) continue;
    const covered = overlap * items.density(i);
    if (items.type[i] === SPAN)
      credit(i, isCut(i) ? covered : covered - (idle[i] * overlap) / items.length[i]);
    if (parent[i] >= 0 && isCut(parent[i])) credit(parent[i], -covered);
  }
  return [...times]
    .filter(([, time]) => time > 0)
    .map(([key, time]) => ({
      name: items.table.words("name")[Math.floor(key / categories.length)],
      category: categories[key % categories.length],
      time,
    }))
    .sort((a, b) => b.time - a.time);
}

/** About how many pieces of these nodes touch a stretch. @param {number} from @param {number} to @param {number[]} nodes The first and the last. */
function piecesWithin(from, to, [first, last]) {
  const { items } = trace;
  let pieces = 0;
  for (const { track, node } of trace.tracks) {
    for (const lane of node >= first && node <= last ? (items.lanes.get(track) ?? []) : []) {
      const [begin, end] = items.within(lane, from, to);
      for (let i = begin; i < end; i++) {
        const overlap = Math.max(Math.min(items.stop(i), to) - Math.max(items.start[i], from), 0);
        pieces += Math.ceil((items.count[i] * (overlap + 1)) / (items.length[i] + 1));
      }
    }
  }
  return pieces;
}

/**
 * The command for a report of as much of a view, around its middle, as needs no merging.
 * @param {number} from @param {number} to @param {number[]} nodes The first and the last.
 */
export function sliceCommand(from, to, nodes) {
  [from, to] = [Math.max(from, run.start), Math.min(to, run.stop)];
  const middle = (from + to) / 2;
  let reach = (to - from) / 2;
  // The count is an estimate, so leave a margin.
  while (reach > 1 && piecesWithin(middle - reach, middle + reach, nodes) > run.sliceItems * 0.6)
    reach /= 2;
  const grain = 10 ** Math.max(Math.floor(Math.log10(reach)) - 2, 0);
  const [start, stop] = [middle - reach, middle + reach].map(
    (ns) => `${(Math.round(ns / grain) * grain) / 1e6}ms`,
  );
  const path = (run.runPath || "RUN").replace(/^-/, "./-");
  const quoted = /^[\w./:@%+=,-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
  const range = [...new Set(nodes)].join("-");
  return `tracesweep report ${quoted} --start-trim ${start} --stop-trim ${stop} --nodes ${range} -o slice.html`;
}
