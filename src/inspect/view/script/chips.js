// The buttons and marks that the array and the schedule share.

/** @import { Finding, Instruction, Operation, Write } from "./types.js" */
/** @import { Child } from "./dom.js" */
import { element, tileName } from "./dom.js";
import { ofInstruction, ofOperation, ofWrite } from "./selection.js";
import { page, select, state } from "./state.js";

/** @param {Finding[]} findings */
export const severity = (findings) => (findings.some(({ isError }) => isError) ? "error" : findings.length ? "warning" : "");

/** @param {Finding[]} findings */
export function findingMark(findings) {
  if (!findings.length) return "";
  const mark = element("span", `mark ${severity(findings)}`, "⚠ ");
  mark.title = findings.map(({ message }) => message).join("\n");
  return mark;
}

/**
 * A move of a program from elsewhere that belongs to none of the MLIR's routes.
 * @param {Instruction} instruction
 */
export const isExtra = ({ kind, operation }) => page.program !== null && state.unit.hasKernel && kind === "move" && operation === null;

/** @param {Instruction} instruction */
export const instructionName = ({ kind, opcode, id }) => (kind === "outside" ? `The ${opcode}, outside the excerpt,` : `${opcode} ${id}`);

/** @param {Instruction} instruction */
export const cyclesOf = ({ cycle, latency }) => (latency > 1 ? `cycles ${cycle}–${cycle + latency - 1}` : `cycle ${cycle}`);

/** @param {Instruction} instruction */
export const moveLabel = ({ brief, orders }) => (orders ? `token ${brief}` : brief);

/**
 * @param {Instruction} instruction @param {Child[]} label
 * @param {number} cycle Which of the instruction's cycles the chip stands for.
 */
export function instructionChip(instruction, label, cycle) {
  const findings = state.unit.findingsOf(instruction);
  const extra = isExtra(instruction) ? element("i", "extra", " extra") : "";
  const { kind, movedFrom, isRepaired } = instruction;
  const sign = movedFrom || isRepaired ? element("span", isRepaired ? "repaired" : "", movedFrom ? "↷ " : "✎ ") : "";
  const chip = element("button", `instruction ${kind} ${severity(findings)}`, findingMark(findings), sign, label, extra);
  chip.classList.toggle("token", Boolean(instruction.orders));
  chip.classList.toggle("continued", cycle > instruction.cycle);
  const moved = movedFrom ? `, moved from tile ${tileName(movedFrom)}` : "";
  chip.title = `${instructionName(instruction)} at ${cyclesOf(instruction)}${moved}: ${instruction.operands}`;
  chip.dataset.id = instruction.id;
  chip.addEventListener("click", () => select({ ...ofInstruction(state.unit, instruction), spot: { tile: instruction.tile, cycle } }, chip));
  paintChip(chip, instruction);
  return chip;
}

/** @param {HTMLElement} chip @param {Instruction} instruction */
export function paintChip(chip, instruction) {
  const { unit, selection } = state;
  const isCovered = selection.finding !== undefined && unit.findingsOf(instruction).includes(selection.finding);
  chip.classList.toggle("lit", selection.instructions.has(instruction) || isCovered);
  chip.classList.toggle("chosen", instruction === selection.instruction);
}

/**
 * Stands at an end of a move that the mapper gave no route.
 * @param {Operation} move
 */
export function unroutedChip(move) {
  const chip = element("button", "unrouted", `${move.results[0]?.name ?? move.title} has no route`);
  chip.title = move.title;
  chip.addEventListener("click", () => select(ofOperation(state.unit, move), chip));
  return chip;
}

/** @param {Write} hold */
const cyclesHeld = ({ cycle, until }) => (until > cycle ? `${cycle}–${until}` : `${cycle}`);

/**
 * A queue can hold a value for longer than II, and then has it from several iterations at once.
 * @param {Write} hold @param {boolean} isLit
 */
export function holdLabel(hold, isLit) {
  const iterations = Math.ceil((hold.until - hold.cycle + 1) / state.unit.ii);
  const name = iterations > 1 ? `${hold.place} ×${iterations}` : hold.place;
  return isLit ? `${name} @${cyclesHeld(hold)}` : name;
}

/** @param {Write} hold */
export function registerChip(hold) {
  const { unit, slot, selection } = state;
  const isLit = selection.writes.has(hold);
  const chip = element("button", "register", holdLabel(hold, isLit));
  chip.classList.toggle("lit", isLit);
  chip.classList.toggle("elsewhen", !unit.isLive(hold, slot));
  chip.title = `${hold.place} holds ${unit.values[hold.value]} in ${hold.until > hold.cycle ? "cycles" : "cycle"} ${cyclesHeld(hold)}`;
  chip.addEventListener("click", () => select(ofWrite(unit, hold), chip));
  return chip;
}
