// What is drawn over the rows: the critical path, the selection and its arrows.

import { clamp, lowerBound } from "./blocks.js";
import { box, put } from "./charts.js";
import { ACCENT, CAUSE_COLOURS, INK, NEUTRAL, PAPER, RULE, WORSE, colourOf } from "./colours.js";
import { showLabel, showTime } from "./format.js";
import { nameWithin } from "./names.js";
import { selectedRelations } from "./relations.js";
import { AXIS_HEIGHT, STRIP_HEIGHT, itemBand, pixelTime, rowY, stage, timeX } from "./rows.js";
import { view } from "./state.js";
import { isItem, isStep, timesOf, trace } from "./trace.js";

/** @typedef {CanvasRenderingContext2D} Pen */

/** With more steps than pixels, the line would hide the rows. */
const MOST_STEPS_BY_DEFAULT = 1500;

/** In pixels. Closer boundaries would hatch the rows over. */
const NARROWEST_MARKED_ITERATION = 8;

export function isPathShown() {
  return view.path ? view.path === "on" : trace.path.rows <= MOST_STEPS_BY_DEFAULT;
}

/** @param {number} step */
export function stepTimes(step) {
  const start = trace.path.numbers("start_ns")[step];
  return [start, start + trace.path.numbers("length_ns")[step]];
}

/** The step under way at a time, or -1. @param {number} time */
export function stepAt(time) {
  return lowerBound(trace.path.numbers("start_ns"), Math.floor(time) + 1) - 1;
}

/** Far outside the canvas, coordinates lose their precision. @param {number} time */
const nearX = (time) => clamp(timeX(time), -1e4, stage.width + 1e4);

/**
 * Visits the steps in view; of those within one pixel, only the longest.
 * @param {(step: number, left: number, right: number) => void} visit
 */
function eachVisibleStep(visit) {
  const [start, length] = [trace.path.numbers("start_ns"), trace.path.numbers("length_ns")];
  const end = Math.min(stepAt(view.to) + 2, trace.path.rows);
  const pixel = pixelTime();
  for (let begin = Math.max(stepAt(view.from) - 1, 0), next; begin < end; begin = next) {
    let longest = begin;
    for (next = begin + 1; next < end && start[next] + length[next] - start[begin] <= pixel; next++)
      if (length[next] > length[longest]) longest = next;
    visit(longest, nearX(start[begin]), nearX(start[next - 1] + length[next - 1]));
  }
}

/** @param {number} step */
const isWorking = (step) => trace.path.numbers("worked")[step] > 0;

/** The path as a row of its own, under the axis. @param {Pen} pen */
export function drawPathStrip(pen) {
  const top = AXIS_HEIGHT + 1;
  eachVisibleStep((step, left, right) => {
    const [name, cause] = [trace.path.text("name", step), trace.path.text("cause", step)];
    const [x, working] = [Math.max(left, stage.gutter), isWorking(step)];
    const wide = Math.min(right, stage.width) - x;
    if (wide < 0) return;
    const colour = working ? colourOf(name) : (CAUSE_COLOURS.get(cause) ?? NEUTRAL);
    if (working) box(pen, colour, x, top, wide > 4 ? wide - 1 : wide, STRIP_HEIGHT - 3);
    else box(pen, colour, x, top + STRIP_HEIGHT - 7, wide, 4);
    if (wide > 30)
      put(
        pen,
        working ? nameWithin(name, wide) : showLabel(cause),
        x + 3,
        top + (working ? 8 : 5),
        {
          colour: INK,
          width: wide - 6,
        },
      );
  });
}

/** The row of the iteration under way at a time, or -1. @param {number} time */
export function iterationAt(time) {
  const row = lowerBound(trace.iterations.numbers("start_ns"), Math.floor(time) + 1) - 1;
  return time < trace.iterations.numbers("stop_ns")[row] ? row : -1;
}

/** The iterations as a row under the axis, with a line down the rows where each begins. @param {Pen} pen */
export function drawIterations(pen) {
  const [index, start, stop, outlier] = ["index", "start_ns", "stop_ns", "outlier"].map((name) =>
    trace.iterations.numbers(name),
  );
  const top = stage.iterationsTop + 1;
  let drawnUntil = -Infinity;
  for (let i = lowerBound(stop, view.from); start[i] < view.to; i++) {
    const [left, right] = [nearX(start[i]), nearX(stop[i])];
    if (right < drawnUntil + 1 && !outlier[i]) continue;
    const x = Math.max(left, drawnUntil, stage.gutter);
    const wide = Math.min(right, stage.width) - x;
    const colour = outlier[i] ? WORSE : RULE;
    box(pen, colour, x, top, wide > 4 ? wide - 1 : Math.max(wide, 1), STRIP_HEIGHT - 3);
    drawnUntil = Math.max(right, x + 1);
    const label = String(index[i]);
    if (wide > 7 * label.length + 4)
      put(pen, label, x + wide / 2, top + 8, { colour: outlier[i] ? PAPER : INK, align: "center" });
    if (right - left < NARROWEST_MARKED_ITERATION) continue;
    pen.globalAlpha = 0.3;
    if (i === 0) box(pen, INK, Math.round(left) - 1, stage.header, 1, stage.height);
    box(pen, INK, Math.round(right) - 1, stage.header, 1, stage.height);
    pen.globalAlpha = 1;
  }
}

/** The line of pixels that a step runs along; NaN if it has no place. @param {number} step */
function stepY(step) {
  const item = trace.path.numbers("item")[step];
  const heading = stage.rowOfNode.get(trace.path.numbers("node")[step]);
  if (!isItem(item)) return heading ? rowY(heading) + heading.height / 2 : NaN;
  const [top, height] = itemBand(item);
  return height > 16 ? top + height / 2 : top + height;
}

/** Solid where work ran, and thin where it was held up or moved to another row. @param {Pen} pen */
export function drawPath(pen) {
  let before = NaN;
  eachVisibleStep((step, left, right) => {
    const own = stepY(step);
    const y = Math.round(Number.isNaN(own) ? before : own);
    pen.globalAlpha = right - left < 3 ? 0.3 : 0.7;
    if (y !== before) box(pen, WORSE, Math.floor(left), before, 1, y - before);
    pen.globalAlpha = 1;
    const thick = isWorking(step) ? 3 : 1;
    box(pen, WORSE, left, y - (thick >> 1), Math.max(right - left, 1), thick);
    before = y;
  });
}

/** @param {Pen} pen @param {string} colour @param {number[]} from @param {number[]} to */
function drawArrow(pen, colour, [x0, y0], [x1, y1]) {
  // Within one level it arches over the items between; it enters its target from the near side.
  const isLevel = Math.abs(y1 - y0) < 1;
  const lift = isLevel ? clamp(Math.abs(x1 - x0) / 6, 20, 34) : 0;
  const bend = clamp((x1 - x0) / 2, -60, 60);
  const [pullX, pullY] = isLevel
    ? [x1 + 8 - bend / 2, y1 - lift]
    : [x1 - bend, Math.abs(bend) < 10 ? y0 : y1];
  pen.strokeStyle = pen.fillStyle = colour;
  pen.lineWidth = 1.2;
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.bezierCurveTo(isLevel ? x0 - 8 + bend / 2 : x0 + bend, y0 - lift, pullX, pullY, x1, y1);
  pen.stroke();
  pen.beginPath();
  pen.arc(x0, y0, 2.2, 0, 2 * Math.PI);
  pen.moveTo(x1, y1);
  const back = Math.atan2(pullY - y1, pullX - x1);
  for (const side of [back - 0.45, back + 0.45])
    pen.lineTo(x1 + 8 * Math.cos(side), y1 + 8 * Math.sin(side));
  pen.fill();
}

/** @param {Pen} pen @param {number} item */
export function drawSelection(pen, item) {
  /** @param {import("./relations.js").End} end */
  const point = (end) => {
    const [y, tall] = itemBand(end.item);
    return [nearX(end.time), y + tall / 2];
  };
  for (const { colour, links, title } of selectedRelations(item)) {
    // Nesting is plain to see without arrows.
    if (title === "Contains" || title === "Nested in") continue;
    pen.globalAlpha = links.length > 8 ? 0.5 : 0.9;
    for (const { from, to } of links) drawArrow(pen, colour, point(from), point(to));
  }
  pen.globalAlpha = 1;
  const [top, height] = itemBand(item);
  const { start, stop } = timesOf(item);
  pen.strokeStyle = INK;
  pen.lineWidth = 2;
  pen.strokeRect(nearX(start), top, Math.max(nearX(stop) - nearX(start), 1), height);
}

/** Shades the measured stretch and the current step. @param {Pen} pen */
export function drawHighlights(pen) {
  /** @param {string} colour @param {number[]} times */
  const shade = (colour, times) => {
    const [left, right] = times.map(nearX);
    pen.globalAlpha = 0.08;
    box(pen, colour, left, AXIS_HEIGHT, right - left, stage.height);
    pen.globalAlpha = 0.6;
    for (const x of [left, right]) box(pen, colour, x - 0.5, AXIS_HEIGHT, 1, stage.height);
    pen.globalAlpha = 1;
    return [left, right];
  };
  if (isStep(view.step)) shade(WORSE, stepTimes(view.step));
  if (view.stretchTo <= view.stretchFrom) return;
  const [left, right] = shade(ACCENT, [view.stretchFrom, view.stretchTo]);
  box(pen, ACCENT, left, 3, right - left, AXIS_HEIGHT - 4);
  const middle = (Math.max(left, stage.gutter) + Math.min(right, stage.width)) / 2;
  if (right - left > 54)
    put(pen, showTime(view.stretchTo - view.stretchFrom), middle, AXIS_HEIGHT / 2 + 1, {
      colour: PAPER,
      align: "center",
    });
}
