// Describes items, steps of the critical path and stretches of time, for tooltips and the panel.

import { run } from "./blocks.js";
import { colourOf } from "./colours.js";
import { button, byId, factList, faint, make, nameLink, refill, swatch } from "./dom.js";
import {
  showBytes,
  showCount,
  showLabel,
  showMany,
  showMoment,
  showShare,
  showTime,
} from "./format.js";
import { shortName } from "./names.js";
import { stepTimes } from "./overlay.js";
import { showMean } from "./paint.js";
import { selectedRelations, waitsOf } from "./relations.js";
import { revealRow, revealTimes, stage, zoomTo } from "./rows.js";
import { follow, navigate, update, view } from "./state.js";
import { topWork } from "./stretch.js";
import { INSTANCE, inheritedText, isItem, isStep, isWait, timesOf, trace } from "./trace.js";

/** @typedef {import("./dom.js").Fact} Fact */

const LISTED_LINKS = 5;
const LISTED_KINDS = 12;

/** Selects an item and brings it into view. @param {number} item */
export function visitItem(item) {
  if (!isItem(item)) return;
  update({ item, step: -1 });
  revealTimes(trace.items.start[item], trace.items.stop(item));
  revealRow(item);
}

/** @param {number} step */
export function visitStep(step) {
  if (!isStep(step)) return;
  const item = trace.path.numbers("item")[step];
  const [start, stop] = stepTimes(step);
  update({ step, item, path: "on" });
  revealTimes(start, stop);
  if (isItem(item)) revealRow(item);
}

/** @param {number} item */
export function itemTitle(item) {
  const { items } = trace;
  if (isWait(item)) return `Waiting in ${items.label(item)}`;
  return items.count[item] > 1 ? `${showCount(items.count[item])} merged items` : items.label(item);
}

/** @param {number} code As in engine/present/report/predictions.c. */
function showSlack(code = -1) {
  if (code < 0) return "";
  if (code === 0) return "none: any delay makes the run longer";
  return `about ${showTime((code % 100) * 10 ** Math.floor(code / 100))}`;
}

/** @param {number} item @returns {Fact[]} */
export function itemFacts(item) {
  const { items } = trace;
  const detail = trace.details.record(item);
  const { create, ready, start, stop } = timesOf(item);
  const track = trace.trackAt.get(items.track[item]);
  /** @type {Fact} */
  const place = ["On", `${track?.name || track?.kind}, node ${track?.node}`];
  if (isWait(item))
    return [
      ["Wait", describeWait(item)],
      place,
      ["Line", detail.line],
      ["Start", showMoment(start)],
      ["Stop", showMoment(stop)],
    ];
  const isInstance = items.type[item] === INSTANCE;
  const [merged, id] = [items.count[item] > 1, detail.op_id];
  const endless = isInstance && detail.flags > 0;
  const launched = run.format === "legion" && !merged;
  const operation = [id, inheritedText(id, "kind"), inheritedText(id, "name")];
  // Where a slice cuts an item, its true start or stop is not known, nor how long it was queued.
  const [isCutBefore, isCutAfter] = [start <= run.start, stop >= run.stop].map(
    (meets) => meets && run.slice !== "",
  );
  const running = stop - start - items.gap[item] - detail.idle_ns;
  return [
    [detail.mixed ? "Mostly" : "Name", merged && items.label(item)],
    ["Category", isInstance ? "instance" : showLabel(items.table.text("category", item))],
    [isInstance ? "Fields" : "Variant", detail.note !== items.label(item) && detail.note],
    place,
    ["Operation", id >= 0 && operation.filter(Boolean).join(" · ")],
    ["Line", detail.line],
    ["Size", detail.bytes >= 0 && showBytes(detail.bytes)],
    [
      "Duration",
      !endless && showTime(stop - start) + (isCutBefore || isCutAfter ? " within this slice" : ""),
    ],
    ["Running", !isInstance && running !== stop - start && showTime(running)],
    ["Queued", !isCutBefore && start > ready && showTime(start - ready)],
    [merged ? "Least slack" : "Slack", showSlack(trace.slack.numbers("code")[item])],
    ["Sent", detail.transit_ns !== 0 && showMoment(create - detail.transit_ns)],
    ["Create", launched && !isCutBefore && showMoment(create)],
    ["Ready", launched && !isCutBefore && showMoment(ready)],
    ["Start", (merged || !isInstance) && showMoment(start)],
    [isInstance ? "Destroy" : "Stop", endless ? "not logged" : showMoment(stop)],
  ];
}

/** @param {number} step @returns {Fact[]} */
export function stepFacts(step) {
  const {
    name,
    line,
    cause,
    node,
    count,
    inferred,
    start_ns: start,
    length_ns: length,
  } = trace.path.record(step);
  return [
    ["Work", name],
    ["Line", line],
    ["State", showLabel(cause)],
    ["Node", node >= 0 && String(node)],
    ["From", showMoment(start)],
    ["For", `${showTime(length)} (${showShare(length / (run.stop - run.start))} of the run)`],
    ["Merged", count > 1 && `${showMany(count, "segment")}; this is the longest`],
    ["Next step", inferred > 0 && "inferred: the log does not state it"],
  ];
}

/** @param {number} step */
export const stepTitle = (step) =>
  `Critical path: step ${showCount(step + 1)} of ${showCount(trace.path.rows)}`;

/**
 * A heading and the first few of its entries, with a button that shows ever more of them.
 * @param {HTMLElement} heading @param {number[]} items @param {(item: number) => HTMLElement} entryOf
 */
function growingList(heading, items, entryOf) {
  const list = make("div");
  /** @param {number} count */
  function show(count) {
    const entries = items.slice(0, count).map(entryOf);
    entries.forEach((entry, i) => {
      const link = entry.querySelector("button");
      if (link) link.dataset.place = `${heading.firstChild?.textContent} ${i}`;
    });
    const left = items.length - count;
    refill(
      list,
      heading,
      ...entries,
      left > 0 && button(`${showCount(left)} more…`, () => show(count * 10), "link"),
    );
  }
  show(LISTED_LINKS);
  return list;
}

/** @param {number} item */
const nodeOf = (item) => trace.trackAt.get(trace.items.track[item])?.node;

/** @param {number} item */
function itemEntry(item) {
  return make(
    "div",
    "entry",
    swatch(colourOf(trace.items.table.text("name", item))),
    nameLink(itemTitle(item), () => follow(() => visitItem(item))),
    faint(`node ${nodeOf(item)}`),
  );
}

/** @param {string} title @param {number} count */
const countedHeading = (title, count) =>
  make("h3", "", title, count > 1 && faint(` ${showCount(count)}`));

/** @param {import("./relations.js").Relation} relation */
function relationList({ title, colour, others }) {
  const heading = countedHeading(title, others.length);
  heading.style.color = colour;
  return growingList(heading, others, itemEntry);
}

/** How long a wait took, its pattern and its partner. @param {number} wait */
export function describeWait(wait) {
  const { items, details } = trace;
  const time = showTime(items.length[wait] - items.gap[wait] - items.ready[wait]);
  const then = items.ready[wait] > 0 ? `; then ready for ${showTime(items.ready[wait])}` : "";
  if (items.count[wait] > 1) return `${time} in ${showMany(items.count[wait], "wait")}${then}`;
  const cause = details.numbers("cause")[wait];
  const guess = details.text("cause_kind", wait) === "inferred" ? " (inferred)" : "";
  const partner = isItem(cause)
    ? ` for ${shortName(itemTitle(cause))} on node ${nodeOf(cause)}${guess}`
    : "";
  return `${time}, ${showLabel(details.text("pattern", wait))}${partner && `,${partner}`}${then}`;
}

/** @param {number} item */
function waitList(item) {
  const waits = isWait(item) ? [] : waitsOf(item);
  /** @param {number} wait */
  const entryOf = (wait) =>
    make(
      "p",
      "wait",
      button(describeWait(wait), () => follow(() => visitItem(wait)), "link"),
    );
  return waits.length > 0 && growingList(countedHeading("Waits", waits.length), waits, entryOf);
}

/** @param {number} item */
function itemSection(item) {
  const colour = colourOf(trace.items.table.text("name", item));
  const heading = make("h2", "", swatch(colour), itemTitle(item));
  return make(
    "section",
    "item",
    heading,
    factList(itemFacts(item)),
    waitList(item),
    ...selectedRelations(item).map(relationList),
  );
}

/** @param {number} step */
function stepSection(step) {
  return make("section", "step", make("h2", "", stepTitle(step)), factList(stepFacts(step)));
}

/** @param {number} from @param {number} to */
function stretchSection(from, to) {
  const series = stage.series.get("-1 processor") ?? [];
  const entries = topWork(from, to)
    .filter(({ name }) => !trace.enclosing.has(name))
    .slice(0, LISTED_KINDS)
    .map(({ name, category, time }) => {
      const label = nameLink(name, () => navigate({ search: `"${name}"` }));
      label.title = `${name} (${showLabel(category)})`;
      return make("div", "entry", swatch(colourOf(name)), label, showTime(time));
    });
  return make(
    "section",
    "stretch",
    make("h2", "", `Stretch of ${showTime(to - from)}`),
    factList([
      ["From", showMoment(from)],
      ["To", showMoment(to)],
    ]),
    button("Zoom to it", () => follow(() => zoomTo(from, to))),
    make("h3", "", "Mean utilisation"),
    factList(series.map((one) => [one.label, showMean(one, from, to)])),
    make("h3", "", "Top work", faint(" by running time")),
    ...entries,
    trace.items.scale > 0 &&
      make("p", "faint", "An estimate: each merged item counts under its main name."),
  );
}

export function fillPanel() {
  const sections = [
    view.stretchTo > view.stretchFrom && stretchSection(view.stretchFrom, view.stretchTo),
    isStep(view.step) && stepSection(view.step),
    isItem(view.item) && itemSection(view.item),
  ];
  refill(byId("panel"), ...sections);
}
