// The array in one slot. Tiles are sized for their text, and the pane scrolls: nothing is scaled.

/** @import { Instruction, Tile } from "./types.js" */
/** @import { Change } from "./state.js" */
import { findingMark, instructionChip, moveLabel, registerChip, unroutedChip } from "./chips.js";
import { byId, element, fill, reveal, tileName } from "./dom.js";
import { tileHeights } from "./heights.js";
import { shadeTiles, shadingMenu } from "./shading.js";
import { onChange, state } from "./state.js";
import { byCycle, indexBy } from "./unit.js";
import { drawWires, isLong } from "./wires.js";

const viewport = byId("viewport");
const board = byId("array");

/** The coordinates in use, from west to east and from north to south. */
const grid = { columns: [0], rows: [0] };
/** @type {Map<string, HTMLElement>} */
let tileBoxes = new Map();

/** Sizes the board, once for each unit and width of the window. */
function planGrid() {
  const { unit } = state;
  const positions = unit.tiles.map(({ tile }) => tile);
  const [inColumn, inRow] = [0, 1].map((axis) => indexBy(positions, (tile) => [tile[axis]]));
  grid.columns = [...new Set(positions.map(([x]) => x))].sort((west, east) => west - east);
  grid.rows = [...new Set(positions.map(([, y]) => y))].sort((south, north) => north - south);
  const isBusy = (/** @type {number} */ x) => inColumn(x).some((tile) => unit.onTile(tile).length);
  board.style.gridTemplateColumns = grid.columns.map((x) => `var(${isBusy(x) ? "--busy-column" : "--idle-column"})`).join(" ");
  const drawn = new Set(positions.map(String));
  const leavesGrid = unit.writes.some(({ tile, link }) => link && (isLong(tile, link.to) || !drawn.has(String(link.to))));
  board.classList.toggle("with-margin", leavesGrid);
  const widths = getComputedStyle(board).gridTemplateColumns.split(" ").map(parseFloat);
  const heightOf = tileHeights(unit);
  const rowHeight = (/** @type {number} */ y) => inRow(y).reduce((most, tile) => Math.max(most, heightOf(tile, widths[grid.columns.indexOf(tile[0])])), 0);
  board.style.gridTemplateRows = grid.rows.map((y) => `${rowHeight(y)}px`).join(" ");
}

/** @param {Instruction} instruction @param {boolean} isNow @param {number} position Among its tile's. */
function tileEntry(instruction, isNow, position) {
  const { unit, slot } = state;
  const { kind, opcode, id, brief, latency, tile } = instruction;
  const cycle = isNow ? unit.cycleIn(instruction, slot) : instruction.cycle;
  const late = cycle - instruction.cycle;
  const label = kind === "move" ? [moveLabel(instruction)] : [element("b", "", opcode), ` ${id}`];
  if (kind !== "move" && isNow) label.push(element("span", "operands", late ? `… cycle ${late + 1} of ${latency}` : brief));
  const chip = instructionChip(instruction, [element("span", "cycle", `@${cycle}`), ...label], cycle);
  chip.classList.toggle("elsewhen", !isNow);
  const chips = [chip, ...(isNow && !late ? unit.unroutedAt(instruction).map(unroutedChip) : [])];
  chips.forEach((node, index) => (node.dataset.key = `instruction ${tile} ${position} ${index}`));
  return chips;
}

/** @param {Tile} tile */
function tileBox({ tile, exists }) {
  const { unit, slot, selection } = state;
  const running = new Set(unit.inCell([tile, slot]));
  const isNow = (/** @type {Instruction} */ instruction) => running.has(instruction);
  const shown = [...unit.onTile(tile).entries()].filter(([, own]) => isNow(own) || selection.instructions.has(own));
  shown.sort(([, first], [, second]) => Number(isNow(second)) - Number(isNow(first)) || byCycle(first, second));
  const registers = unit.holdsOn(tile).flatMap((hold, position) => {
    if (!unit.isLive(hold, slot) && !selection.writes.has(hold)) return [];
    const chip = registerChip(hold);
    chip.dataset.key = `register ${tile} ${position}`;
    return [chip];
  });
  const box = element("div", exists ? "tile" : "tile removed",
    element("span", "tile-name", findingMark(unit.looseFindingsIn([tile, slot])), tileName(tile), exists ? "" : " no tile"),
    shown.flatMap(([position, instruction]) => tileEntry(instruction, isNow(instruction), position)),
    element("div", "registers", registers));
  box.classList.toggle("lit", shown.some(([, instruction]) => selection.instructions.has(instruction)));
  box.style.gridArea = `${grid.rows.indexOf(tile[1]) + 1} / ${grid.columns.indexOf(tile[0]) + 1}`;
  box.dataset.tile = String(tile);
  return box;
}

function drawBoard() {
  tileBoxes = new Map(state.unit.tiles.map((tile) => [String(tile.tile), tileBox(tile)]));
  shadeTiles(tileBoxes);
  fill(board, [...tileBoxes.values()]);
  board.append(drawWires((tile) => {
    const box = tileBoxes.get(String(tile));
    return box && { left: box.offsetLeft, top: box.offsetTop, width: box.offsetWidth, height: box.offsetHeight };
  }));
}

/** @param {Element | null | undefined} node */
const keyOf = (node) => (node && board.contains(node) ? node.getAttribute("data-key") : null);

/** @param {string | null} key */
const withKey = (key) => /** @type {HTMLElement | SVGElement | null} */ (key && board.querySelector(`[data-key="${CSS.escape(key)}"]`));

function revealSelection() {
  const { spot } = state.selection;
  const first = spot && tileBoxes.get(String(spot.tile));
  reveal(viewport, [...board.querySelectorAll(".chosen"), ...(first ? [first] : []), ...board.querySelectorAll(".tile.lit, .word.lit.lost")]);
}

/** @param {Change} change */
function updateArray({ of, picked }) {
  const [isOwnClick, focusedKey] = [keyOf(picked) !== null, keyOf(document.activeElement)];
  if (of === "unit") {
    // The last unit's tiles would add columns of their own.
    fill(board);
    planGrid();
  }
  drawBoard();
  withKey(focusedKey)?.focus({ preventScroll: true });
  if (of === "unit") {
    const busy = state.unit.instructions.toSorted(byCycle).map(({ tile }) => tileBoxes.get(String(tile)));
    reveal(viewport, [...new Set(busy)].flatMap((box) => box ?? []));
  } else if (of === "selection" && !isOwnClick) {
    revealSelection();
  }
}

export function startArray() {
  onChange(updateArray);
  shadingMenu.addEventListener("change", () => updateArray({ of: "slot" }));
  window.addEventListener("resize", () => {
    planGrid();
    drawBoard();
  });
}
