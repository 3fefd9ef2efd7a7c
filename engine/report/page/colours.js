// One colour for each name, from the name alone, so that it is the same in every run.

export const INK = "#1c2430";
export const FAINT = "#626e7e";
export const RULE = "#e4e8ee";
export const ACCENT = "#2563c9";
export const WORSE = "#d1303f";
export const BETTER = "#238b57";
export const NEUTRAL = "#aab3c0";

/** Red, green and blue, light enough to carry dark text. @param {string} name */
export function channelsOf(name) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
  hash = (hash ^ (hash >>> 13)) >>> 0;
  const hue = (hash % 360) / 30;
  const lightness = 0.56 + ((hash >>> 12) % 4) * 0.04;
  const reach = (0.5 + ((hash >>> 20) % 3) * 0.11) * (1 - lightness);
  return [0, 8, 4].map((turn) => {
    const k = (turn + hue) % 12;
    return Math.round(255 * (lightness - reach * Math.max(-1, Math.min(k - 3, 9 - k, 1))));
  });
}

/** @param {string} name */
export const colourOf = (name) => `rgb(${channelsOf(name).join(" ")})`;

const GROUP_COLOURS = new Map([
  ["CPU", ACCENT],
  ["Utility", "#e08a1e"],
  ["GPU", "#8e55c9"],
  ["GPU Device", "#1f9d6b"],
  ["IO", "#8b96a5"],
  ["System", "#17919f"],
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
