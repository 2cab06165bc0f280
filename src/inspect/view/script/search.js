// Finds an id, an opcode or an SSA name as it is typed. Enter steps through the matches.

/** @import { Instruction, Operation } from "./types.js" */
/** @import { Selection } from "./selection.js" */
import { byId } from "./dom.js";
import { nothing, ofInstruction, ofOperation, ofResult } from "./selection.js";
import { onChange, select, state } from "./state.js";
import { entryAt } from "./unit.js";

export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** Which of the matches Enter shows. */
let nextMatch = 0;

/**
 * The moves that take the one result that `word` names: `%1#1`, or one of an operation's several names.
 * @param {Operation} operation @param {string} word
 */
function movesOfResult({ results }, word) {
  const [wanted, number] = word.split("#");
  const moves = results.find(({ name }) => name === wanted)?.moves;
  if (number === undefined) return results.length > 1 && moves?.length === 1 ? moves[0] : undefined;
  return moves?.[Number(number)];
}

/** @param {Operation} operation @param {string} word */
function operationAnswersTo(operation, word) {
  const { id, opcode, results, inputs } = operation;
  return id === word || opcode.toUpperCase() === word.toUpperCase()
    || results.some(({ name }) => name === word) || movesOfResult(operation, word) !== undefined
    || inputs.includes(word) || inputs.includes(`%${word}`) && !/^\d/.test(word);
}

/** @param {Instruction} instruction @param {string} word */
function instructionAnswersTo({ id, kind, opcode, operands, orders }, word) {
  const argument = word.match(/^%?(arg\d+)$/)?.[1];
  return kind !== "outside" && (id === word || opcode.toUpperCase() === word.toUpperCase()
    || orders !== undefined && word.toLowerCase() === "token"
    || argument !== undefined && operands.split(/\W+/).includes(argument));
}

/**
 * What answers to all of the words: first the operations, then any other instructions.
 * @param {string[]} words
 * @returns {(() => Selection)[]}
 */
function matchesOf(words) {
  const { unit } = state;
  const operations = unit.operations.filter((operation) => words.every((word) => operationAnswersTo(operation, word)));
  const instructions = unit.instructions.filter((instruction) => words.every((word) => instructionAnswersTo(instruction, word)));
  const found = new Set(operations);
  const isCovered = (/** @type {Instruction} */ instruction) => {
    const operation = entryAt(unit.operations, instruction.operation);
    if (!operation || !found.has(operation)) return false;
    return operation.route ? unit.withId(instruction.id).length === 1 : entryAt(unit.instructions, operation.instruction) === instruction;
  };
  const show = (/** @type {Operation} */ operation) => {
    const word = words.find((word) => movesOfResult(operation, word));
    if (word === undefined || operation.route) return ofOperation(unit, operation);
    return { ...ofResult(unit, operation, movesOfResult(operation, word) ?? []), remark: `Only the routes of ${word} are lit.` };
  };
  return [
    ...operations.map((operation) => () => show(operation)),
    ...instructions.filter((instruction) => !isCovered(instruction)).map((instruction) => () => ofInstruction(unit, instruction)),
  ];
}

/**
 * @param {number} position
 * @returns The number of matches.
 */
function showMatch(position) {
  const wanted = searchBox.value.trim();
  // So that `ADD 33 (%21)` can be pasted from a story, and `%1#` stays found while it is typed.
  const words = wanted.replace(/(.)#$/, "$1").split(/[\s(),]+/).filter(Boolean);
  const matches = words.length ? matchesOf(words) : [];
  if (!matches.length) {
    select({ ...nothing(), remark: wanted ? `Nothing here is called ${wanted}.` : undefined });
    return 0;
  }
  const matchShown = position % matches.length;
  const selection = matches[matchShown]();
  const count = `${matchShown + 1} of ${matches.length} matches for ${wanted}. Enter steps through them.`;
  select({ ...selection, remark: matches.length > 1 ? count : selection.remark });
  byId("stage").scrollIntoView({ block: "nearest" });
  return matches.length;
}

/** What is typed next replaces the old text. */
export function openSearch() {
  searchBox.focus();
  searchBox.select();
}

/** The keys then step through the slots again. */
export function clearSearch() {
  searchBox.value = "";
  searchBox.blur();
  select(nothing());
}

export function startSearch() {
  searchBox.addEventListener("input", () => {
    nextMatch = 0;
    showMatch(0);
  });
  searchBox.addEventListener("keydown", ({ key }) => {
    // With one match the search is over, so the arrow keys may step through the slots.
    if (key === "Enter" && showMatch(nextMatch++) === 1) searchBox.blur();
  });
  onChange(({ of }) => {
    if (of === "unit") searchBox.value = "";
  });
}
