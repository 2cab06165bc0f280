// Starts the views, and wires the slot controls and the keys that work anywhere.

import { startArray } from "./array.js";
import { startDetail } from "./detail.js";
import { byId } from "./dom.js";
import { startFindings } from "./findings.js";
import { startHeader } from "./header.js";
import { startSchedule } from "./schedule.js";
import { clearSearch, openSearch, searchBox, startSearch } from "./search.js";
import { onChange, openUnit, showSlot, state } from "./state.js";

function startSlotControls() {
  const slider = /** @type {HTMLInputElement} */ (byId("slot"));
  slider.addEventListener("input", () => showSlot(slider.valueAsNumber));
  byId("previous").addEventListener("click", () => showSlot(state.slot - 1));
  byId("next").addEventListener("click", () => showSlot(state.slot + 1));
  onChange(() => {
    slider.max = String(state.unit.ii - 1);
    slider.valueAsNumber = state.slot;
    byId("slot-label").textContent = `slot ${state.slot} of II ${state.unit.ii}`;
  });
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  const { key, target, altKey, ctrlKey, metaKey } = event;
  if (key === "Escape") clearSearch();
  if (altKey || ctrlKey || metaKey || target === searchBox && key !== "/") return;
  // A menu keeps the up and down keys.
  if (key === "ArrowLeft") showSlot(state.slot - 1);
  else if (key === "ArrowRight") showSlot(state.slot + 1);
  else if (key === "/") openSearch();
  else return;
  event.preventDefault();
}

startHeader();
startSlotControls();
startFindings();
startDetail();
startArray();
startSchedule();
startSearch();
byId("close").addEventListener("click", clearSearch);
document.addEventListener("keydown", handleKey);
openUnit(0);
