// What the reader is looking at. It lives in the URL, so that a link or a reload restores it.

import { run } from "./blocks.js";

/** A run that was cut went on after its log ends. The axis does so too, to show that as unknown. */
const unknownTail = run.complete || run.slice ? 0 : Math.ceil((run.stop - run.start) / 12);

export const WHOLE_RUN = { from: run.start, to: Math.max(run.stop + unknownTail, run.start + 1) };

/** A long start-up in which nothing was logged is left out of the first view. */
function openingTime() {
  const first = run.timeline?.firstStart ?? run.start;
  const rest = run.stop - first;
  return rest > 0 && first - run.start > rest / 4 ? Math.floor(first - rest / 50) : run.start;
}

export const OPENING = { ...WHOLE_RUN, from: openingTime() };

export const NO_SELECTION = { item: -1, step: -1, stretchFrom: 0, stretchTo: 0 };

const DEFAULTS = {
  tab: "overview",
  ...OPENING,
  scroll: 0,
  ...NO_SELECTION,
  /** "on" or "off"; by default the path is drawn unless it has too many steps to follow. */
  path: "",
  search: "",
  /** "open" or "shut" after Expand all or Collapse all. */
  groups: "",
  /** The keys of the rows that were folded, unfolded or enlarged since, between commas. */
  toggled: "",
  process: -1,
  snapshot: -1,
};

/** @typedef {typeof DEFAULTS} View */

export const view = { ...DEFAULTS };

/** @type {{keys: string[], listener: () => void}[]} */
const watchers = [];
let saving = 0;

/** Calls `listener` after any of these change. @param {(keyof View)[]} keys @param {() => void} listener */
export function watch(keys, listener) {
  watchers.push({ keys, listener });
}

/** @param {Partial<View>} a @param {Record<string, unknown>} b */
function differing(a, b) {
  return Object.entries(a).filter(([key, value]) => value !== b[key]);
}

function viewHash() {
  const pairs = differing(view, DEFAULTS).map(([key, value]) => [key, String(value)]);
  return `#${new URLSearchParams(pairs)}`;
}

/** The whole address is given, since a notebook's frame would resolve a bare # against the notebook. */
const viewUrl = () => location.href.split("#")[0] + viewHash();

/** @param {Partial<View>} changes */
export function update(changes) {
  const changed = differing(changes, view).map(([key]) => key);
  Object.assign(view, changes);
  for (const { keys, listener } of watchers)
    if (keys.some((key) => changed.includes(key))) listener();
  // Browsers refuse to rewrite the URL at the rate at which a mouse moves.
  clearTimeout(saving);
  saving = setTimeout(() => history.replaceState(null, "", viewUrl()), 120);
}

/** Makes a move that the Back button returns from. @param {() => void} move */
export function follow(move) {
  const before = viewUrl();
  history.replaceState(null, "", before);
  move();
  if (viewUrl() !== before) history.pushState(null, "", viewUrl());
}

/** @param {Partial<View>} changes */
export const navigate = (changes) => follow(() => update(changes));

/** Takes what makes sense from the URL, and the defaults for the rest. */
export function readUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  const pairs = Object.entries(DEFAULTS).map(([key, usual]) => {
    const text = given.get(key);
    if (typeof usual === "string") return [key, text ?? usual];
    return [key, text && Number.isFinite(Number(text)) ? Math.round(Number(text)) : usual];
  });
  const wanted = /** @type {View} */ (Object.fromEntries(pairs));
  update(wanted.to > wanted.from ? wanted : { ...wanted, ...OPENING });
}
