// Finds items by name, variant, fields, provenance or operation id.

import { INSTANCE, UNNAMED, inheritedText, trace } from "./trace.js";

/** @typedef {import("./trace.js").Tier} Tier */

/**
 * What the current search found. `marks` has a 1 for each finest item, and is null without one.
 * `tints` has, for each item of each tier, the colour of a match within it, or 0.
 * @type {{marks: Uint8Array | null, tints: Map<Tier, Uint32Array>, count: number, time: number, error: string}}
 */
export const found = { marks: null, tints: new Map(), count: 0, time: 0, error: "" };

/** @param {string} query @returns {(text: string) => boolean} */
function matcherFor(query) {
  const inner = query.slice(1, -1);
  if (/^".*"$/s.test(query)) return (text) => text === inner;
  const source = /^\/.+\/$/s.test(query)
    ? inner
    : query
        .replace(/[\\^$.+()[\]{}|]/g, "\\$&")
        .replace(/\*+/g, ".*")
        .replaceAll("?", ".");
  const pattern = new RegExp(source, "is");
  return (text) => text !== "" && pattern.test(text);
}

/** The operations that have this id, or a provenance that matches. @param {string} query @param {(text: string) => boolean} matches */
function matchingOperations(query, matches) {
  const wanted = new Set(/^\d+$/.test(query) ? [Number(query)] : []);
  const sources = new Set(trace.operations.words("provenance").filter(matches));
  if (sources.size > 0)
    for (const id of trace.operations.numbers("op_id"))
      if (sources.has(inheritedText(id, "provenance"))) wanted.add(id);
  return wanted;
}

/** Each item of a tier is a run of the finest items. @param {Tier} tier @param {Uint8Array} marks */
function tintsOf(tier, marks) {
  const { count, colours, name } = trace.items;
  const tints = new Uint32Array(tier.rows);
  for (let item = 0, i = 0; item < tier.rows; item++)
    for (let left = tier.count[item]; left > 0; left -= count[i++])
      if (marks[i]) tints[item] = colours[name[i]];
  return tints;
}

/** @param {string} query */
export function runSearch(query) {
  const { items, details } = trace;
  Object.assign(found, { marks: null, tints: new Map(), count: 0, time: 0, error: "" });
  if (!query || items.rows === 0) return;
  let matches;
  try {
    matches = matcherFor(query);
  } catch {
    found.error = "not a valid regular expression";
    return;
  }
  const names = items.table.words("name").map((name) => matches(name || UNNAMED));
  const notes = details.words("note").map(matches);
  const operations = matchingOperations(query, matches);
  const [note, operation] = [details.numbers("note"), details.numbers("op_id")];
  const marks = new Uint8Array(items.rows);
  for (let i = 0; i < items.rows; i++) {
    if (items.type[i] > INSTANCE) continue;
    if (
      names[items.name[i]] ||
      notes[note[i]] ||
      (operations.size && operations.has(operation[i]))
    ) {
      marks[i] = 1;
      found.count += items.count[i];
      if (items.type[i] !== INSTANCE) found.time += items.length[i] - items.gap[i];
    }
  }
  found.marks = marks;
  found.tints = new Map(trace.tiers.map((tier) => [tier, tintsOf(tier, marks)]));
}

/**
 * The match that starts next after an item (or before it, if `direction` is -1), wrapping around at
 * the ends; -1 if there is none.
 * @param {number} item Or -1, to go on from `time`. @param {number} time @param {number} direction
 */
export function nextMatch(item, time, direction) {
  const { start } = trace.items;
  /** @param {number} a @param {number} b */
  const precedes = (a, b) => (start[a] - start[b] || a - b) * direction < 0;
  let next = -1;
  let first = -1;
  found.marks?.forEach((mark, i) => {
    if (!mark) return;
    if (first < 0 || precedes(i, first)) first = i;
    const ahead = item < 0 ? (start[i] - time) * direction >= 0 : precedes(item, i);
    if (ahead && (next < 0 || precedes(i, next))) next = i;
  });
  return next < 0 ? first : next;
}
