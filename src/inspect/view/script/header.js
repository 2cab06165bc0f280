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
  const isProved = page.units.every(({ hasKernel }) => hasKernel);
  const verdict = findings.length ? tally(findings) + scope : isProved ? "✓ the check holds" : "no findings";
  byId("verdict").className = severity(findings) || (isProved ? "holds" : "");
  byId("verdict").textContent = isProved ? verdict : `${verdict}; without the MLIR, only the form is checked`;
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
  const { name, array, ii, mappedIi, isRemapped, instructions } = state.unit;
  const count = counted(instructions.filter(({ kind }) => kind !== "outside").length, "instruction");
  const repaired = instructions.filter(({ isRepaired }) => isRepaired).length;
  const mapped = isRemapped && ii !== mappedIi ? ` (mapped at ${mappedIi})` : "";
  const origin = page.program !== null ? ` from ${page.program}` : repaired ? `, ${repaired} repaired ✎` : "";
  document.title = `${name} · tilerules`;
  byId("token-key").hidden = !instructions.some(({ orders }) => orders);
  byId("repair-key").hidden = !instructions.some(({ isRepaired, movedFrom }) => isRepaired || movedFrom);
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
