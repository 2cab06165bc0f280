// Finds an id or an SSA name as it is typed. Enter steps through the things of that name.

/** @import { Instruction } from "./types.js" */
import { byId } from "./dom.js";
import { nothing, ofInstruction, ofOperation } from "./selection.js";
import { onChange, select, state } from "./state.js";
import { entryAt } from "./unit.js";

export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** Which of the matches Enter shows. */
let nextMatch = 0;

/**
 * The MLIR's operation comes first, then any other instruction with that id.
 * @param {string} wanted
 */
function matchesOf(wanted) {
  const { unit } = state;
  const operations = unit.operations.filter(({ id, names }) => id === wanted || names.includes(wanted));
  const namesakes = unit.instructions.filter(({ id }) => id === wanted);
  const isCovered = (/** @type {Instruction} */ namesake) => operations.some((operation) =>
    operation.route
      ? namesakes.length === 1 && entryAt(unit.operations, namesake.operation) === operation
      : entryAt(unit.instructions, operation.instruction) === namesake);
  const others = namesakes.filter((namesake) => !isCovered(namesake));
  return [
    ...operations.map((operation) => () => ofOperation(unit, operation)),
    ...others.map((instruction) => () => ofInstruction(unit, instruction)),
  ];
}

/**
 * @param {number} position
 * @returns The number of matches.
 */
function showMatch(position) {
  const wanted = searchBox.value.trim().replace(/(.)#\d*$/, "$1");
  const matches = wanted ? matchesOf(wanted) : [];
  if (!matches.length) {
    select({ ...nothing(), remark: wanted ? `Nothing here is called ${wanted}.` : undefined });
    return 0;
  }
  const matchShown = position % matches.length;
  const remark = `${matchShown + 1} of ${matches.length} with the id ${wanted}. Enter steps through them.`;
  select({ ...matches[matchShown](), remark: matches.length > 1 ? remark : undefined });
  return matches.length;
}

export function clearSearch() {
  searchBox.value = "";
  select(nothing());
}

export function startSearch() {
  searchBox.addEventListener("input", () => {
    nextMatch = 0;
    showMatch(0);
  });
  searchBox.addEventListener("keydown", ({ key }) => {
    if (key !== "Enter" || showMatch(nextMatch++) !== 1) return;
    // The search is over, so the arrow keys may step through the slots.
    searchBox.blur();
    byId("array-panel").scrollIntoView({ block: "nearest" });
  });
  onChange(({ of }) => {
    if (of === "unit") searchBox.value = "";
  });
}
