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
 * @param {Instruction} [producer] A `mac`, at whose hand-on the way starts.
 */
function addUpstream(unit, selection, write, producer) {
  while (write && !selection.writes.has(write)) {
    const writer = unit.instructions[write.instruction];
    selection.writes.add(write);
    selection.instructions.add(writer);
    const isHandOn = writer.operation !== null && writer.operation === producer?.operation;
    write = writer.kind === "move" && !isHandOn ? unit.readBy(writer)[0] : undefined;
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
 * Where a consumer takes `value`. In a given program, any step of a rewrite may do that for it.
 * @param {Unit} unit @param {Instruction} consumer @param {number} source @param {number | null} value
 * @returns {[Instruction, Write | undefined][]}
 */
function takersOf(unit, consumer, source, value) {
  const direct = entryAt(unit.writes, consumer.sources[source]);
  if (value === null || direct?.value === value) return [[consumer, direct]];
  /** @type {[Instruction, Write | undefined][]} */
  const takers = [[consumer, undefined]];
  const steps = new Set([consumer]);
  for (const step of steps) {
    for (const write of unit.readBy(step)) {
      const writer = unit.instructions[write.instruction];
      if (write.value === value) takers.push([step, write]);
      else if (writer.operation === null) steps.add(writer);
    }
  }
  return takers;
}

/**
 * Adds one move's route, without the others that carry the same value.
 * @param {Unit} unit @param {Selection} selection @param {Route | null} route
 */
function addRoute(unit, selection, route) {
  if (!route) return;
  const producer = entryAt(unit.instructions, route.producer);
  if (producer) selection.instructions.add(producer);
  for (const [taker, write] of route.ends.flatMap(([end, source]) => takersOf(unit, unit.instructions[end], source, route.value))) {
    selection.instructions.add(taker);
    addUpstream(unit, selection, write, producer);
  }
  // A token's moves, or what is left of a route that breaks off.
  for (const own of unit.madeFor(route.move).filter((instruction) => !selection.instructions.has(instruction))) {
    selection.instructions.add(own);
    for (const write of [...unit.writtenBy(own), ...unit.readBy(own)]) addUpstream(unit, selection, write, producer);
  }
  for (const access of unit.madeFor(route.move).flatMap(({ orders }) => orders ?? [])) selection.instructions.add(unit.instructions[access]);
}

/**
 * A move lights its route, and an operation every route of its results.
 * @param {Unit} unit @param {Instruction} instruction
 * @returns {Selection}
 */
export function ofInstruction(unit, instruction) {
  const operation = entryAt(unit.operations, instruction.operation);
  const [selection, written] = [nothing(), unit.writtenBy(instruction)];
  if (operation?.route && instruction.kind !== "operation") addRoute(unit, selection, operation.route);
  if (instruction.kind === "move") {
    if (!selection.instructions.has(instruction)) for (const write of unit.readBy(instruction)) addUpstream(unit, selection, write);
    // A merged move serves other routes too.
    addDownstream(unit, selection, written.filter((write) => !selection.writes.has(write)));
  } else if (!selection.instructions.has(instruction)) {
    if (!written.length) for (const write of unit.readBy(instruction)) addUpstream(unit, selection, write);
    // By value, so that what lies beyond a break in a route lights up too.
    addDownstream(unit, selection, [...new Set(written.map((write) => write.value))].flatMap(unit.carrying));
    // What a `mac` hands on is a result that it does not write.
    for (const move of operation?.results.flatMap(({ moves }) => moves.flat()) ?? []) addRoute(unit, selection, unit.operations[move].route);
  }
  selection.instructions.add(instruction);
  return { ...selection, instruction, operation, spot: instruction };
}

/**
 * @param {Unit} unit @param {Operation} operation
 * @returns {Selection}
 */
export function ofOperation(unit, operation) {
  const instruction = entryAt(unit.instructions, operation.instruction);
  if (instruction) return ofInstruction(unit, instruction);
  const selection = nothing();
  addRoute(unit, selection, operation.route);
  const steps = selection.writes.size ? [...selection.writes] : unit.anchorsOf(operation);
  return { ...selection, operation, spot: steps.sort(byCycle)[0] };
}

/**
 * One of an operation's results.
 * @param {Unit} unit @param {Operation} operation @param {number[]} moves Those that take it.
 * @returns {Selection}
 */
export function ofResult(unit, operation, moves) {
  const [selection, instruction] = [nothing(), entryAt(unit.instructions, operation.instruction)];
  if (instruction) selection.instructions.add(instruction);
  for (const move of moves) addRoute(unit, selection, unit.operations[move].route);
  return { ...selection, instruction, operation, spot: instruction };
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
