// What is known of the selection: its findings, its story and its MLIR.

/** @import { Finding, Instruction, Operation } from "./types.js" */
import { instructionName, isStray, severity } from "./chips.js";
import { byId, element, fill, tileName } from "./dom.js";
import { findingTitle } from "./findings.js";
import { aboutFirings } from "./firings.js";
import { onChange, page, state } from "./state.js";

const detailPanel = byId("detail-panel");
const HINT = "Click an instruction, a register or an arrow to follow its value across tiles and cycles.";

/** @param {Finding} finding */
function findingInFull(finding) {
  const { citation, quote, label, notes, help } = finding;
  const remarks = [...(label ? [label] : []), ...notes.map((note) => `note: ${note}`), ...(help ? [`help: ${help}`] : [])];
  return element("div", `explained ${severity([finding])}`,
    element("p", "message", findingTitle(finding)),
    citation ? element("p", "hint", citation) : "",
    quote ? element("p", "", element("code", "", quote)) : "",
    remarks.map((remark) => element("p", "", remark)));
}

/** @param {Instruction} instruction */
function aboutInstruction(instruction) {
  const { tile, cycle, operands } = instruction;
  return [
    element("h2", "", `${instructionName(instruction)} on tile ${tileName(tile)} at cycle ${cycle}`),
    element("pre", "", operands || "no operands"),
    isStray(instruction) ? element("p", "hint", "By its id, this move belongs to no route of the MLIR.") : "",
  ];
}

/** @param {string[]} changes */
const aboutChanges = (changes) => [element("h3", "", "Changed"), element("div", "explained changes", changes.map((change) => element("p", "", change)))];

/**
 * An event wraps beside its cycle and its tile.
 * @param {string} text
 */
function storyLine(text) {
  const [, when, event] = text.match(/^ +(cycles? \S+ +\S+ +)(.*)/) ?? [];
  return when ? element("div", "event", element("span", "when", when), element("span", "", event)) : element("div", "", text || " ");
}

/** @param {Operation} operation */
function aboutOperation({ story, line, mlir }) {
  const other = page.program === null ? "The repaired program" : `The program in ${page.program}`;
  const caveat = `This is the story of the MLIR's routes. ${other} may do otherwise.`;
  return [
    element("h3", "", "Why"),
    page.program === null && !state.unit.isLowered ? "" : element("p", "hint caveat", caveat),
    element("pre", "story", story.replaceAll(" -> ", " → ").trimEnd().split("\n").map(storyLine)),
    element("h3", "", `${page.input}, line ${line}`),
    element("pre", "mlir", mlir),
  ];
}

/** @param {Element} [picked] */
function drawDetail(picked) {
  const { instruction, operation, finding, remark } = state.selection;
  const findings = finding ? [finding] : instruction ? state.unit.findingsOf(instruction) : [];
  const isIdle = !(instruction || operation || finding || remark);
  fill(byId("detail"),
    isIdle || remark ? element("p", "hint", remark ?? HINT) : "",
    instruction ? aboutInstruction(instruction) : operation ? element("h2", "", operation.title) : "",
    findings.map(findingInFull),
    instruction?.changes ? aboutChanges(instruction.changes) : "",
    instruction?.firings ? aboutFirings(instruction.firings) : "",
    operation ? aboutOperation(operation) : "");
  detailPanel.scrollTop = 0;
  detailPanel.classList.toggle("idle", isIdle);
  // On a narrow screen the panel is a sheet, which must not cover what was just picked.
  detailPanel.classList.toggle("above", (picked?.getBoundingClientRect().top ?? 0) > innerHeight / 2);
}

export function startDetail() {
  onChange(({ of, picked }) => {
    if (of !== "slot") drawDetail(picked);
  });
}
