// Leads from the overview to a place on the timeline. Each is undefined if the page has none.

import { run } from "./blocks.js";
import { isCause } from "./names.js";
import { measureStage, revealRow, zoomTo } from "./rows.js";
import { longestMatch } from "./search.js";
import { NO_SELECTION, OPENING, follow, update } from "./state.js";
import { isItem, trace } from "./trace.js";

/** @typedef {{start_ns?: number, stop_ns?: number, node?: number, name?: string, line?: string}} Place */

/** @param {Place} place */
function showPlace({ start_ns: start = 0, stop_ns: stop = 0, node = -1, name, line }) {
  const isTimed = stop > start;
  const sought = name && !isCause(name) ? name : line;
  update({ tab: "timeline", ...OPENING, ...NO_SELECTION, search: sought ? `"${sought}"` : "" });
  measureStage();
  if (isTimed) zoomTo(start, stop);
  const item = longestMatch(
    (i) =>
      (node < 0 || trace.trackAt.get(trace.items.track[i])?.node === node) &&
      (!isTimed || (trace.items.start[i] < stop && trace.items.stop(i) > start)),
  );
  if (isItem(item)) {
    update({ item });
    revealRow(item);
  } else if (isTimed) {
    update({ stretchFrom: start, stretchTo: stop });
  }
}

/** Zooms to a stretch, picks out some work, and selects its longest call there. */
export const visitPlace =
  run.timeline && ((/** @type {Place} */ place) => follow(() => showPlace(place)));

/** Opens the timeline on a tenth of the run. */
export const visitMoment =
  visitPlace &&
  ((/** @type {number} */ time) => {
    const reach = Math.ceil((run.stop - run.start) / 25);
    follow(() => {
      update({ tab: "timeline" });
      zoomTo(time - reach, time + reach);
    });
  });

/** For a table: a click on a name or a line leads to it, on its row's node and in its row's time. */
export const visitName =
  visitPlace &&
  ((/** @type {string} */ name, /** @type {Place} */ cells = {}) => visitPlace({ ...cells, name }));
