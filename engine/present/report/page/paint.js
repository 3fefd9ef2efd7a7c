// Paints one frame of the timeline.

import { maxOf, run } from "./blocks.js";
import { box, penFor, put } from "./charts.js";
import { FAINT, GROUND, INK, NEUTRAL, PAPER, RULE } from "./colours.js";
import { TIME, showBytes, showShare, showTime, ticksBetween } from "./format.js";
import { nameWithin } from "./names.js";
import {
  drawHighlights,
  drawIterations,
  drawPath,
  drawPathStrip,
  drawSelection,
  isPathShown,
} from "./overlay.js";
import { Raster } from "./raster.js";
import {
  AXIS_HEIGHT,
  STRIP_HEIGHT,
  plotWidth,
  rowY,
  stage,
  timeAt,
  timeX,
  visibleRows,
} from "./rows.js";
import { view } from "./state.js";
import { isItem, trace } from "./trace.js";

/**
 * @typedef {CanvasRenderingContext2D} Pen
 * @typedef {import("./rows.js").Row} Row
 * @typedef {import("./curves.js").Series} Series
 */

const UNKNOWN_SHADE = "#7d889866";
/** In pixels. Each step costs a search of the curve, and a finer one looks no different. */
const GRAPH_STEP = 2;
/** Text is the dearest part of a frame, so only the widest items get it. */
const MOST_CAPTIONS = 600;

/** @type {Raster | undefined} */
let raster;

/** @param {Series} series */
const curveOf = (series) => series.exact ?? series.binned;

/** A series' mean over a stretch, as text. @param {Series} series @param {number} from @param {number} to */
export function showMean(series, from, to) {
  const mean = curveOf(series).mean(from, to);
  return series.type === "memory" && series.exact ? showBytes(mean) : showShare(mean);
}

/** Memories are mostly far from full, so their graph is scaled to its peak. @param {Pen} pen @param {Row} row @param {Series[]} all */
function drawGraph(pen, row, all) {
  const bottom = rowY(row) + row.height - 1;
  const full = all[0]?.type === "memory" ? maxOf(all, (series) => curveOf(series).peak) : 1;
  for (const series of all.filter((one) => curveOf(one).peak > 0)) {
    const curve = curveOf(series);
    const heights = Array.from({ length: Math.ceil(plotWidth() / GRAPH_STEP) + 1 }, (_, i) => {
      const [from, to] = [
        timeAt(stage.gutter + (i - 0.5) * GRAPH_STEP),
        timeAt(stage.gutter + (i + 0.5) * GRAPH_STEP),
      ];
      return Math.round(Math.min(curve.mean(from, to) / full || 0, 1) * (row.height - 4));
    });
    // A path costs by its corners, so level runs get none.
    const outline = new Path2D();
    heights.forEach((height, i) => {
      if (height !== heights[i - 1] || height !== heights[i + 1])
        outline.lineTo(stage.gutter + i * GRAPH_STEP, bottom - 0.5 - height);
    });
    const area = new Path2D(outline);
    area.lineTo(stage.width + GRAPH_STEP, bottom);
    area.lineTo(stage.gutter, bottom);
    pen.fillStyle = pen.strokeStyle = series.colour;
    pen.globalAlpha = 0.11;
    pen.fill(area);
    pen.globalAlpha = 1;
    pen.lineWidth = 1 / devicePixelRatio;
    pen.stroke(outline);
  }
}

/**
 * From when a row's time is unknown, and not idle. Work is logged when it ends, and in batches, so
 * on a node whose log is cut that starts after each processor's last logged work.
 * @param {Row} row
 */
function unknownFrom({ node: number, track }) {
  const node = trace.nodeAt.get(number);
  if (!node || node.complete) return run.complete ? Infinity : run.stop;
  const [tier] = trace.tiers;
  if (track?.type !== "processor" || run.slice) return node.known_until_ns;
  const lastWork = maxOf(tier.lanes.get(track.track) ?? [], (lane) => tier.reach[lane.end - 1]);
  return Math.min(node.known_until_ns, lastWork);
}

/** @param {Pen} pen @param {Row} row */
function shadeUnknown(pen, row) {
  const x = Math.max(timeX(unknownFrom(row)), stage.gutter);
  if (x >= stage.width) return;
  box(pen, UNKNOWN_SHADE, x, rowY(row), stage.width - x, row.height);
  put(pen, "unknown", x + 4, rowY(row) + 10, { colour: INK, width: stage.width - x - 4 });
}

/** A narrow gutter has no room for steps. @param {Row} row */
const indentOf = (row) => (stage.gutter < 150 ? 14 : 20 + row.indent * 12);

/** @param {Pen} pen @param {Row} row */
function drawRowLabel(pen, row) {
  const [x, y] = [indentOf(row), rowY(row) + Math.min(row.height / 2, 12)];
  if (row.key) put(pen, row.open ? "▾" : "▸", x - 12, y, { colour: row.track ? NEUTRAL : FAINT });
  const font = pen.font;
  if (row.series && row.indent === 0) pen.font = `600 ${font}`;
  put(pen, row.label, x, y, { colour: INK, width: stage.gutter - x - 6 });
  pen.font = font;
  // The key to a graph's colours goes under the label if there is room, and otherwise after it.
  const isTall = row.height > 30;
  let at = isTall ? x : x + pen.measureText(row.label).width + 10;
  for (const series of isTall || row.indent ? (row.series ?? []) : []) {
    const { group, colour } = series;
    if (at > stage.gutter - 30 || colour === NEUTRAL || curveOf(series).peak === 0) continue;
    put(pen, group, at, isTall ? y + 16 : y, { colour, width: stage.gutter - at - 4 });
    at += pen.measureText(group).width + 8;
  }
}

/** @param {Pen} pen @param {import("./format.js").Tick[]} ticks */
function drawHeader(pen, ticks) {
  box(pen, PAPER, 0, 0, stage.width, stage.header);
  for (const { value, label } of ticks) {
    box(pen, NEUTRAL, Math.round(timeX(value)), AXIS_HEIGHT - 16, 1, 16);
    put(pen, label, timeX(value) + 4, AXIS_HEIGHT / 2 + 1);
  }
  put(pen, `${showTime(view.to - view.from)} in view`, 8, AXIS_HEIGHT / 2 + 1);
  if (trace.path.rows) {
    put(pen, "Critical path", 8, AXIS_HEIGHT + STRIP_HEIGHT / 2, { colour: INK });
    drawPathStrip(pen);
  }
  if (trace.iterations.rows) {
    put(pen, "Iterations", 8, stage.iterationsTop + STRIP_HEIGHT / 2, { colour: INK });
    clipped(pen, 0, () => drawIterations(pen));
  }
  box(pen, NEUTRAL, 0, stage.header - 1, stage.width, 1);
}

/** Runs `draw` with everything left of the plot and above `top` protected. @param {Pen} pen @param {number} top @param {() => void} draw */
function clipped(pen, top, draw) {
  pen.save();
  pen.beginPath();
  pen.rect(stage.gutter, top, stage.width, stage.height);
  pen.clip();
  draw();
  pen.restore();
}

/** @param {HTMLCanvasElement} canvas */
export function paintTimeline(canvas) {
  const pen = penFor(canvas, stage.width, stage.height);
  if (raster?.image.width !== canvas.width || raster.image.height !== canvas.height)
    raster = new Raster(canvas.width, canvas.height);
  const rows = visibleRows();
  const ticks = ticksBetween(view.from, view.to, plotWidth() / 110, TIME);
  raster.clear(ticks.map(({ value }) => timeX(value)));
  for (const row of rows) if (row.track) raster.drawTrack(row, row.track);
  pen.putImageData(raster.image, 0, 0);

  const captions = raster.captions.sort((a, b) => b.width - a.width).slice(0, MOST_CAPTIONS);
  for (const { text, x, y, width, dimmed } of captions)
    put(pen, nameWithin(text, width), x + 3, y, {
      colour: dimmed ? FAINT : INK,
      width: width - 6,
    });
  for (const row of rows) {
    if (row.series) {
      box(pen, GROUND, 0, rowY(row), stage.width, row.height);
      drawGraph(pen, row, row.series);
    }
    shadeUnknown(pen, row);
    box(pen, row.indent ? RULE : NEUTRAL, 0, rowY(row) - 1, stage.width, 1);
    drawRowLabel(pen, row);
  }
  box(pen, RULE, stage.gutter - 1, 0, 1, stage.height);
  clipped(pen, stage.header, () => {
    if (isItem(view.item)) drawSelection(pen, view.item);
    if (isPathShown()) drawPath(pen);
  });
  drawHeader(pen, ticks);
  clipped(pen, 0, () => drawHighlights(pen));
}
