// The theme's colours, and one for each name, from the name alone, so that it is the same in every run.

import { clamp } from "./blocks.js";

const rootStyle = getComputedStyle(document.documentElement);
/** @param {string} name */
const themeColour = (name) => rootStyle.getPropertyValue(`--${name}`).trim();

export const DARK_THEME = matchMedia("(prefers-color-scheme: dark)");
export const INK = themeColour("ink");
export const FAINT = themeColour("faint");
export const RULE = themeColour("rule");
export const GROUND = themeColour("ground");
export const PAPER = themeColour("paper");
export const ACCENT = themeColour("accent");
export const WORSE = themeColour("bad");
export const BETTER = themeColour("good");
export const CAUTION = themeColour("caution");
export const NEUTRAL = themeColour("neutral");
export const START_UP = "#b9a27a";

/** Work is light enough to carry dark text or, in the dark theme, dark enough for light text. */
const LEAST_LIGHTNESS = DARK_THEME.matches ? 0.46 : 0.69;

/** Any seed would do; this one keeps common names, such as main and the MPI calls, apart. */
const SEED = 384278;

/**
 * Red, green and blue. Hues are spread evenly in Oklab, since in
 * HSL a third of them look alike.
 * @param {string} name
 */
export function channelsOf(name) {
  let hash = SEED;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
  hash = (hash ^ (hash >>> 13)) >>> 0;
  const hue = ((hash % 360) * Math.PI) / 180;
  const lightness = LEAST_LIGHTNESS + ((hash >>> 12) % 4) * 0.035;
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
  ["copy", FAINT],
]);

/** For the curve of a kind of processor, memory or channel. @param {string} group */
export function groupColour(group) {
  // A thin line needs more contrast with the paper than a block of work does.
  const factor = DARK_THEME.matches ? 1.4 : 0.8;
  const stronger = channelsOf(group).map((channel) => Math.round(channel * factor));
  return GROUP_COLOURS.get(group) ?? `rgb(${stronger.join(" ")})`;
}

/** Why time passed on the critical path. */
export const CAUSE_COLOURS = new Map([
  ["running", ACCENT],
  ["copying", "#17919f"],
  ["queued", "#e08a1e"],
  ["message", "#8e55c9"],
  ["runtime", "#7d8898"],
  ["unexplained", NEUTRAL],
  ["start_up", START_UP],
  ["shutdown", "#8a7554"],
]);

/** From near the paper's colour to a strong blue. @param {number} fraction */
export function heatColour(fraction) {
  if (DARK_THEME.matches)
    return `hsl(${222 - 17 * fraction} ${30 + 50 * fraction}% ${18 + 56 * fraction}%)`;
  return `hsl(${205 + 17 * fraction} 72% ${96 - 66 * fraction}%)`;
}

/** For one of several curves. The golden angle keeps the hues of any number apart. @param {number} index */
export const nthColour = (index) => `hsl(${(217 + 137.5 * index) % 360} 60% 52%)`;
