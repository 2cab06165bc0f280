// The buttons and marks that the array and the schedule share.

/** @import { Finding, Instruction, Operation, Write } from "./types.js" */
/** @import { Child } from "./dom.js" */
import { element } from "./dom.js";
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
export const isStray = ({ kind, operation }) => page.program !== null && kind === "move" && operation === null;

/** @param {Instruction} instruction */
export const instructionName = ({ kind, opcode, id }) => (kind === "outside" ? `The ${opcode}, outside the excerpt,` : `${opcode} ${id}`);

/** @param {Instruction} instruction @param {Child[]} label */
export function instructionChip(instruction, label) {
  const findings = state.unit.findingsOf(instruction);
  const stray = isStray(instruction) ? element("i", "stray", " no route") : "";
  const repaired = instruction.isRepaired ? element("span", "repaired", "✎ ") : "";
  const chip = element("button", `instruction ${instruction.kind} ${severity(findings)}`, findingMark(findings), repaired, label, stray);
  chip.title = `${instructionName(instruction)} at cycle ${instruction.cycle}: ${instruction.operands}`;
  chip.dataset.id = instruction.id;
  chip.addEventListener("click", () => select(ofInstruction(state.unit, instruction), chip));
  paintChip(chip, instruction);
  return chip;
}

/** @param {HTMLElement} chip @param {Instruction} instruction */
export function paintChip(chip, instruction) {
  chip.classList.toggle("lit", state.selection.instructions.has(instruction));
  chip.classList.toggle("chosen", instruction === state.selection.instruction);
}

/**
 * Stands at an end of a move that the mapper gave no route.
 * @param {Operation} move
 */
export function unroutedChip(move) {
  const chip = element("button", "unrouted", `${move.names[0] ?? move.title} has no route`);
  chip.title = move.title;
  chip.addEventListener("click", () => select(ofOperation(state.unit, move), chip));
  return chip;
}

/** @param {Write} hold */
export function registerChip(hold) {
  const { unit, slot, selection } = state;
  const cycles = hold.until > hold.cycle ? `${hold.cycle}–${hold.until}` : `${hold.cycle}`;
  const isLit = selection.writes.has(hold);
  const chip = element("button", "register", isLit ? `${hold.place} @${cycles}` : hold.place);
  chip.classList.toggle("lit", isLit);
  chip.classList.toggle("elsewhen", !unit.isLive(hold, slot));
  chip.title = `${hold.place} holds ${unit.values[hold.value]} in ${hold.until > hold.cycle ? "cycles" : "cycle"} ${cycles}`;
  chip.addEventListener("click", () => select(ofWrite(unit, hold), chip));
  return chip;
}
