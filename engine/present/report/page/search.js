// Finds work by name, variant, fields, line or operation id, and waits by their pattern.

import { showLabel } from "./format.js";
import { INSTANCE, UNNAMED, isWait, trace } from "./trace.js";

/** @typedef {import("./trace.js").Tier} Tier */

const WAITS_ONLY = /^wait:\s*/i;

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

/** @param {string} query @returns {(item: number) => boolean} */
function itemTest(query) {
  const { items, details } = trace;
  const waitsOnly = WAITS_ONLY.test(query);
  const matches = matcherFor(query.replace(WAITS_ONLY, "") || "*");
  const names = items.table.words("name").map((name) => matches(name || UNNAMED));
  const [notes, lines] = ["note", "line"].map((column) => details.words(column).map(matches));
  const [note, line, pattern, operation] = ["note", "line", "pattern", "op_id"].map((column) =>
    details.numbers(column),
  );
  const patterns = details
    .words("pattern")
    .map((word) => matches(word) || matches(showLabel(word)));
  const id = /^\d+$/.test(query) ? Number(query) : NaN;
  const wantsEveryWait = /^wait(s|ing)?$/i.test(query);
  return (i) => {
    if (items.type[i] <= INSTANCE)
      return (
        !waitsOnly &&
        (names[items.name[i]] || notes[note[i]] || lines[line[i]] || operation[i] === id)
      );
    // A wait of no length only records what let its span begin.
    if (!isWait(i) || items.length[i] === 0) return false;
    const hasPattern = items.count[i] === 1 && patterns[pattern[i]];
    return wantsEveryWait || hasPattern || (waitsOnly && (names[items.name[i]] || lines[line[i]]));
  };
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
  const { items } = trace;
  Object.assign(found, { marks: null, tints: new Map(), count: 0, time: 0, error: "" });
  if (!query || items.rows === 0) return;
  let isMatch;
  try {
    isMatch = itemTest(query);
  } catch {
    found.error = "not a valid regular expression";
    return;
  }
  const marks = new Uint8Array(items.rows);
  const parent = trace.details.numbers("parent");
  for (let i = 0; i < items.rows; i++) {
    // A span comes before its waits. If it matches itself, they would count its time twice.
    if (!isMatch(i) || (isWait(i) && marks[parent[i]])) continue;
    marks[i] = 1;
    found.count += items.count[i];
    if (items.type[i] !== INSTANCE) found.time += items.length[i] - items.gap[i];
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

/** The longest match, where work counts before instances; -1 if there is none. @param {(item: number) => boolean} [isWanted] */
export function longestMatch(isWanted = () => true) {
  const { length, gap, count, type } = trace.items;
  let longest = -1;
  let most = -Infinity;
  found.marks?.forEach((mark, i) => {
    if (!mark || !isWanted(i)) return;
    const time = type[i] === INSTANCE ? -1 : (length[i] - gap[i]) / count[i];
    if (time > most) [longest, most] = [i, time];
  });
  return longest;
}
