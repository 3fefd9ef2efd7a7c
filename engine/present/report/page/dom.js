// Builds elements. Strings become text nodes here, so no name from a log is ever read as markup.

import { shortName } from "./names.js";

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {[label: string, value: Child]} Fact */

/** @param {Child[]} children */
export function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter(Boolean));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {Child[]} children
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...present(children));
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} text */
export const faint = (text) => make("span", "faint", text);

/** @param {string} colour */
export function swatch(colour) {
  const element = make("i", "swatch");
  element.style.background = colour;
  return element;
}

/** @param {string} label @param {() => void} action */
export function button(label, action, className = "") {
  const element = make("button", className, label);
  element.addEventListener("click", action);
  return element;
}

/** A name, shortened, with the whole of it on hover. @param {string} name @param {(() => void) | false | undefined} [action] */
export function nameLink(name, action) {
  const label = shortName(name);
  const element = action ? button(label, action, "link name") : make("span", "name", label);
  element.title = name;
  return element;
}

/** A bar that is filled to a share of its width. @param {number} share */
export function meter(share) {
  const element = make("i", "meter");
  element.style.setProperty("--share", `${100 * share}%`);
  return element;
}

/**
 * Replaces an element's content, and leaves the keyboard's focus at the same place in it: on the
 * button with the same `data-place`, or else on the one that is as far from the first.
 * @param {HTMLElement} host @param {Child[]} children
 */
export function refill(host, ...children) {
  const buttons = () => [...host.querySelectorAll("button")];
  const hadFocus = host.contains(document.activeElement);
  const index = buttons().findIndex((one) => one === document.activeElement);
  const place = buttons()[index]?.dataset.place;
  host.replaceChildren(...present(children));
  if (!hadFocus) return;
  const now = buttons();
  const same = place && now.find((one) => one.dataset.place === place);
  const next = same || now[Math.min(index, now.length - 1)];
  if (!next) host.tabIndex = -1;
  (next ?? host).focus();
}

/**
 * A drop-down list; hidden if it leaves no choice. Calls `choose` now, and at each change.
 * @param {string} title @param {string[]} labels @param {(choice: number) => void} choose
 */
export function chooser(title, labels, choose, first = 0) {
  const element = make("select");
  for (const label of labels) element.append(make("option", "", label));
  element.ariaLabel = title;
  element.selectedIndex = first;
  element.hidden = labels.length < 2;
  element.addEventListener("change", () => choose(element.selectedIndex));
  choose(first);
  return element;
}

/** Leaves out those without a value. @param {Fact[]} facts */
export function factList(facts) {
  const list = make("dl");
  for (const [label, value] of facts)
    if (value) list.append(make("dt", "", label), make("dd", "", value));
  return list;
}

/** @param {{label: string, colour: string}[]} entries */
export function legend(entries) {
  const items = entries.map(({ label, colour }) => make("li", "", swatch(colour), label));
  return make("ul", "legend", ...items);
}

/**
 * @param {{title: string, note?: string, half?: boolean, tools?: Child[]}} heading
 * @param {Child[]} content
 */
export function card({ title, note = "", half = false, tools = [] }, ...content) {
  const heading = make("div", "heading", make("h2", "", title), faint(note), ...tools);
  return make("section", half ? "card half" : "card", heading, ...content);
}

/**
 * A card that shows one of several things, with a list to choose from; null if there are none.
 * @param {Parameters<typeof card>[0]} heading
 * @param {({label: string, draw: () => Child[]} | false)[]} offered
 */
export function choiceCard(heading, offered) {
  const choices = offered.filter((choice) => choice !== false);
  if (choices.length === 0) return null;
  const body = make("div");
  const labels = choices.map(({ label }) => label);
  const list = chooser(heading.title, labels, (i) => refill(body, ...choices[i].draw()));
  return card({ ...heading, tools: [list] }, body);
}

/** @param {string} label @param {string} value */
export function tile(label, value, note = "") {
  const element = make(
    "div",
    "tile",
    faint(label),
    make("b", "", shortName(value, 20)),
    faint(note),
  );
  element.title = `${value}\n${note}`;
  return element;
}

/** Shows `content` beside the pointer; none hides it. @param {MouseEvent} event @param {Child[]} content */
export function showTooltip({ clientX, clientY }, content = []) {
  const tooltip = byId("tooltip");
  tooltip.hidden = content.length === 0;
  if (tooltip.hidden) return;
  tooltip.replaceChildren(...present(content));
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const x = clientX + width + 24 > innerWidth ? clientX - width - 14 : clientX + 14;
  const y = Math.min(clientY + 16, innerHeight - height - 6);
  tooltip.style.translate = `${Math.max(x, 0)}px ${Math.max(y, 0)}px`;
}

/** @param {string} title @param {Fact[]} facts */
export function tip(title, facts) {
  return [make("b", "", title.length > 400 ? `${title.slice(0, 400)}…` : title), factList(facts)];
}
