// Names what is shown, gives the verdict on the whole file, and holds the menu of units.

/** @import { Finding } from "./types.js" */
import { severity } from "./chips.js";
import { byId, counted, element, fill } from "./dom.js";
import { onChange, openUnit, page, state } from "./state.js";

/** @param {Finding[]} findings */
function tally(findings) {
  const errors = findings.filter(({ isError }) => isError).length;
  const warnings = findings.length - errors;
  return [errors && counted(errors, "error"), warnings && counted(warnings, "warning")].filter(Boolean).join(", ");
}

function drawVerdict() {
  const findings = page.units.flatMap((unit) => unit.findings);
  const faulty = page.units.filter((unit) => unit.findings.length);
  const where = faulty.length === 1 ? faulty[0].name : `${faulty.length} of ${page.units.length} units`;
  const scope = page.units.length > 1 ? ` in ${where}` : "";
  byId("verdict").className = severity(findings);
  byId("verdict").textContent = findings.length ? tally(findings) + scope : "✓ the check holds";
}

function drawMenu() {
  const menu = /** @type {HTMLSelectElement} */ (byId("unit"));
  const signs = { error: "✗", warning: "⚠", "": "✓" };
  menu.hidden = page.units.length < 2;
  fill(menu, page.units.map(({ name, findings }) =>
    element("option", "", `${signs[severity(findings)]} ${name}`, findings.length ? ` (${tally(findings)})` : "")));
  menu.addEventListener("change", () => openUnit(menu.selectedIndex));
}

function drawSummary() {
  const { name, array, ii, mappedIi, isLowered, instructions } = state.unit;
  const count = counted(instructions.filter(({ kind }) => kind !== "outside").length, "instruction");
  const repaired = instructions.filter(({ isRepaired }) => isRepaired).length;
  const mapped = isLowered && ii !== mappedIi ? ` (mapped at ${mappedIi})` : "";
  const origin = page.program !== null ? ` from ${page.program}` : repaired ? `, ${repaired} repaired ✎` : "";
  document.title = `${name} · tilerules`;
  byId("title").textContent = name;
  byId("summary").textContent = `${array} · II ${ii}${mapped} · ${count}${origin}`;
}

export function startHeader() {
  drawVerdict();
  drawMenu();
  onChange(({ of }) => {
    if (of === "unit") drawSummary();
  });
}
