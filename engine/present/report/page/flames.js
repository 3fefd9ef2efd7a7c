// A flame graph, with its root at the top.

import { maxOf } from "./blocks.js";
import { box, chart, put } from "./charts.js";
import { INK, RULE, colourOf } from "./colours.js";
import { make, tip } from "./dom.js";
import { showShare } from "./format.js";
import { nameWithin } from "./names.js";

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {number} size
 * @property {import("./dom.js").Fact[]} facts
 * @property {Frame[]} children
 */

const FRAME_HEIGHT = 19;
const MOST_FRAME_LEVELS = 40;

/** The frames that are wide enough to see, as shares of the width. @param {Frame} focus */
function placeFrames(focus) {
  const placed = [{ frame: focus, x: 0, wide: 1, level: 0 }];
  for (const { frame, x, wide, level } of placed) {
    // In some files the parts add up to more than the whole.
    const whole = Math.max(
      frame.size,
      frame.children.reduce((sum, one) => sum + one.size, 0),
    );
    let at = x;
    for (const child of level + 1 < MOST_FRAME_LEVELS ? frame.children : []) {
      const share = (wide * child.size) / whole;
      if (share > 0.0004) placed.push({ frame: child, x: at, wide: share, level: level + 1 });
      at += share;
    }
  }
  return placed;
}

/** @param {HTMLElement} host @param {Frame} root @param {Frame} focus @param {(size: number) => string} show */
function showFlames(host, root, focus, show) {
  const placed = placeFrames(focus);
  const height = (maxOf(placed, (one) => one.level) + 1) * FRAME_HEIGHT;
  const canvas = chart("Flame graph", height, (pen, width) => {
    for (const { frame, x, wide, level } of placed) {
      const [left, top, across] = [x * width, level * FRAME_HEIGHT, wide * width];
      const colour =
        frame === root || /^in \d+ places?, /.test(frame.name) ? RULE : colourOf(frame.name);
      box(pen, colour, left, top, Math.max(across - 1, 0.5), FRAME_HEIGHT - 1);
      const label = `${nameWithin(frame.name, across - 70)}  (${show(frame.size)})`;
      if (across > 28)
        put(pen, label, left + 4, top + FRAME_HEIGHT / 2, { colour: INK, width: across - 8 });
    }
    return (x, y) => {
      const level = Math.floor(y / FRAME_HEIGHT);
      const hit = placed.find(
        (one) => one.level === level && x / width >= one.x && x / width < one.x + one.wide,
      );
      if (!hit) return undefined;
      const { name, size, facts } = hit.frame;
      const next = hit.frame === focus ? root : hit.frame;
      return {
        tip: tip(name, [["In all", `${show(size)} (${showShare(size / root.size)})`], ...facts]),
        click: () => showFlames(host, root, next, show),
      };
    };
  });
  const deeper =
    height === MOST_FRAME_LEVELS * FRAME_HEIGHT && " The tree goes on below the last row.";
  const hint = `Click a frame to zoom in${focus === root ? "" : ", or the top one to go back"}.${deeper || ""}`;

  host.replaceChildren(canvas, make("p", "faint", hint));
}

/** @param {Frame} root @param {(size: number) => string} show */
export function flameGraph(root, show) {
  const host = make("div", "flames");
  showFlames(host, root, root, show);
  return host;
}
