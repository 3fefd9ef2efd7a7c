// Ties the timeline together: what to compute and repaint when the view changes.

import { run } from "./blocks.js";
import { allSeries } from "./curves.js";
import { byId, make, present } from "./dom.js";
import { showCount, showMany, showTime } from "./format.js";
import { listenToControls, listenToPointer } from "./input.js";
import { isPathShown } from "./overlay.js";
import { paintTimeline } from "./paint.js";
import { fillPanel } from "./panel.js";
import { adoptSeries, arrangeRows, measureStage, stage, visibleRows } from "./rows.js";
import { found, runSearch } from "./search.js";
import { update, view, watch } from "./state.js";
import { refineSeries, sliceCommand } from "./stretch.js";
import { loadDetails, loadOutline, trace } from "./trace.js";

const timelineCanvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const scroller = byId("scroller");

let isFrameDue = false;
let isPanelStale = true;
let noticeTimer = 0;

/** What this page leaves out of the timeline, as a sentence; empty if nothing. */
export function mergingNote() {
  const { scales = [], pieces = 0, levelLimit = 0, tracksLeftOut = 0 } = run.timeline ?? {};
  const scale = scales.at(-1);
  const kept = run.tables[`items_${scale}`]?.rows;
  const cuts = present([
    Boolean(scale) &&
      `its ${showCount(pieces)} items are merged into ${showCount(kept)} (those under ${showTime(2 ** (scale ?? 0))})`,
    levelLimit > 0 && `rows are cut to ${showMany(levelLimit, "level")}`,
    tracksLeftOut > 0 && `the last ${showMany(tracksLeftOut, "row")} are left out`,
  ]);
  return cuts.length ? `This run is too large to draw in full: ${cuts.join(", and ")}.` : "";
}

function showNotice() {
  const nodes = visibleRows()
    .map((row) => row.node)
    .filter((node) => node >= 0);
  if (nodes.length === 0) return;
  const command = sliceCommand(view.from, view.to, [nodes[0], nodes[nodes.length - 1]]);
  byId("merged").replaceChildren(
    mergingNote(),
    " To see the middle of this view in full:",
    make("br"),
    make("code", "", command),
  );
}

function drawFrame() {
  isFrameDue = false;
  if (!scroller.clientWidth || !scroller.clientHeight || trace.tiers.length === 0) return;
  const began = performance.now();
  measureStage();
  timelineCanvas.style.width = `${stage.width}px`;
  timelineCanvas.style.height = `${stage.height}px`;
  const extent = Math.max(stage.header + (stage.bottoms.at(-1) ?? 0) + 8, stage.height);
  byId("extent").style.height = `${extent}px`;
  if (Math.round(scroller.scrollTop) !== view.scroll) {
    scroller.scrollTop = view.scroll;
    update({ scroll: Math.round(scroller.scrollTop) });
  }
  byId("show-path").ariaPressed = String(isPathShown());
  paintTimeline(timelineCanvas);
  if (isPanelStale) fillPanel();
  isPanelStale = false;
  performance.clearMeasures("frame");
  performance.measure("frame", { start: began });
  clearTimeout(noticeTimer);
  if (!byId("merged").hidden && trace.items.rows) noticeTimer = setTimeout(showNotice, 200);
}

function requestFrame() {
  if (!isFrameDue) requestAnimationFrame(drawFrame);
  isFrameDue = true;
}

function refreshPanel() {
  isPanelStale = true;
  requestFrame();
}

function refreshRows() {
  arrangeRows();
  requestFrame();
}

function refreshSearch() {
  if (searchBox.value !== view.search) searchBox.value = view.search;
  runSearch(view.search);
  const total = found.time ? `, ${showTime(found.time)} in all` : "";
  const rough = trace.items.scale > 0 ? "about " : "";
  const status = found.marks
    ? rough + showMany(found.count, "match", "matches") + total
    : found.error;
  byId("matches").textContent = trace.items.rows ? status : "Loading the details…";
  requestFrame();
}

/** Loads what the first picture needs. */
export async function startTimeline() {
  byId("merged").textContent = mergingNote();
  byId("merged").hidden = !mergingNote();
  byId("path-tools").hidden = !run.tables.path_steps;
  listenToPointer(timelineCanvas);
  listenToControls(searchBox);
  scroller.addEventListener("scroll", () => {
    if (scroller.clientHeight) update({ scroll: Math.round(scroller.scrollTop) });
  });
  new ResizeObserver(requestFrame).observe(scroller);
  watch(["from", "to", "scroll", "path"], requestFrame);
  watch(["item", "step", "stretchFrom", "stretchTo"], refreshPanel);
  watch(["groups", "toggled"], refreshRows);
  watch(["search"], refreshSearch);
  refreshSearch();

  const [series] = await Promise.all([allSeries, loadOutline()]);
  adoptSeries(series);
  refreshRows();
}

/** Loads the finer tiers and the details. */
export async function finishTimeline() {
  await loadDetails(refreshRows);
  refreshSearch();
  refreshPanel();
  await refineSeries(await allSeries);
  refreshPanel();
}
