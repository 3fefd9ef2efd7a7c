// Where everything is on the timeline: its rows from top to bottom, and time from left to right.

import { clamp, groupBy, lowerBound } from "./blocks.js";
import { byId } from "./dom.js";
import { WHOLE_RUN, update, view } from "./state.js";
import { trace } from "./trace.js";

/**
 * @typedef {import("./blocks.js").Cells} Cells
 * @typedef {import("./curves.js").Series} Series
 * @typedef {object} Row A group's heading with its graph, or a track.
 * @property {string} key Its name in the URL; empty if it does not fold.
 * @property {string} label
 * @property {number} node
 * @property {number} indent
 * @property {number} height
 * @property {boolean} open
 * @property {Series[]} [series]
 * @property {Cells} [track]
 * @property {number} top
 */

const WIDEST_GUTTER = 220;
export const AXIS_HEIGHT = 24;
export const STRIP_HEIGHT = 18;
const LEVEL_HEIGHT = 15;
const ROW_MARGIN = 2;
/** A deep row shows this many levels in full, and squeezes the others. */
const FULL_LEVELS = { processor: 5, memory: 2, channel: 2 };
const SQUEEZED_HEIGHT = 36;
/** With more rows than this, nodes start folded, so that one screen compares many of them. */
const MOST_OPEN_TRACKS = 600;

export const stage = {
  width: 0,
  height: 0,
  /** The width of the rows' labels. */
  gutter: 0,
  /** The height of the axis and the strips under it, which do not scroll. */
  header: AXIS_HEIGHT,
  iterationsTop: AXIS_HEIGHT,
  /** @type {Row[]} */
  rows: [],
  /** @type {number[]} */
  bottoms: [],
  /** Each track's row, or the heading that hides it. @type {Map<number, Row>} */
  rowOfTrack: new Map(),
  /** @type {Map<number, Row>} */
  rowOfNode: new Map(),
  /** By node and type. @type {Map<string, Series[]>} */
  series: new Map(),
};

/** The timeline's tab must be in front. */
export function measureStage() {
  stage.width = byId("scroller").clientWidth;
  stage.height = byId("scroller").clientHeight;
  stage.gutter = Math.min(WIDEST_GUTTER, Math.round(stage.width * 0.27));
}

/** @param {Series[]} series */
export function adoptSeries(series) {
  stage.series = groupBy(series, ({ node, type }) => `${node} ${type}`);
}

/** The top of a level, from the top of its row. @param {Cells} track @param {boolean} enlarged @param {number} level */
export function levelOffset({ type, levels }, enlarged, level) {
  const full = enlarged ? 400 : FULL_LEVELS[/** @type {keyof FULL_LEVELS} */ (type)];
  const thin = Math.min(levels <= full + 2 ? LEVEL_HEIGHT : 6, SQUEEZED_HEIGHT / (levels - full));
  return (
    ROW_MARGIN + Math.min(level, full) * LEVEL_HEIGHT + (level > full ? (level - full) * thin : 0)
  );
}

/** @param {Cells} track @param {boolean} enlarged */
function trackHeight(track, enlarged) {
  return Math.ceil(levelOffset(track, enlarged, Math.max(track.levels, 1))) + ROW_MARGIN;
}

/** @param {string} key @param {boolean} usual */
function isOpenByDefault(key, usual) {
  return key.startsWith("t") || !view.groups ? usual : view.groups === "open";
}

/** A channel's full name does not fit beside its row. @param {Cells} track */
function trackLabel({ name, kind, type, node }) {
  if (type !== "channel") return name || kind;
  return (name || kind)
    .replace(/^copy from /, "")
    .replace(" to ", " → ")
    .replaceAll(`node ${node} `, "");
}

/** @param {string[]} keys */
export function toggleRows(...keys) {
  const toggled = new Set(view.toggled.split(",").filter(Boolean));
  for (const key of keys) if (!toggled.delete(key)) toggled.add(key);
  update({ toggled: [...toggled].join() });
}

export function arrangeRows() {
  const toggled = new Set(view.toggled.split(","));
  /** @param {string} key @param {boolean} usual */
  const isOpen = (key, usual) => isOpenByDefault(key, usual) !== toggled.has(key);
  Object.assign(stage, { rows: [], bottoms: [], rowOfTrack: new Map(), rowOfNode: new Map() });
  stage.iterationsTop = AXIS_HEIGHT + (trace.path.rows ? STRIP_HEIGHT : 0);
  stage.header = stage.iterationsTop + (trace.iterations.rows ? STRIP_HEIGHT : 0);

  /** @param {Omit<Row, "top">} fields @param {Cells[]} tracks */
  function add(fields, tracks) {
    const row = { ...fields, top: stage.bottoms.at(-1) ?? 0 };
    stage.rows.push(row);
    stage.bottoms.push(row.top + row.height);
    for (const { track } of tracks) stage.rowOfTrack.set(track, row);
    return row;
  }
  /** @param {Cells[]} tracks @param {number} indent */
  function addTracks(tracks, indent) {
    for (const track of tracks) {
      const key = trackHeight(track, true) > trackHeight(track, false) ? `t${track.track}` : "";
      const open = key !== "" && isOpen(key, false);
      const label = trackLabel(track);
      add({ key, label, node: track.node, indent, height: trackHeight(track, open), open, track }, [
        track,
      ]);
    }
  }
  /** @param {number} node @param {string} type */
  const graph = (node, type) => ({ node, series: stage.series.get(`${node} ${type}`) ?? [] });

  if (trace.nodes.size > 1)
    add(
      {
        key: "",
        label: "All nodes",
        indent: 0,
        height: 56,
        open: false,
        ...graph(-1, "processor"),
      },
      [],
    );
  for (const [node, tracks] of trace.nodes) {
    const byType = groupBy(tracks, (track) => String(track.type));
    const open = isOpen(`n${node}`, trace.tracks.length <= MOST_OPEN_TRACKS);
    const height = tracks.length === 1 ? 20 : 42;
    const label = [`Node ${node}`, trace.nodeAt.get(node)?.name].filter(Boolean).join(" · ");
    const heading = { key: `n${node}`, label, indent: 0, height, open };
    stage.rowOfNode.set(node, add({ ...heading, ...graph(node, "processor") }, tracks));
    if (!open) continue;
    addTracks(byType.get("processor") ?? [], 1);
    for (const [type, title] of [
      ["memory", "Memories"],
      ["channel", "Channels"],
    ]) {
      const [key, own] = [type[0] + node, byType.get(type)];
      if (!own) continue;
      const section = {
        key,
        label: title,
        indent: 1,
        height: 24,
        open: isOpen(key, trace.nodes.size <= 2),
      };
      if (add({ ...section, ...graph(node, type) }, own).open) addTracks(own, 2);
    }
  }
}

/** The top of a row on the canvas. @param {Row} row */
export const rowY = (row) => stage.header + row.top - view.scroll;

/** @param {number} y */
export function rowAt(y) {
  return y < stage.header
    ? undefined
    : stage.rows.at(lowerBound(stage.bottoms, y - stage.header + view.scroll + 0.5));
}

export function visibleRows() {
  const [first, last] = [1, stage.height - stage.header].map((y) =>
    lowerBound(stage.bottoms, view.scroll + y),
  );
  return stage.rows.slice(first, last + 1);
}

/** The top and the height of a finest item on the canvas, or of the heading that hides it. @param {number} item */
export function itemBand(item) {
  const row = /** @type {Row} */ (stage.rowOfTrack.get(trace.items.track[item]));
  if (!row.track) return [rowY(row), row.height];
  const level = trace.items.lane[item] >> 1;
  const top = levelOffset(row.track, row.open, level);
  return [rowY(row) + top, Math.max(levelOffset(row.track, row.open, level + 1) - top - 1, 1)];
}

export const plotWidth = () => Math.max(stage.width - stage.gutter, 1);
export const pixelTime = () => (view.to - view.from) / plotWidth();
/** @param {number} time */
export const timeX = (time) => stage.gutter + (time - view.from) / pixelTime();
/** @param {number} x */
export const timeAt = (x) => view.from + (x - stage.gutter) * pixelTime();

/** Shows a stretch of time, or the nearest that lies within the run. @param {number} from @param {number} to */
export function showTimes(from, to) {
  const whole = WHOLE_RUN.to - WHOLE_RUN.from;
  const length = Math.round(clamp(to - from, Math.min(100, whole), whole));
  const start = Math.round(clamp((from + to - length) / 2, WHOLE_RUN.from, WHOLE_RUN.to - length));
  update({ from: start, to: start + length });
}

/** @param {number} factor Below 1 zooms in. */
export function zoomBy(factor, around = (view.from + view.to) / 2) {
  if (factor < 1 && view.to - view.from <= 100) return;
  showTimes(around - (around - view.from) * factor, around + (view.to - around) * factor);
}

/** Fills most of the view with a stretch. @param {number} start @param {number} stop */
export function zoomTo(start, stop) {
  showTimes(start - (stop - start) / 8, stop + (stop - start) / 8);
}

/** Moves the view no more than it takes to see a stretch well. @param {number} start @param {number} stop */
export function revealTimes(start, stop) {
  const [length, shown] = [stop - start, view.to - view.from];
  const wanted =
    length < shown / 150 ? Math.max(length, 20) * 25 : length > shown ? length * 1.25 : shown;
  if (wanted !== shown || start < view.from || stop > view.to)
    showTimes((start + stop - wanted) / 2, (start + stop + wanted) / 2);
}

/** Unfolds and scrolls until a finest item's row shows. @param {number} item */
export function revealRow(item) {
  const hiding = () => stage.rowOfTrack.get(trace.items.track[item]);
  for (let row = hiding(); row && !row.track; row = hiding()) toggleRows(row.key);
  const [top, height] = itemBand(item);
  if (top < stage.header || top + height > stage.height)
    update({ scroll: Math.max(0, Math.round(view.scroll + top - stage.height / 2)) });
}
