// The array in one slot. Tiles grow to hold their text, and the pane scrolls: nothing is scaled.

/** @import { Instruction, Position, Tile } from "./types.js" */
/** @import { Change } from "./state.js" */
import { findingMark, instructionChip, registerChip, unroutedChip } from "./chips.js";
import { byId, element, fill, reveal, tileName } from "./dom.js";
import { shadeTiles, shadingMenu } from "./shading.js";
import { onChange, state } from "./state.js";
import { byCycle, indexBy } from "./unit.js";
import { drawWires, isLong } from "./wires.js";

const viewport = byId("viewport");
const board = byId("array");

// As in the style sheet, in pixels.
const LINE_HEIGHT = 15;
const CHIP_SPACING = 4;
const TILE_FRAME = 28;
const CHARACTERS_A_LINE = 21;
const REGISTERS_A_LINE = 5;
/** Room for a selection to grow into before the pane scrolls. */
const SPARE_HEIGHT = 48;

/** The coordinates in use, from west to east and from north to south, and each row's least height. */
const grid = { columns: [0], rows: [0], heights: [0] };
/** @type {Map<string, HTMLElement>} */
let tileBoxes = new Map();

/**
 * An estimate of what a tile needs in its fullest slot, so that stepping moves nothing.
 * @param {Position} tile
 */
function fullestHeight(tile) {
  const { unit } = state;
  const lines = (/** @type {string} */ text) => Math.max(1, Math.ceil(text.length / CHARACTERS_A_LINE));
  const chipHeight = (/** @type {Instruction} */ { kind, brief }) => (lines(brief) + Number(kind !== "move")) * LINE_HEIGHT + CHIP_SPACING;
  const slots = [...new Set(unit.onTile(tile).map(({ cycle }) => unit.slotOf(cycle)))];
  return slots.reduce((most, slot) => {
    const registers = unit.holdsOn(tile).filter((hold) => unit.isLive(hold, slot)).length;
    const chips = unit.inCell([tile, slot]).reduce((sum, instruction) => sum + chipHeight(instruction), 0);
    return Math.max(most, TILE_FRAME + chips + Math.ceil(registers / REGISTERS_A_LINE) * (LINE_HEIGHT + CHIP_SPACING));
  }, TILE_FRAME + LINE_HEIGHT);
}

function planGrid() {
  const { unit } = state;
  const positions = unit.tiles.map(({ tile }) => tile);
  const [inColumn, inRow] = [0, 1].map((axis) => indexBy(positions, (tile) => [tile[axis]]));
  grid.columns = [...new Set(positions.map(([x]) => x))].sort((west, east) => west - east);
  grid.rows = [...new Set(positions.map(([, y]) => y))].sort((south, north) => north - south);
  grid.heights = grid.rows.map((y) => inRow(y).reduce((most, tile) => Math.max(most, fullestHeight(tile)), 0));
  const isBusy = (/** @type {number} */ x) => inColumn(x).some((tile) => unit.onTile(tile).length);
  board.style.gridTemplateColumns = grid.columns.map((x) => `var(${isBusy(x) ? "--busy-column" : "--idle-column"})`).join(" ");
  const drawn = new Set(positions.map(String));
  const leavesGrid = unit.writes.some(({ tile, link }) => link && (isLong(tile, link.to) || !drawn.has(String(link.to))));
  board.classList.toggle("with-margin", leavesGrid);
}

/** @param {Instruction} instruction @param {boolean} isNow @param {number} position Among its tile's. */
function tileEntry(instruction, isNow, position) {
  const { kind, opcode, id, brief, cycle, tile } = instruction;
  const label = kind === "move" ? [brief] : [element("b", "", opcode), ` ${id}`];
  if (kind !== "move" && isNow) label.push(element("span", "operands", brief));
  const chip = instructionChip(instruction, [element("span", "cycle", `@${cycle}`), ...label]);
  chip.classList.toggle("elsewhen", !isNow);
  const chips = [chip, ...(isNow ? state.unit.unroutedAt(instruction).map(unroutedChip) : [])];
  chips.forEach((node, index) => (node.dataset.key = `instruction ${tile} ${position} ${index}`));
  return chips;
}

/** @param {Tile} tile */
function tileBox({ tile, exists }) {
  const { unit, slot, selection } = state;
  const isNow = (/** @type {Instruction} */ { cycle }) => unit.slotOf(cycle) === slot;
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
  board.style.gridTemplateRows = grid.heights.map((height) => `minmax(${height}px, auto)`).join(" ");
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

/**
 * Shifts the board until `node` is at `top` again, by its margins where the pane cannot scroll.
 * @param {Element} node @param {number} top
 */
function pin(node, top) {
  const wanted = viewport.scrollTop + node.getBoundingClientRect().top - top;
  board.style.marginTop = `${Math.max(0, -wanted)}px`;
  board.style.marginBottom = `${Math.max(0, wanted + viewport.clientHeight - board.offsetHeight)}px`;
  viewport.scrollTop = wanted;
}

function revealSelection() {
  const { spot } = state.selection;
  const first = spot && tileBoxes.get(String(spot.tile));
  reveal(viewport, [...board.querySelectorAll(".chosen"), ...(first ? [first] : []), ...board.querySelectorAll(".tile.lit")]);
}

/** The pane's height then stays, so that nothing below it moves. */
function fitPane() {
  viewport.style.setProperty("--wanted-height", `${board.offsetHeight + SPARE_HEIGHT}px`);
}

/** @param {Change} change */
function updateArray({ of, picked }) {
  const [pickedKey, focusedKey] = [keyOf(picked), keyOf(document.activeElement)];
  const pickedTop = picked?.getBoundingClientRect().top ?? 0;
  if (of === "unit") planGrid();
  if (of !== "slot") board.style.marginBlock = "";
  drawBoard();
  withKey(focusedKey)?.focus({ preventScroll: true });
  const redrawn = withKey(pickedKey);
  if (of === "unit") {
    fitPane();
    const busy = state.unit.instructions.toSorted(byCycle).map(({ tile }) => tileBoxes.get(String(tile)));
    reveal(viewport, [...new Set(busy)].flatMap((box) => box ?? []));
  } else if (redrawn) {
    pin(redrawn, pickedTop);
  } else if (of === "selection") {
    revealSelection();
  }
}

export function startArray() {
  onChange(updateArray);
  shadingMenu.addEventListener("change", () => updateArray({ of: "slot" }));
  window.addEventListener("resize", () => updateArray({ of: "slot" }));
}
