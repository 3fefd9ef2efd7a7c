// Figures in the form that people read, and the ticks of an axis.

/** @typedef {{base: number, names: string[]}} Units */
/** @typedef {{value: number, label: string}} Tick */

/** @type {Units} */
export const TIME = { base: 1000, names: [" ns", " µs", " ms", " s"] };
/** @type {Units} */
export const BYTES = { base: 1024, names: [" B", " KiB", " MiB", " GiB", " TiB", " PiB"] };
/** @type {Units} */
export const PLAIN = { base: 1000, names: ["", " k", " M", " G", " T"] };
/** @type {Units} */
export const PERCENT = { base: 1, names: ["%"] };

/** @param {number} value @param {Units} units */
function unitOf(value, { base, names }) {
  let power = 0;
  while (power < names.length - 1 && Math.abs(value) >= base ** (power + 1)) power++;
  return { size: base ** power, name: names[power] };
}

/** To three significant digits. @param {number} value @param {Units} units */
export function showScaled(value, units) {
  if (!Number.isFinite(value)) return "–";
  const { size, name } = unitOf(value, units);
  const scaled = Math.abs(value) / size;
  const decimals = size === 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
  return (value < 0 ? "−" : "") + scaled.toFixed(decimals) + name;
}

/** @param {number} ns */
export const showTime = (ns) => showScaled(ns, TIME);
/** @param {number} bytes */
export const showBytes = (bytes) => showScaled(bytes, BYTES);

const counts = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const moments = new Intl.NumberFormat("en-US", { minimumFractionDigits: 3 });

/** @param {number} count */
export const showCount = (count) => counts.format(count);
/** A point in time, to the nanosecond. @param {number} ns */
export const showMoment = (ns) => `${moments.format(ns / 1000)} µs`;

/** @param {number} count @param {string} noun */
export function showMany(count, noun, plural = `${noun}s`) {
  return `${showCount(count)} ${count === 1 ? noun : plural}`;
}

/** @param {number} fraction */
export function showShare(fraction) {
  if (!Number.isFinite(fraction)) return "–";
  return fraction > 0 && fraction < 0.0005 ? "<0.1%" : `${(fraction * 100).toFixed(1)}%`;
}

/** @param {number} value @param {(value: number) => string} show */
export function showSigned(value, show) {
  return (value < 0 ? "−" : value > 0 ? "+" : "") + show(Math.abs(value));
}

/** "late_sender" becomes "late sender". @param {string} label */
export const showLabel = (label) => label.replace("start_up", "start-up").replaceAll("_", " ");

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** By the unit that a column declares. @param {number} value @param {string} unit */
export function showIn(value, unit) {
  if (unit === "ns") return showTime(value);
  if (unit === "bytes") return showBytes(value);
  if (unit === "bytes/s") return `${showBytes(value)}/s`;
  return unit === "fraction" ? showShare(value) : showCount(value);
}

/**
 * At most `most` + 1 round values between two ends, all in one unit.
 * @param {number} from @param {number} to @param {number} most @param {Units} units
 * @returns {Tick[]}
 */
export function ticksBetween(from, to, most, units) {
  const { size, name } = unitOf(Math.max(Math.abs(from), Math.abs(to)), units);
  const least = Math.max((to - from) / Math.max(most, 1), units === PERCENT ? 0 : 1) / size;
  if (!(least > 0)) return [];
  const magnitude = 10 ** Math.floor(Math.log10(least));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= least) ?? 10);
  const decimals = Math.max(0, Math.min(20, -Math.floor(Math.log10(step) + 1e-9)));
  const first = Math.ceil(from / size / step);
  return Array.from({ length: Math.floor(most) + 2 }, (_, i) => (first + i) * step)
    .map((value) => ({ value: value * size, label: value ? value.toFixed(decimals) + name : "0" }))
    .filter((tick) => tick.value <= to + (to - from) * 1e-9);
}
