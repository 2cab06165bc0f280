// What is known of the selection: its findings, its story and its MLIR.

/** @import { Finding, Instruction, Operation } from "./types.js" */
import { cyclesOf, instructionName, isExtra, severity } from "./chips.js";
import { byId, element, fill, tileName } from "./dom.js";
import { findingTitle } from "./findings.js";
import { aboutFirings, fitFirings } from "./firings.js";
import { onChange, page, state } from "./state.js";

const detailPanel = byId("detail-panel");
const HINTS = [
  "Click an instruction, a register or an arrow to follow its value across tiles and cycles.",
  "Or find an id, an opcode or an SSA name, such as 23, LOAD, ADD 33, %35, %1#1 or %arg0.",
];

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
  const { unit } = state;
  const { kind, tile, operands, orders, movedFrom, changes } = instruction;
  const [cargo] = kind === "move" ? unit.writtenBy(instruction) : [];
  const remarks = [
    orders ? "It carries a token: a word without data, which makes an operation wait for an access to memory." : cargo && `It carries ${unit.values[cargo.value]}.`,
    isExtra(instruction) && "It is extra: no route of the MLIR has this move.",
    movedFrom && !changes && `The MLIR has it on tile ${tileName(movedFrom)}.`,
  ];
  return [
    element("h2", "", `${instructionName(instruction)} on tile ${tileName(tile)} at ${cyclesOf(instruction)}`),
    element("pre", "", operands || "no operands"),
    ...remarks.flatMap((remark) => (remark ? element("p", "hint remark", remark) : [])),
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

/** How the story may differ from the program drawn, or from the MLIR. */
function caveats() {
  const { isRemapped, isEdited } = state.unit;
  if (page.program !== null) return [`This is the story of the MLIR's routes. The program in ${page.program} may do otherwise.`];
  return [
    ...(isRemapped ? ["This is the story of the repaired mapping. The MLIR below shows the original."] : []),
    ...(isEdited ? ["The story leaves out final edits, such as merged moves and renamed registers."] : []),
  ];
}

/** @param {Operation} operation */
function aboutOperation({ story, line, mlir }) {
  const caveat = caveats().join(" ");
  return [
    element("h3", "", "Why"),
    caveat ? element("p", "hint caveat", caveat) : "",
    element("pre", "story", story.replaceAll(" -> ", " → ").trimEnd().split("\n").map(storyLine)),
    element("h3", "", `${page.input}, line ${line}`),
    element("pre", "mlir", mlir),
  ];
}

function drawDetail() {
  const { instruction, operation, finding, remark } = state.selection;
  const findings = finding ? [finding] : instruction ? state.unit.findingsOf(instruction) : [];
  const isIdle = !(instruction || operation || finding || remark);
  fill(byId("detail"),
    (isIdle ? HINTS : remark ? [remark] : []).map((hint) => element("p", "hint", hint)),
    instruction ? aboutInstruction(instruction) : operation ? element("h2", "", operation.title) : "",
    findings.map(findingInFull),
    instruction?.changes ? aboutChanges(instruction.changes) : "",
    instruction?.firings && !instruction.orders ? aboutFirings(instruction.firings) : "",
    operation ? aboutOperation(operation) : "");
  fitFirings();
  detailPanel.scrollTop = 0;
  detailPanel.classList.toggle("idle", isIdle);
}

export function startDetail() {
  onChange(({ of }) => {
    if (of !== "slot") drawDetail();
  });
  window.addEventListener("resize", fitFirings);
}
