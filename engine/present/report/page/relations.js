// The items that a selected one is tied to.

import { clamp } from "./blocks.js";
import { ACCENT, INK } from "./colours.js";
import { SPAN, WAIT_STATE, isWait, lineageOf, timesOf, trace } from "./trace.js";

/**
 * @typedef {{item: number, time: number}} End
 * @typedef {{from: End, to: End}} Link
 * @typedef {{title: string, colour: string, others: number[], links: Link[]}} Relation
 */

/** More arrows than this hide the rows. The panel lists every item. */
const MOST_LINKS = 60;
const LAUNCH_COLOUR = "#1f9d6b";
const FAMILY_COLOUR = "#8e55c9";
/** TSW_FLAG_INFERRED_CREATOR in io/model/trace_core.h. */
const INFERRED_CREATOR = 4;

/** @param {(item: number) => boolean} test */
function itemsWhere(test) {
  const items = [];
  for (let i = 0; i < trace.items.rows; i++) if (test(i)) items.push(i);
  return items;
}

/** Whether an item is its operation, rather than work on the operation's behalf. */
function ownerTest() {
  const { category, table, type } = trace.items;
  const own = table.words("category").map((word) => word === "task" || word === "gpu_kernel");
  return (/** @type {number} */ item) => type[item] === SPAN && own[category[item]];
}

/** @param {number} id */
function parentOperation(id) {
  return lineageOf(id)
    .map((row) => trace.operations.numbers("parent_id")[row])
    .find(Boolean);
}

/** An operation's id, and those of the slice and launch that it is part of. @param {number} id */
function lineageIds(id) {
  return [id, ...lineageOf(id).map((row) => trace.operations.numbers("op_id")[row])];
}

/**
 * The items of the operations at the far end of Legion Spy's edges, through any barrier.
 * @param {number} id @param {"source" | "target"} near @param {"source" | "target"} far
 */
function spyNeighbours(id, near, far) {
  const edges = trace.dependences;
  if (edges.rows === 0 || id < 0) return [];
  const toBarrier = far === "source" ? "barrier_wait" : "barrier_arrival";
  const fromBarrier = far === "source" ? "barrier_arrival" : "barrier_wait";
  const own = new Set(lineageIds(id).map(BigInt));
  const barriers = new Set();
  const reached = new Set();
  edges.ids(near).forEach((end, i) => {
    const kind = own.has(end) ? edges.text("kind", i) : fromBarrier;
    if (kind === toBarrier) barriers.add(edges.ids(far)[i]);
    else if (kind !== fromBarrier) reached.add(Number(edges.ids(far)[i]));
  });
  edges.ids(near).forEach((end, i) => {
    if (barriers.has(end) && edges.text("kind", i) === fromBarrier)
      reached.add(Number(edges.ids(far)[i]));
  });
  const [isOwner, operation] = [ownerTest(), trace.details.numbers("op_id")];
  return itemsWhere((i) => isOwner(i) && lineageIds(operation[i]).some((one) => reached.has(one)));
}

/** The span that waited, or else the item itself. @param {number} item */
const spanOf = (item) => (isWait(item) ? trace.details.numbers("parent")[item] : item);

/** An item's waits that took time, longest first. @param {number} item */
export function waitsOf(item) {
  const { length } = trace.items;
  const parent = trace.details.numbers("parent");
  const waits = itemsWhere((i) => parent[i] === item && isWait(i) && length[i] > 0);
  return waits.sort((a, b) => length[b] - length[a]);
}

/**
 * `ties` are the items that record a relation, and `otherOf` gives the span at its far end.
 * @param {number} item @param {number[]} ties @param {(tie: number) => Link} linkOf
 * @param {(tie: number) => number} otherOf
 */
function relatedItems(item, ties, linkOf, otherOf) {
  const { start } = trace.items;
  const known = ties.filter((tie) => tie >= 0 && otherOf(tie) >= 0 && otherOf(tie) !== item);
  known.sort((a, b) => start[a] - start[b]);
  return {
    others: [...new Set(known.map(otherOf))],
    links: known.slice(0, MOST_LINKS).map(linkOf),
  };
}

/**
 * An arrow that leaves `source` as near to the moment `when` of `target` as it can. A wait stands
 * for the span that waited.
 * @param {number} source @param {number} target @param {"create" | "ready" | "start"} when
 * @returns {Link}
 */
function linkBetween(source, target, when) {
  const { items } = trace;
  const waited = isWait(target);
  const arrival = waited ? items.stop(target) - items.ready[target] : items.start[target];
  const time = clamp(
    waited ? arrival : timesOf(target)[when],
    items.start[source],
    items.stop(source),
  );
  return {
    from: { item: source, time },
    to: { item: spanOf(target), time: arrival },
  };
}

/** @param {number} item @returns {Relation[]} */
function relationsOf(item) {
  const { items, details } = trace;
  const [parent, creator, cause, operation] = ["parent", "creator", "cause", "op_id"].map((name) =>
    details.numbers(name),
  );
  const id = operation[item];
  const isOwner = ownerTest();
  const owns = isOwner(item) && id >= 0;
  /** @param {number} [wanted] */
  const tasksOf = (wanted = -1) =>
    wanted < 0 ? [] : itemsWhere((i) => operation[i] === wanted && isOwner(i));

  /** @type {Relation[]} */
  const relations = [];
  /** @param {string} title @param {string} colour @param {number[]} ties @param {(tie: number) => Link} linkOf */
  function add(title, colour, ties, linkOf, otherOf = spanOf) {
    const { others, links } = relatedItems(item, ties, linkOf, otherOf);
    if (others.length > 0) relations.push({ title, colour, others, links });
  }
  /** @param {"create" | "ready" | "start"} when */
  const into = (when) => (/** @type {number} */ other) => linkBetween(other, item, when);
  /** @param {"create" | "ready" | "start"} when */
  const outOf = (when) => (/** @type {number} */ other) => linkBetween(item, other, when);

  const guessed = details.text("cause_kind", item) === "inferred" ? " (inferred)" : "";
  if (!isWait(item)) add(`Last dependence${guessed}`, INK, [cause[item]], into("ready"));
  add("Depends on", INK, spyNeighbours(id, "target", "source"), into("ready"));
  const waits = itemsWhere((i) => (parent[i] === item || i === item) && isWait(i));
  const causeOf = (/** @type {number} */ wait) => cause[wait];
  add("Waited for", INK, waits, (wait) => linkBetween(cause[wait], wait, "ready"), causeOf);
  const inferred = details.numbers("flags")[item] & INFERRED_CREATOR ? " (inferred)" : "";
  add(`Launched by${inferred}`, LAUNCH_COLOUR, [creator[item]], into("create"));
  add("Initiator", FAMILY_COLOUR, owns ? [] : tasksOf(id), into("create"));
  add("Parent", FAMILY_COLOUR, tasksOf(parentOperation(id)), into("create"));
  add("Nested in", FAMILY_COLOUR, [parent[item]], into("start"));

  const released = itemsWhere((i) => cause[i] === item && items.type[i] <= WAIT_STATE);
  const dependents = new Set([...released, ...spyNeighbours(id, "source", "target")]);
  add("Needed by", ACCENT, [...dependents], outOf("ready"));
  add(
    "Launched",
    LAUNCH_COLOUR,
    itemsWhere((i) => creator[i] === item),
    outOf("create"),
  );
  if (owns) {
    const children = itemsWhere((i) => isOwner(i) && parentOperation(operation[i]) === id);
    add("Children", FAMILY_COLOUR, children, outOf("create"));
    add(
      "Initiated",
      FAMILY_COLOUR,
      itemsWhere((i) => operation[i] === id && !isOwner(i)),
      outOf("create"),
    );
  }
  add(
    "Contains",
    FAMILY_COLOUR,
    itemsWhere((i) => parent[i] === item && items.type[i] === SPAN),
    outOf("start"),
  );
  return relations;
}

let remembered = { item: -1, relations: /** @type {Relation[]} */ ([]) };

/** The same, computed once for each selection. @param {number} item */
export function selectedRelations(item) {
  if (remembered.item !== item) remembered = { item, relations: relationsOf(item) };
  return remembered.relations;
}
