// One colour for each name, from the name alone, so that it is the same in every run.

import { clamp } from "./blocks.js";

export const INK = "#1c2430";
export const FAINT = "#626e7e";
export const RULE = "#e4e8ee";
export const ACCENT = "#2563c9";
export const WORSE = "#d1303f";
export const BETTER = "#238b57";
export const NEUTRAL = "#aab3c0";

/** Any seed would do; this one keeps common names, such as main and the MPI calls, apart. */
const SEED = 384278;

/**
 * Red, green and blue, light enough to carry dark text. Hues are spread evenly in Oklab, since in
 * HSL a third of them look alike.
 * @param {string} name
 */
export function channelsOf(name) {
  let hash = SEED;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
  hash = (hash ^ (hash >>> 13)) >>> 0;
  const hue = ((hash % 360) * Math.PI) / 180;
  const lightness = 0.69 + ((hash >>> 12) % 4) * 0.035;
  const chroma = 0.085 + ((hash >>> 20) % 3) * 0.022;
  const [a, b] = [chroma * Math.cos(hue), chroma * Math.sin(hue)];
  const long = (lightness + 0.3963 * a + 0.2158 * b) ** 3;
  const medium = (lightness - 0.1056 * a - 0.0639 * b) ** 3;
  const short = (lightness - 0.0895 * a - 1.2915 * b) ** 3;
  return [
    4.0767 * long - 3.3077 * medium + 0.231 * short,
    -1.2684 * long + 2.6098 * medium - 0.3413 * short,
    -0.0042 * long - 0.7034 * medium + 1.7076 * short,
  ].map((linear) => Math.round(255 * clamp(linear, 0, 1) ** (1 / 2.2)));
}

/** @type {Map<string, string>} */
const knownColours = new Map();

/** @param {string} name */
export function colourOf(name) {
  const colour = knownColours.get(name) ?? `rgb(${channelsOf(name).join(" ")})`;
  knownColours.set(name, colour);
  return colour;
}

const GROUP_COLOURS = new Map([
  ["CPU", ACCENT],
  ["Utility", "#e08a1e"],
  ["GPU", "#8e55c9"],
  ["GPU Device", "#1f9d6b"],
  ["IO", "#8b96a5"],
  ["System", "#17919f"],
  ["Framebuffer", "#8e55c9"],
  ["Zero-Copy", "#e08a1e"],
  ["Registered", ACCENT],
  ["copy", "#5c6b80"],
]);

/** For the curve of a kind of processor, memory or channel. @param {string} group */
export function groupColour(group) {
  const darker = channelsOf(group).map((channel) => Math.round(channel * 0.8));
  return GROUP_COLOURS.get(group) ?? `rgb(${darker.join(" ")})`;
}

/** Why time passed on the critical path. */
export const CAUSE_COLOURS = new Map([
  ["running", ACCENT],
  ["copying", "#17919f"],
  ["queued", "#e08a1e"],
  ["message", "#8e55c9"],
  ["runtime", "#7d8898"],
  ["unexplained", "#cdd3dc"],
]);

/** From nearly white to deep blue. @param {number} fraction */
export function heatColour(fraction) {
  return `hsl(${205 + 17 * fraction} 72% ${96 - 66 * fraction}%)`;
}
