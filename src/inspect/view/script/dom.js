// Builds nodes. Text from the input only ever goes into text nodes and attribute values.

/** @typedef {Node | string} Child */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Child | Child[])[]} children A long list is passed whole: a call takes only so many arguments.
 */
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  fill(node, ...children);
  return node;
}

/**
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat()) fragment.append(child);
  parent.replaceChildren(fragment);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/**
 * Scrolls `pane`, and nothing around it, as little as shows `nodes`. If not all fit, the first wins.
 * @param {HTMLElement} pane
 * @param {Element[]} nodes
 * @param {{ left: number, top: number }} covered How much of the pane sticky headings hide.
 */
export function reveal(pane, nodes, covered = { left: 0, top: 0 }) {
  const MARGIN = 8;
  const frame = pane.getBoundingClientRect();
  let [right, down] = [0, 0];
  for (const box of nodes.map((node) => node.getBoundingClientRect()).reverse()) {
    right = Math.max(right, box.right + MARGIN - frame.left - pane.clientWidth);
    right = Math.min(right, box.left - MARGIN - frame.left - covered.left);
    down = Math.max(down, box.bottom + MARGIN - frame.top - pane.clientHeight);
    down = Math.min(down, box.top - MARGIN - frame.top - covered.top);
  }
  pane.scrollBy(right, down);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {import("./types.js").Position} tile */
export const tileName = ([x, y]) => `(${x},${y})`;
