// The table of every tile in every slot. A selection only repaints it.

/** @import { Instruction, Position } from "./types.js" */
/** @import { Change } from "./state.js" */
import { findingMark, instructionChip, moveLabel, paintChip, unroutedChip } from "./chips.js";
import { byId, element, fill, reveal, tileName } from "./dom.js";
import { onChange, showSlot, state } from "./state.js";

const table = byId("schedule");
const tablePane = byId("schedule-scroll");

/** With a larger II, the slots in which nothing happens are left out. */
const MOST_SLOTS_LISTED = 64;

/** @type {Map<HTMLElement, Instruction>} */
const tableChips = new Map();

/** @param {Position} tile @param {number} slot */
function tableCell(tile, slot) {
  const { unit } = state;
  const chips = unit.inCell([tile, slot]).filter(({ kind }) => kind !== "outside").flatMap((instruction) => {
    const cycle = unit.cycleIn(instruction, slot);
    const isStart = cycle === instruction.cycle;
    const label = instruction.kind === "move" ? moveLabel(instruction) : instruction.opcode;
    const chip = instructionChip(instruction, [isStart ? label : `… ${label}`], cycle);
    tableChips.set(chip, instruction);
    return [chip, ...(isStart ? unit.unroutedAt(instruction).map(unroutedChip) : [])];
  });
  const cell = element("td", "", findingMark(unit.looseFindingsIn([tile, slot])), chips);
  cell.dataset.slot = String(slot);
  return cell;
}

/** @param {number} slot */
function slotHeading(slot) {
  const button = element("button", "", String(slot));
  button.ariaLabel = `Show slot ${slot}`;
  button.addEventListener("click", () => showSlot(slot, button));
  const heading = element("th", "", button);
  heading.dataset.slot = String(slot);
  return heading;
}

function drawTable() {
  const { unit } = state;
  const inside = unit.instructions.filter(({ kind }) => kind !== "outside");
  const used = [...inside.flatMap(unit.slotsOf), ...unit.looseSpots.map(({ cycle }) => unit.slotOf(cycle))];
  const slots = unit.ii <= MOST_SLOTS_LISTED
    ? [...Array(unit.ii).keys()]
    : [...new Set(used)].sort((earlier, later) => earlier - later);
  const busy = new Set([...inside, ...unit.looseSpots].map(({ tile }) => String(tile)));
  tableChips.clear();
  const rows = unit.tiles
    .filter(({ tile }) => busy.has(String(tile)))
    .map(({ tile }) => element("tr", "", element("th", "", tileName(tile)), slots.map((slot) => tableCell(tile, slot))));
  fill(table, element("thead", "", element("tr", "", element("th", "", "tile"), slots.map(slotHeading))), element("tbody", "", rows));
}

/** @param {Change} change */
function updateSchedule({ of, picked }) {
  if (of === "unit") drawTable();
  if (of === "selection") for (const [chip, instruction] of tableChips) paintChip(chip, instruction);
  for (const cell of table.querySelectorAll(".current")) cell.classList.remove("current");
  const column = [...table.querySelectorAll(`[data-slot="${state.slot}"]`)];
  for (const cell of column) cell.classList.add("current");
  if (picked && table.contains(picked)) return;
  const target = table.querySelector(".current .chosen") ?? table.querySelector(".current .lit");
  const corner = /** @type {HTMLElement} */ (table.querySelector("th"));
  // The heading is always in view from top to bottom, so it must not count as covered.
  reveal(tablePane, column.slice(0, 1), { left: corner.offsetWidth, top: -Infinity });
  if (target) reveal(tablePane, [target], { left: corner.offsetWidth, top: corner.offsetHeight });
}

export function startSchedule() {
  onChange(updateSchedule);
}
