// What is shown: a unit, a slot and a selection. Views change it only through this file.

/** @import { PageData } from "./types.js" */
/** @import { Selection } from "./selection.js" */
import { byId } from "./dom.js";
import { nothing } from "./selection.js";
import { byCycle, indexUnit } from "./unit.js";

/**
 * @typedef {object} Change
 * @property {"unit" | "selection" | "slot"} of
 * @property {Element} [picked] What was clicked. Its pane must not scroll.
 */

/** @type {PageData} */
export const page = JSON.parse(byId("data").textContent ?? "");

export const state = { unit: indexUnit(page.units[0]), slot: 0, selection: nothing() };

/** @type {((change: Change) => void)[]} */
const listeners = [];

/** @param {(change: Change) => void} listener */
export function onChange(listener) {
  listeners.push(listener);
}

/** @param {Change} change */
function announce(change) {
  for (const listener of listeners) listener(change);
}

/** @param {number} index */
export function openUnit(index) {
  const unit = indexUnit(page.units[index]);
  // An excerpt may have nothing in slot 0.
  const inOrder = unit.instructions.toSorted(byCycle);
  const first = inOrder.find(({ kind }) => kind !== "outside") ?? inOrder.at(0);
  Object.assign(state, { unit, slot: unit.slotOf(first?.cycle ?? 0), selection: nothing() });
  announce({ of: "unit" });
}

/** @param {Selection} selection @param {Element} [picked] */
export function select(selection, picked) {
  state.selection = selection;
  if (selection.spot) state.slot = state.unit.slotOf(selection.spot.cycle);
  announce({ of: "selection", picked });
}

/** @param {number} slot @param {Element} [picked] */
export function showSlot(slot, picked) {
  state.slot = state.unit.slotOf(slot);
  announce({ of: "slot", picked });
}
