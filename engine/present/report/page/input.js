// The timeline's mouse, touch and keyboard.

import { clamp } from "./blocks.js";
import { byId, showTooltip, tip } from "./dom.js";
import { showBytes, showTime } from "./format.js";
import { iterationTip } from "./iterations.js";
import { isPathShown, iterationAt, stepAt, stepTimes } from "./overlay.js";
import { showMean } from "./paint.js";
import {
  describeWait,
  itemFacts,
  itemTitle,
  stepFacts,
  stepTitle,
  visitItem,
  visitStep,
} from "./panel.js";
import {
  AXIS_HEIGHT,
  levelOffset,
  pixelTime,
  plotWidth,
  rowAt,
  rowY,
  showTimes,
  stage,
  timeAt,
  toggleRows,
  zoomBy,
  zoomTo,
} from "./rows.js";
import { found, longestMatch, nextMatch } from "./search.js";
import { NO_SELECTION, WHOLE_RUN, follow, update, view } from "./state.js";
import { isItem, isStep, trace } from "./trace.js";

/**
 * @typedef {import("./rows.js").Row} Row
 * @typedef {import("./dom.js").Fact} Fact
 * @typedef {{tip?: import("./dom.js").Child[], click?: () => void, times?: number[]}} Target
 */

/** A double-click on a strip zooms no further than this, since most steps are far under a pixel. */
const MOST_STRIP_ZOOM = 20;

/** The item under the pointer, and any wait drawn over it; -1 for none. @param {Row} row @param {number} x @param {number} y */
function itemsAt(row, x, y) {
  const { items } = trace;
  const [time, slack] = [timeAt(x), 2 * pixelTime()];
  const best = [-1, -1];
  const scores = [-Infinity, 0];
  for (const lane of items.lanes.get(row.track?.track) ?? []) {
    const [top, bottom] = [0, 1].map(
      (down) => rowY(row) + levelOffset(row.track ?? {}, row.open, (lane.lane >> 1) + down),
    );
    if (y < Math.floor(top) || y >= Math.ceil(bottom)) continue;
    const [begin, end] = items.within(lane, time - slack, time + slack);
    for (let i = begin, side = lane.lane & 1; i < end; i++) {
      const overlap =
        Math.min(items.stop(i), time + slack / 4) - Math.max(items.start[i], time - slack / 4);
      const score = overlap + (found.marks?.[i] ? 2 * slack : 0);
      if (score > scores[side]) [best[side], scores[side]] = [i, score];
    }
  }
  return best;
}

/** @param {Row} row @returns {Target} */
function labelTarget({ key, label, track }) {
  const click = key ? () => toggleRows(key) : undefined;
  if (!track) return { click, tip: label.length > 26 ? [label] : [] };
  return {
    click,
    tip: tip(track.name || label, [
      ["Kind", `${track.kind} ${track.type}`],
      ["Id", track.type !== "channel" && `0x${track.id.toString(16)}`],
      ["Capacity", track.capacity_bytes > 0 && showBytes(track.capacity_bytes)],
      ["Levels", String(track.levels)],
    ]),
  };
}

/** @param {number[]} times */
function widened([start, stop]) {
  const margin = Math.max((view.to - view.from) / MOST_STRIP_ZOOM - (stop - start), 0) / 2;
  return [start - margin, stop + margin];
}

/** @param {number} time @returns {Target} */
function iterationTarget(time) {
  if (iterationAt(time) < 0) return {};
  const iteration = trace.iterations.record(iterationAt(time));
  return {
    tip: iterationTip(iteration),
    click: () => update({ stretchFrom: iteration.start_ns, stretchTo: iteration.stop_ns }),
    times: [iteration.start_ns, iteration.stop_ns],
  };
}

/** @param {MouseEvent} event @returns {Target} */
function targetOf({ offsetX: x, offsetY: y }) {
  const row = rowAt(y);
  if (x < stage.gutter) return row ? labelTarget(row) : {};
  if (y >= stage.iterationsTop && y < stage.header) return iterationTarget(timeAt(x));
  if (y >= AXIS_HEIGHT && y < stage.header) {
    const step = stepAt(timeAt(x));
    if (!isStep(step)) return {};
    return {
      tip: tip(stepTitle(step), stepFacts(step)),
      // The view stays, so that the second half of a double-click meets the same step.
      click: () => update({ step, item: trace.path.numbers("item")[step], path: "on" }),
      times: widened(stepTimes(step)),
    };
  }
  if (row?.series) {
    /** @type {Fact[]} */
    const means = row.series.map((one) => [one.label, showMean(one, timeAt(x - 1), timeAt(x + 1))]);
    return { tip: tip(`${row.label} at ${showTime(timeAt(x))}`, means) };
  }
  const [item, wait] = row ? itemsAt(row, x, y) : [-1];
  if (item < 0) return {};
  return {
    tip: tip(itemTitle(item), [["Wait", wait >= 0 && describeWait(wait)], ...itemFacts(item)]),
    click: () => update({ item, step: -1 }),
    times: [trace.items.start[item], trace.items.stop(item)],
  };
}

/** @param {PointerEvent} down @returns {(event: PointerEvent) => void} */
function dragFrom(down) {
  const { from, to, scroll } = view;
  const anchor = timeAt(down.offsetX);
  if (down.offsetX >= stage.gutter && (down.shiftKey || down.offsetY < AXIS_HEIGHT))
    return (event) => {
      const ends = [anchor, timeAt(event.offsetX)].map((time) =>
        Math.round(clamp(time, view.from, view.to)),
      );
      update({ stretchFrom: Math.min(...ends), stretchTo: Math.max(...ends) });
    };
  return (event) => {
    const shift = (down.clientX - event.clientX) * pixelTime();
    showTimes(from + shift, to + shift);
    byId("scroller").scrollTop = scroll + down.clientY - event.clientY;
  };
}

/** Zooms by the spread of two fingers, and pans with their middle. @param {PointerEvent[]} fingers */
function pinchFrom(fingers) {
  const middleOf = (/** @type {PointerEvent[]} */ [a, b]) => (a.offsetX + b.offsetX) / 2;
  const spreadOf = (/** @type {PointerEvent[]} */ [a, b]) =>
    Math.max(Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY), 1);
  const [anchor, between] = [timeAt(middleOf(fingers)), spreadOf(fingers) * pixelTime()];
  return (/** @type {PointerEvent[]} */ now) => {
    const perPixel = between / spreadOf(now);
    const from = anchor - (middleOf(now) - stage.gutter) * perPixel;
    showTimes(from, from + plotWidth() * perPixel);
  };
}

/** Zooms to what lies under the pointer or, if that fills the view already, into it. @param {MouseEvent} event */
function zoomAt(event) {
  const { times } = targetOf(event);
  const isNarrow = times && times[1] - times[0] < (view.to - view.from) * 0.6;
  if (isNarrow) zoomTo(times[0], times[1]);
  else if (event.offsetX >= stage.gutter) zoomBy(0.4, timeAt(event.offsetX));
}

/** @param {HTMLElement} canvas */
export function listenToPointer(canvas) {
  /** The latest event of each pointer that is down. @type {Map<number, PointerEvent>} */
  const fingers = new Map();
  /** @type {{x: number, y: number, drag: (event: PointerEvent) => void, moved: boolean} | null} */
  let held = null;
  /** @type {((fingers: PointerEvent[]) => void) | null} */
  let pinch = null;
  /** @param {PointerEvent} event */
  function release(event) {
    fingers.delete(event.pointerId);
    held = pinch = null;
  }
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    fingers.set(event.pointerId, event);
    canvas.setPointerCapture(event.pointerId);
    held = pinch = null;
    if (fingers.size > 1) pinch = pinchFrom([...fingers.values()]);
    else held = { x: event.clientX, y: event.clientY, drag: dragFrom(event), moved: false };
  });
  canvas.addEventListener("pointermove", (event) => {
    if (fingers.has(event.pointerId)) fingers.set(event.pointerId, event);
    if (pinch) return pinch([...fingers.values()]);
    if (held) held.moved ||= Math.hypot(event.clientX - held.x, event.clientY - held.y) > 3;
    const target = held?.moved ? {} : targetOf(event);
    if (held?.moved) held.drag(event);
    canvas.style.cursor = target.click ? "pointer" : event.offsetY < AXIS_HEIGHT ? "text" : "";
    showTooltip(event, target.tip);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (held && !held.moved) (targetOf(event).click ?? (() => update(NO_SELECTION)))();
    release(event);
  });
  canvas.addEventListener("pointercancel", release);
  canvas.addEventListener("pointerleave", (event) => showTooltip(event));
  canvas.addEventListener("dblclick", (event) => follow(() => zoomAt(event)));
  canvas.addEventListener("wheel", turnWheel, { passive: false });
}

/** Plain turns are left to scroll the rows. A pinch arrives as a turn with Ctrl. @param {WheelEvent} event */
function turnWheel(event) {
  showTooltip(event);
  const [across, down] = [event.deltaX, event.deltaY].map(
    (delta) => delta * (event.deltaMode ? 30 : 1),
  );
  if (event.ctrlKey || event.metaKey || event.offsetY < stage.header)
    zoomBy(Math.exp(clamp(down, -40, 40) / 120), timeAt(Math.max(event.offsetX, stage.gutter)));
  else if (event.shiftKey || Math.abs(across) > Math.abs(down))
    panBy((across || down) * pixelTime());
  else return;
  event.preventDefault();
}

/** @param {number} time */
function panBy(time) {
  showTimes(view.from + time, view.to + time);
}

/** Without a current step, starts at the selected item or at the edge of the view. @param {number} direction */
function walkPath(direction) {
  const own = isItem(view.item) ? trace.path.numbers("item").indexOf(view.item) : -1;
  const edge = clamp(stepAt(direction > 0 ? view.from : view.to - 1), 0, trace.path.rows - 1);
  visitStep(isStep(view.step) ? view.step + direction : own >= 0 ? own : edge);
}

/** @param {number} direction */
function walkMatches(direction) {
  const current = found.marks?.[view.item] ? view.item : -1;
  visitItem(nextMatch(current, direction > 0 ? view.from : view.to, direction));
}

function zoomToSelection() {
  if (view.stretchTo > view.stretchFrom) zoomTo(view.stretchFrom, view.stretchTo);
  else if (isStep(view.step)) zoomTo(stepTimes(view.step)[0], stepTimes(view.step)[1]);
  else if (isItem(view.item)) zoomTo(trace.items.start[view.item], trace.items.stop(view.item));
}

/** Zooms around the selected item while that is in view. @param {number} factor */
function zoomByKey(factor) {
  const middle = isItem(view.item)
    ? trace.items.start[view.item] + trace.items.length[view.item] / 2
    : NaN;
  zoomBy(factor, middle > view.from && middle < view.to ? middle : undefined);
}

/** @param {number} pixels */
const scrollRows = (pixels) => byId("scroller").scrollBy(0, pixels);

/** @type {{button?: string, keys?: string[], act: () => void}[]} */
const COMMANDS = [
  { button: "zoom-in", keys: ["w", "+", "="], act: () => zoomByKey(1 / 1.5) },
  { button: "zoom-out", keys: ["s", "-"], act: () => zoomByKey(1.5) },
  { button: "zoom-all", keys: ["0"], act: () => update(WHOLE_RUN) },
  { keys: ["f"], act: zoomToSelection },
  { keys: ["a", "arrowleft"], act: () => panBy((view.from - view.to) / 8) },
  { keys: ["d", "arrowright"], act: () => panBy((view.to - view.from) / 8) },
  { keys: ["arrowup"], act: () => scrollRows(-60) },
  { keys: ["arrowdown"], act: () => scrollRows(60) },
  {
    button: "show-path",
    keys: ["c"],
    act: () => update({ path: isPathShown() ? "off" : "on", step: -1 }),
  },
  { button: "next-step", keys: ["n"], act: () => walkPath(1) },
  { button: "previous-step", keys: ["p"], act: () => walkPath(-1) },
  { button: "next-match", act: () => walkMatches(1) },
  { button: "previous-match", act: () => walkMatches(-1) },
  { button: "longest-match", keys: ["l"], act: () => follow(() => visitItem(longestMatch())) },
  { button: "expand-all", act: () => update({ groups: "open", toggled: "" }) },
  { button: "collapse-all", act: () => update({ groups: "shut", toggled: "" }) },
  { keys: ["/"], act: () => byId("search").focus() },
  { keys: ["escape"], act: () => update(NO_SELECTION) },
];

/** @param {HTMLInputElement} search */
export function listenToControls(search) {
  for (const { button: id, act } of COMMANDS) if (id) byId(id).addEventListener("click", act);
  search.addEventListener("input", () => update({ search: search.value }));
  document.addEventListener("keydown", (event) => {
    if (byId("timeline").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target === search) {
      if (event.key === "Enter") walkMatches(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") {
        update({ search: "" });
        byId("scroller").focus();
      }
      return;
    }
    const command = COMMANDS.find(({ keys }) => keys?.includes(event.key.toLowerCase()));
    if (!command) return;
    event.preventDefault();
    byId("tooltip").hidden = true;
    command.act();
  });
}
