// The charts of the overview, on canvases that follow their card's width.

import { lowerBound, maxOf } from "./blocks.js";
import { FAINT, GROUND, INK, PAPER, RULE, heatColour } from "./colours.js";
import { legend, make, showTooltip, tip } from "./dom.js";
import { PERCENT, PLAIN, showScaled, showShare, ticksBetween } from "./format.js";
import { nameWithin } from "./names.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {import("./format.js").Units} Units
 * @typedef {CanvasRenderingContext2D} Pen
 * @typedef {{tip: Child[], click?: () => void}} Spot
 * @typedef {(x: number, y: number) => Spot | undefined} Probe
 */

/** Sizes a canvas for this screen. @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function penFor(canvas, width, height) {
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down)
    [canvas.width, canvas.height] = [across, down];
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

/**
 * Writes text, cut to a width.
 * @param {Pen} pen @param {string} text @param {number} x @param {number} y
 * @param {{colour?: string, align?: CanvasTextAlign, width?: number}} style
 */
export function put(pen, text, x, y, { colour = FAINT, align = "left", width = 4000 } = {}) {
  let shown = text.slice(0, Math.ceil(width / 3));
  const needed = pen.measureText(shown).width;
  if (needed > width)
    shown = `${shown.slice(0, Math.max(0, (shown.length * width) / needed - 2))}…`;
  if (shown === "…") return;
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.fillText(shown, x, y, width);
}

/** @param {Pen} pen @param {string} colour @param {[number, number, number, number]} place */
export function box(pen, colour, ...place) {
  pen.fillStyle = colour;
  pen.fillRect(...place);
}

/**
 * `paint` draws the chart, and returns how to find what lies under the pointer.
 * @param {string} label @param {number} height @param {(pen: Pen, width: number) => Probe} paint
 */
export function chart(label, height, paint) {
  const canvas = make("canvas");
  canvas.style.height = `${height}px`;
  canvas.role = "img";
  canvas.ariaLabel = label;
  /** @type {Probe} */
  let probe = () => undefined;
  new ResizeObserver(() => {
    const width = canvas.clientWidth;
    if (!width) return;
    const pen = penFor(canvas, width, height);
    pen.clearRect(0, 0, width, height);
    probe = paint(pen, width);
  }).observe(canvas);
  canvas.addEventListener("mousemove", (event) => {
    const spot = probe(event.offsetX, event.offsetY);
    canvas.style.cursor = spot?.click ? "pointer" : "";
    showTooltip(event, spot?.tip);
  });
  canvas.addEventListener("mouseleave", (event) => showTooltip(event));
  canvas.addEventListener("click", (event) => {
    showTooltip(event);
    probe(event.offsetX, event.offsetY)?.click?.();
  });
  return canvas;
}

/**
 * Labels a horizontal axis, and returns the place of any value on it.
 * @param {Pen} pen @param {{from: number, to: number, units: Units}} axis
 * @param {{left: number, right: number, top?: number, bottom: number}} frame
 */
export function bottomAxis(pen, { from, to, units }, { left, right, bottom, top = bottom }) {
  /** @param {number} value */
  const place = (value) => left + ((value - from) / (to - from || 1)) * (right - left);
  for (const { value, label } of ticksBetween(from, to, (right - left) / 80, units)) {
    box(pen, RULE, Math.round(place(value)), top, 1, bottom - top + 4);
    put(pen, label, place(value), bottom + 12, { align: "center" });
  }
  return place;
}

/**
 * The same for a vertical axis, with grid lines.
 * @param {Pen} pen @param {{from: number, to: number, units: Units}} axis
 * @param {{left: number, right: number, top: number, bottom: number}} frame
 */
export function leftAxis(pen, { from, to, units }, { left, right, top, bottom }) {
  /** @param {number} value */
  const place = (value) => bottom - ((value - from) / (to - from || 1)) * (bottom - top);
  for (const { value, label } of ticksBetween(from, to, (bottom - top) / 28, units)) {
    box(pen, RULE, left, Math.round(place(value)), right - left, 1);
    put(pen, label, left - 6, place(value), { align: "right" });
  }
  return place;
}

/** @param {Pen} pen @param {string} colour @param {number} x @param {number} y @param {number} radius */
export function dot(pen, colour, x, y, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}

/** @param {Pen} pen @param {string} colour @param {number[][]} points */
export function polyline(pen, colour, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.strokeStyle = colour;
  pen.lineWidth = 1.6;
  pen.lineJoin = "round";
  pen.stroke();
}

/**
 * @typedef {object} Line
 * @property {string} label
 * @property {string} colour
 * @property {number[]} x Ascending.
 * @property {number[]} y
 * @property {number} [fill] The opacity of the area under it.
 * @typedef {object} Plot
 * @property {string} label
 * @property {Line[]} lines
 * @property {number} from
 * @property {number} to
 * @property {Units} units
 * @property {Units} yUnits
 * @property {number} [yMax]
 * @property {number} [height]
 * @property {{x: number, y: number, chosen: boolean}[]} [dots]
 * @property {(x: number) => void} [pick]
 */

/** @param {Pen} pen @param {Line} line @param {(x: number) => number} across @param {(y: number) => number} up */
function traceLine(pen, { x, y, colour, fill = 0.1 }, across, up) {
  polyline(
    pen,
    colour,
    x.map((value, i) => [across(value), up(y[i])]),
  );
  pen.fillStyle = colour;
  pen.lineTo(across(x[x.length - 1]), up(0));
  pen.lineTo(across(x[0]), up(0));
  pen.globalAlpha = fill;
  pen.fill();
  pen.globalAlpha = 1;
}

/** @param {Plot} plot */
export function lineChart(plot) {
  const { lines, from, to, units, yUnits, height = 190, dots = [], pick } = plot;
  const yMax = plot.yMax ?? (maxOf(lines, (line) => maxOf(line.y, (y) => y)) * 1.05 || 1);
  const canvas = chart(plot.label, height, (pen, width) => {
    const frame = { left: 62, right: width - 22, top: 8, bottom: height - 22 };
    const across = bottomAxis(pen, plot, frame);
    const up = leftAxis(pen, { from: 0, to: yMax, units: yUnits }, frame);
    for (const line of lines) traceLine(pen, line, across, up);
    for (const { x, y, chosen } of dots) {
      if (chosen) box(pen, INK, across(x) - 0.5, frame.top, 1, frame.bottom - frame.top);
      dot(pen, INK, across(x), up(y), chosen ? 4.5 : 2.5);
    }
    return (x) => {
      const at = from + ((x - frame.left) / (frame.right - frame.left)) * (to - from);
      if (x < frame.left - 4 || x > frame.right + 4) return undefined;
      /** @type {import("./dom.js").Fact[]} */
      const facts = lines.slice(0, 12).map((line) => {
        const y = line.y[Math.max(lowerBound(line.x, at) - 1, 0)];
        const shown = yUnits === PERCENT ? showShare(y / 100) : showScaled(y, yUnits);
        return [line.label, at <= line.x[line.x.length - 1] && shown];
      });
      return { tip: tip(showScaled(at, units), facts), click: pick && (() => pick(at)) };
    };
  });
  return [canvas, lines.length <= 16 && legend(lines)];
}

/**
 * @typedef {object} Heat
 * @property {string} label
 * @property {string[]} rows
 * @property {string[]} [notes] One for each row, at its right.
 * @property {number} columns
 * @property {(row: number, column: number) => number} value From 0 to 1; NaN for none.
 * @property {(row: number, column: number) => Spot} spot
 * @property {(row: number, column: number) => string} [text]
 * @property {(pen: Pen, frame: {left: number, right: number, bottom: number}) => void} axis
 */

/** @param {Heat} heat */
export function heatMap({ label, rows, notes, columns, value, spot, text, axis }) {
  const tall = Math.min(
    text ? 80 : 34,
    Math.max(text ? 260 : 190, Math.min(rows.length * 14, 400)) / rows.length,
  );
  const bottom = tall * rows.length;
  return chart(label, bottom + 24, (pen, width) => {
    const left = Math.min(170, maxOf(rows, (row) => pen.measureText(row).width) + 10);
    const right = text ? Math.min(width - 4, left + columns * 160) : width - 50;
    const wide = (right - left) / columns;
    const gap = tall >= 8 ? 1 : 0;
    rows.forEach((row, r) => {
      const [y, middle] = [Math.round(r * tall), (r + 0.5) * tall];
      for (let c = 0; c < columns; c++) {
        const heat = value(r, c);
        const x = Math.round(left + c * wide);
        const across = Math.round(left + (c + 1) * wide) - x - (text ? gap : 0);
        const colour = Number.isNaN(heat) ? GROUND : heatColour(heat);
        box(pen, colour, x, y, across, Math.round((r + 1) * tall) - y - gap);
        if (text && wide >= 56 && tall >= 13)
          put(pen, text(r, c), x + wide / 2, middle, {
            colour: heat > 0.55 ? PAPER : INK,
            align: "center",
          });
      }
      if (r % Math.ceil((tall < 12 ? 20 : 12) / tall)) return;
      put(pen, row, left - 6, Math.max(middle, 6), { align: "right", width: left - 8 });
      if (notes && tall >= 12) put(pen, notes[r], width, middle, { colour: INK, align: "right" });
    });
    axis(pen, { left, right, bottom });
    return (x, y) =>
      x >= left && x < right && y >= 0 && y < bottom
        ? spot(Math.floor(y / tall), Math.floor((x - left) / wide))
        : undefined;
  });
}

/**
 * @typedef {{at: number, value: number, colour: string, isMarked?: boolean, spot: () => Spot}} Column
 * @typedef {object} Columns
 * @property {string} label
 * @property {Column[]} columns In order of `at`, which is a whole number from 0.
 * @property {number} count The places along the axis.
 * @property {number} yMax
 * @property {Units} yUnits
 * @property {(at: number) => string} [nameOf] For the axis; by default the number.
 */

/** Labels the axis of a column chart. @param {Pen} pen @param {Columns} plot @param {number} left @param {number} pitch @param {number} y */
function labelColumns(pen, { count, nameOf = String }, left, pitch, y) {
  const room = Math.min(pen.measureText(nameOf(count - 1)).width + 24, 130);
  const ticks = ticksBetween(0, count, (count * pitch) / room, PLAIN);
  const width = pitch * (ticks[1]?.value ?? count) - 6;
  for (const at of ticks.map(({ value }) => Math.round(value)))
    if (at < count)
      put(pen, nameWithin(nameOf(at), width), left + (at + 0.5) * pitch, y, {
        align: "center",
        width,
      });
}

/** A marked column has a dot over it, which shows even where columns are thinner than a pixel. @param {Columns} plot */
export function columnChart(plot, height = 150) {
  const { label, columns, count, yUnits } = plot;
  return chart(label, height, (pen, width) => {
    const frame = { left: 62, right: width - 12, top: 14, bottom: height - 22 };
    const up = leftAxis(pen, { from: 0, to: plot.yMax || 1, units: yUnits }, frame);
    const pitch = Math.min((frame.right - frame.left) / count, 130);
    labelColumns(pen, plot, frame.left, pitch, frame.bottom + 12);
    const wide = pitch > 3 ? pitch * 0.8 : Math.max(pitch, 1);
    /** @param {Column} column */
    const middle = ({ at }) => frame.left + (at + 0.5) * pitch;
    for (const column of [...columns, ...columns.filter((one) => one.isMarked)]) {
      const top = up(column.value);
      box(pen, column.colour, middle(column) - wide / 2, top, wide, frame.bottom - top);
      if (column.isMarked) dot(pen, column.colour, middle(column), top - 7, 3);
    }
    return (x) => {
      // Of the columns under the pointer, the tallest is the one that shows.
      const near = columns.filter((one) => Math.abs(middle(one) - x) <= Math.max(pitch / 2, 2));
      return near.sort((a, b) => b.value - a.value)[0]?.spot();
    };
  });
}
