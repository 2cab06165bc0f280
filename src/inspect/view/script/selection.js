// What lights up when something is picked. It follows the program's own reads and writes.

/** @import { Finding, Instruction, Operation, Position, Route, Write } from "./types.js" */
/** @import { Unit } from "./unit.js" */
import { byCycle, entryAt } from "./unit.js";

/**
 * @typedef {object} Selection
 * @property {Set<Instruction>} instructions
 * @property {Set<Write>} writes
 * @property {Instruction} [instruction] The one that was picked.
 * @property {Operation} [operation] Whose story is told.
 * @property {Finding} [finding]
 * @property {{ tile: Position, cycle: number }} [spot] Where and when to open it.
 * @property {string} [remark] What the search has to say.
 */

/** @returns {Selection} */
export const nothing = () => ({ instructions: new Set(), writes: new Set() });

/**
 * Adds a write and the way that its value came.
 * @param {Unit} unit @param {Selection} selection @param {Write | undefined} write
 */
function addUpstream(unit, selection, write) {
  while (write && !selection.writes.has(write)) {
    const writer = unit.instructions[write.instruction];
    selection.writes.add(write);
    selection.instructions.add(writer);
    write = writer.kind === "move" ? unit.readBy(writer)[0] : undefined;
  }
}

/**
 * Adds writes, and every way that their values go on.
 * @param {Unit} unit @param {Selection} selection @param {Write[]} writes
 */
function addDownstream(unit, selection, writes) {
  const reached = new Set(writes);
  for (const write of reached) {
    selection.writes.add(write);
    selection.instructions.add(unit.instructions[write.instruction]);
    for (const reader of unit.readersOf(write)) {
      selection.instructions.add(reader);
      if (reader.kind === "move") for (const next of unit.writtenBy(reader)) reached.add(next);
    }
  }
}

/**
 * One move's route, without the others that carry the same value.
 * @param {Unit} unit @param {Route} route
 */
function ofRoute(unit, { move, value, producer, ends }) {
  const selection = nothing();
  const isCargo = (/** @type {Write | undefined} */ write) => write && (value === null || write.value === value);
  for (const [index, source] of ends) {
    const consumer = unit.instructions[index];
    selection.instructions.add(consumer);
    // A rewritten consumer may read the value through another of its sources.
    const others = value === null ? [] : unit.readBy(consumer);
    addUpstream(unit, selection, [entryAt(unit.writes, consumer.sources[source]), ...others].find(isCargo));
  }
  // What is left of a route that breaks off.
  for (const own of unit.madeFor(move).filter((instruction) => !selection.instructions.has(instruction))) {
    selection.instructions.add(own);
    for (const write of [...unit.writtenBy(own), ...unit.readBy(own)]) addUpstream(unit, selection, write);
  }
  if (producer !== null) selection.instructions.add(unit.instructions[producer]);
  return selection;
}

/**
 * @param {Unit} unit @param {Instruction} instruction
 * @returns {Selection}
 */
export function ofInstruction(unit, instruction) {
  const operation = entryAt(unit.operations, instruction.operation);
  const selection = operation?.route && instruction.kind !== "operation" ? ofRoute(unit, operation.route) : nothing();
  if (!selection.instructions.has(instruction)) {
    selection.instructions.add(instruction);
    const written = unit.writtenBy(instruction);
    if (instruction.kind === "move" || !written.length) {
      for (const write of unit.readBy(instruction)) addUpstream(unit, selection, write);
    }
    // By value, so that what lies beyond a break in a route lights up too.
    const values = [...new Set(written.map((write) => write.value))];
    addDownstream(unit, selection, instruction.kind === "move" ? written : values.flatMap(unit.carrying));
  }
  return { ...selection, instruction, operation, spot: instruction };
}

/**
 * @param {Unit} unit @param {Operation} operation
 * @returns {Selection}
 */
export function ofOperation(unit, operation) {
  const instruction = entryAt(unit.instructions, operation.instruction);
  if (instruction) return ofInstruction(unit, instruction);
  const selection = operation.route ? ofRoute(unit, operation.route) : nothing();
  const steps = selection.writes.size ? [...selection.writes] : unit.anchorsOf(operation);
  return { ...selection, operation, spot: steps.sort(byCycle)[0] };
}

/**
 * @param {Unit} unit @param {Write} write
 * @returns {Selection}
 */
export function ofWrite(unit, write) {
  const selection = nothing();
  addUpstream(unit, selection, write);
  addDownstream(unit, selection, [write]);
  const instruction = unit.instructions[write.instruction];
  return { ...selection, instruction, operation: entryAt(unit.operations, instruction.operation) };
}

/**
 * @param {Unit} unit @param {Finding} finding
 * @returns {Selection}
 */
export function ofFinding(unit, finding) {
  const instruction = entryAt(unit.instructions, finding.instruction);
  const operation = entryAt(unit.operations, finding.operation);
  const selection = instruction ? ofInstruction(unit, instruction) : operation ? ofOperation(unit, operation) : nothing();
  return { ...selection, finding, spot: selection.spot ?? finding.spot ?? undefined };
}
