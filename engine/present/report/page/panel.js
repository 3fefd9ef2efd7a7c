// Describes items, steps of the critical path and stretches of time, for tooltips and the panel.

import { run } from "./blocks.js";
import { colourOf } from "./colours.js";
import { button, byId, factList, faint, make, present, swatch } from "./dom.js";
import {
  showBytes,
  showCount,
  showLabel,
  showMany,
  showMoment,
  showShare,
  showTime,
} from "./format.js";
import { stepTimes } from "./overlay.js";
import { showMean } from "./paint.js";
import { selectedRelations } from "./relations.js";
import { revealRow, revealTimes, stage, zoomTo } from "./rows.js";
import { update, view } from "./state.js";
import { topWork } from "./stretch.js";
import { INSTANCE, inheritedText, isItem, isStep, timesOf, trace } from "./trace.js";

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
  return items.count[item] > 1 ? `${showCount(items.count[item])} merged items` : items.label(item);
}

/** @param {number} item @returns {Fact[]} */
export function itemFacts(item) {
  const { items } = trace;
  const detail = trace.details.record(item);
  const { create, ready, start, stop } = timesOf(item);
  const track = trace.trackAt.get(items.track[item]);
  const isInstance = items.type[item] === INSTANCE;
  const [merged, id] = [items.count[item] > 1, detail.op_id];
  const endless = isInstance && detail.flags > 0;
  const launched = run.format === "legion" && !merged;
  const operation = [id, inheritedText(id, "kind"), inheritedText(id, "name")];
  const running = stop - start - items.gap[item] - detail.idle_ns;
  return [
    [detail.mixed ? "Mostly" : "Name", merged && items.label(item)],
    ["Category", isInstance ? "instance" : showLabel(items.table.text("category", item))],
    [isInstance ? "Fields" : "Variant", detail.note !== items.label(item) && detail.note],
    ["On", `${track?.name || track?.kind}, node ${track?.node}`],
    ["Operation", id >= 0 && operation.filter(Boolean).join(" · ")],
    ["Provenance", inheritedText(id, "provenance")],
    ["Size", detail.bytes >= 0 && showBytes(detail.bytes)],
    ["Duration", !endless && showTime(stop - start)],
    ["Running", !isInstance && running !== stop - start && showTime(running)],
    ["Queued", start > ready && showTime(start - ready)],
    ["Sent", detail.transit_ns !== 0 && showMoment(create - detail.transit_ns)],
    ["Create", launched && showMoment(create)],
    ["Ready", launched && showMoment(ready)],
    ["Start", (merged || !isInstance) && showMoment(start)],
    [isInstance ? "Destroy" : "Stop", endless ? "not logged" : showMoment(stop)],
  ];
}

/** @param {number} step @returns {Fact[]} */
export function stepFacts(step) {
  const {
    name,
    cause,
    node,
    count,
    inferred,
    start_ns: start,
    length_ns: length,
  } = trace.path.record(step);
  return [
    ["Work", name],
    ["State", cause],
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

/** @param {import("./relations.js").Relation} relation */
function relationList({ title, colour, links, count }) {
  const heading = make("h3", "", title, count > 1 && faint(` ${showCount(count)}`));
  heading.style.color = colour;
  const entries = links.map(({ other }) =>
    make(
      "div",
      "entry",
      swatch(colourOf(trace.items.table.text("name", other))),
      button(itemTitle(other), () => visitItem(other), "link name"),
      faint(`node ${trace.trackAt.get(trace.items.track[other])?.node}`),
    ),
  );
  const list = make("div", "", heading, ...entries.slice(0, LISTED_LINKS));
  const more = button(
    `${links.length - LISTED_LINKS} more…`,
    () => list.replaceChildren(heading, ...entries),
    "link",
  );
  if (links.length > LISTED_LINKS) list.append(more);
  return list;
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
      const label = button(name, () => update({ search: `"${name}"` }), "link name");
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
    button("Zoom to it", () => zoomTo(from, to)),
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
  byId("panel").replaceChildren(...present(sections));
}
