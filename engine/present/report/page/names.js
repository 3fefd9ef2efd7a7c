// Shortens long names, such as those of C++, to the part that tells them apart.

const BRACKETS = new Map([
  ["<", ">"],
  ["(", ")"],
]);

/** Replaces what stands between outermost brackets with an ellipsis. @param {string} name */
function withoutArguments(name) {
  let kept = "";
  /** @type {string[]} */
  const closers = [];
  for (const character of name) {
    const closer = BRACKETS.get(character);
    // In operator<< and operator() the brackets are the name.
    const opens = closer && (closers.length > 0 || !/operator<?$/.test(kept.slice(-9)));
    if (opens && closers.length === 0) kept += `${character}…${closer}`;
    if (opens) closers.push(closer);
    else if (character === closers.at(-1)) closers.pop();
    else if (closers.length === 0) kept += character;
  }
  return kept;
}

/**
 * The name, in about `most` characters. Arguments go first, then the return type, and then scopes,
 * folders or callers from the left. What is still too long is left for the layout to cut.
 * @param {string} name
 */
export function shortName(name, most = 44) {
  if (name.length <= most) return name;
  const bare = withoutArguments(name.replaceAll("(anonymous namespace)::", ""));
  let rest = bare.replace(/^(?:[\w:*&]+(?:<…>[\w:*&]*)? )+(?=[\w:]+(?:<…>[\w:]*)*\(…\))/, "");
  if (rest.length <= most) return rest;
  const parts = rest.split(/(?=::|\/| > )/);
  while (parts.length > 1 && rest.length > most) {
    parts.shift();
    rest = `…${parts.join("")}`;
  }
  return rest;
}

/** The same for a width on a canvas, where a character takes about six pixels. @param {string} name @param {number} width */
export const nameWithin = (name, width) => shortName(name, width / 6);

/** A name in brackets, such as (runtime), stands for time in which no work ran. @param {string} name */
export const isCause = (name) => /^\([^()]*\)$/.test(name);
