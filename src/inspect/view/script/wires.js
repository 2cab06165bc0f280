// Draws the links, and the words on them, over tiles that the browser has laid out.

/** @import { Link, Position, Write } from "./types.js" */
import { shape, tileName } from "./dom.js";
import { ofWrite } from "./selection.js";
import { linkShades } from "./shading.js";
import { select, state } from "./state.js";
import { byCycle, indexBy } from "./unit.js";

/** @typedef {{ left: number, top: number, width: number, height: number }} Box */
/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ start: Point, bend: Point, end: Point }} Curve */
/** @typedef {(tile: Position) => Box | undefined} Layout */

/** How far a link keeps to the right of the centre line, clear of the one that comes back. */
const LANE = 8;
/** The same for a selected word of another slot, where the link is busy in this one. */
const OUTER_LANE = 21;
const STUB = 32;
const BOW = 24;
const HEAD = { length: 10, halfWidth: 5.5 };

/**
 * The point `ahead` of `from` in the direction of `to`, and `right` of that line.
 * @param {Point} from @param {Point} to @param {number} ahead @param {number} right
 */
function along(from, to, ahead, right) {
  const length = Math.hypot(to.x - from.x, to.y - from.y) || 1;
  const [dx, dy] = [(to.x - from.x) / length, (to.y - from.y) / length];
  return { x: from.x + ahead * dx - right * dy, y: from.y + ahead * dy + right * dx };
}

/** @param {Box} box @param {number} east @param {number} north */
const edgeOf = (box, east, north) => ({
  x: box.left + (box.width / 2) * (1 + east),
  y: box.top + (box.height / 2) * (1 - north),
});

/** @param {Position} from @param {Position} to */
export const isLong = (from, to) => Math.max(Math.abs(to[0] - from[0]), Math.abs(to[1] - from[1])) > 1;

/**
 * A long link is bowed, and one that leads to no tile is a stub.
 * @param {Layout} layout @param {Position} from @param {Position} to @param {number} lane
 * @returns {Curve | undefined}
 */
function curveOf(layout, from, to, lane) {
  const [source, target] = [layout(from), layout(to)];
  if (!source) return undefined;
  const [east, north] = [Math.sign(to[0] - from[0]), Math.sign(to[1] - from[1])];
  const bow = target && isLong(from, to) ? BOW : 0;
  // Along a row or a column, a long link runs from corner to corner, clear of the tiles between.
  const [sideEast, sideNorth] = bow && !(east && north) ? [north, -east] : [0, 0];
  const start = edgeOf(source, sideEast + east, sideNorth + north);
  const end = target ? edgeOf(target, sideEast - east, sideNorth - north) : { x: start.x + east * STUB, y: start.y - north * STUB };
  const aside = bow || (east && north) ? lane / 2 : lane;
  const length = Math.hypot(end.x - start.x, end.y - start.y);
  return { start: along(start, end, 0, aside), bend: along(start, end, length / 2, aside + bow), end: along(start, end, length, aside) };
}

/** @param {Point} point */
const coordinates = ({ x, y }) => `${x},${y}`;

/** @param {Curve} curve */
const pathOf = ({ start, bend, end }) => `M${coordinates(start)} Q${coordinates(bend)} ${coordinates(end)}`;

/**
 * One arrow for words on one link. A click picks the first.
 * @param {Layout} layout @param {Write[]} words @param {Link} link @param {number} lane
 * @param {Write[]} labelled The selected words whose cycles are written beside it.
 */
function arrow(layout, words, link, lane, labelled) {
  const { unit, slot, selection } = state;
  const [word] = words;
  const curve = curveOf(layout, word.tile, link.to, lane);
  if (!curve) return [];
  const { start, bend, end } = curve;
  const fate = link.exists ? "" : `: no link leads ${word.place} from ${tileName(word.tile)}`;
  const title = words.map(({ value, cycle }) => `${unit.values[value]} at cycle ${cycle}${fate}`).join("\n");
  const head = [end, along(end, bend, HEAD.length, HEAD.halfWidth), along(end, bend, HEAD.length, -HEAD.halfWidth)];
  const group = shape("g", { class: "word", role: "button", tabindex: 0, "data-from": `${word.tile}`, "data-to": `${link.to}` },
    shape("title", {}, title),
    shape("path", { class: "reach", d: pathOf(curve) }),
    shape("path", { d: pathOf({ start, bend, end: along(end, bend, HEAD.length, 0) }) }),
    shape("polygon", { points: head.map(coordinates).join(" ") }));
  group.dataset.key = `word ${word.instruction} ${word.place}`;
  group.classList.toggle("lit", selection.writes.has(word));
  group.classList.toggle("elsewhen", unit.slotOf(word.cycle) !== slot);
  group.classList.toggle("lost", !link.exists);
  if (labelled.length) {
    const isUpright = Math.abs(end.x - start.x) < 1;
    const label = `@${labelled[0].cycle}${labelled.length > 1 ? "…" : ""}`;
    group.append(shape("text", along(start, bend, 18, isUpright ? 8 + 3.5 * label.length : 13), label));
  }
  const pick = () => select(ofWrite(unit, word), group);
  group.addEventListener("click", pick);
  group.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") pick();
  });
  return [group];
}

/**
 * This slot's word is always drawn; selected words of other slots go beside it.
 * @param {Layout} layout @param {Write[]} words @param {Link} link
 */
function arrowsOnLink(layout, words, link) {
  const { unit, slot, selection } = state;
  const isNow = (/** @type {Write} */ word) => unit.slotOf(word.cycle) === slot;
  const lit = words.filter((word) => selection.writes.has(word)).sort(byCycle);
  const now = [...new Set([...lit, ...words])].filter(isNow);
  const elsewhen = lit.filter((word) => !isNow(word));
  return [
    ...(now.length ? arrow(layout, now, link, LANE, elsewhen.length ? [] : lit) : []),
    ...(elsewhen.length ? arrow(layout, elsewhen, link, now.length ? OUTER_LANE : LANE, lit) : []),
  ];
}

/** @param {Layout} layout */
export function drawWires(layout) {
  const { unit, slot, selection } = state;
  const links = unit.tiles.flatMap(({ tile, links }) => links.flatMap((to) => curveOf(layout, tile, to, LANE) ?? []));
  const wires = shape("svg", {}, shape("path", { class: "link", d: links.map(pathOf).join(" ") }));
  const bands = linkShades(({ from, to }) => {
    const curve = curveOf(layout, from, to, LANE);
    return curve && pathOf(curve);
  });
  for (const band of bands) wires.append(band);
  const shown = unit.writes.filter((write) => unit.slotOf(write.cycle) === slot || selection.writes.has(write));
  const onLink = indexBy(shown, ({ tile, place }) => [[tile, place]]);
  for (const word of shown) {
    const words = onLink([word.tile, word.place]);
    if (word.link && word === words[0]) wires.append(...arrowsOnLink(layout, words, word.link));
  }
  return wires;
}
