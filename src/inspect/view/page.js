"use strict";
// Text from the input only ever goes into text nodes, through `element` and `textContent`.

const data = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);

const TILE_WIDTH = 184;
const GAP = 46;
const LINE = 19;
const MOST_LINES = 10;
const CHIPS_A_LINE = 5;
const SLOT_WIDTH = 76;
const SMALLEST_ZOOM = 0.6;
// With a larger II, the table leaves out the slots that have no instruction.
const MOST_SLOTS_LISTED = 64;
const OFFSETS = {
  WEST: [-1, 0], EAST: [1, 0], SOUTH: [0, -1], NORTH: [0, 1],
  SOUTHWEST: [-1, -1], SOUTHEAST: [1, -1], NORTHWEST: [-1, 1], NORTHEAST: [1, 1],
};

let unit;
let slot = 0;
// The values whose routes are lit, and what was picked to light them.
let selection = { values: new Set() };

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = String(keyOf(item));
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return (key) => groups.get(String(key)) ?? [];
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const tileName = ([x, y]) => `(${x},${y})`;
const slotOf = (cycle) => cycle % unit.ii;
const isLit = (values) => values.some((value) => selection.values.has(value));
const isOnRoute = (it) => isLit(it.writes) || isLit(it.reads);
const isLive = (hold, inSlot = slot) => (inSlot - slotOf(hold.cycle) + unit.ii) % unit.ii <= hold.until - hold.cycle;
const severity = (findings) => (findings.some((it) => it.isError) ? "error" : findings.length ? "warning" : "");

// Loading a unit

function openUnit(index) {
  unit = { ...data.units[index] };
  unit.onTile = groupBy(unit.instructions, (it) => it.tile);
  unit.inCell = groupBy(unit.instructions, (it) => [it.tile, slotOf(it.cycle)]);
  unit.holdsOn = groupBy(unit.holds, (it) => it.tile);
  unit.findingsOn = groupBy(unit.findings, (it) => it.tile);
  unit.operationById = new Map(unit.operations.map((it) => [it.id, it]));
  unit.byInstruction = groupBy(unit.findings, (it) => it.instruction ?? `of ${it.operation}`);
  const extreme = (pick, axis) => unit.tiles.reduce((most, it) => pick(most, it.tile[axis]), unit.tiles[0]?.tile[axis] ?? 0);
  unit.box = { west: extreme(Math.min, 0), east: extreme(Math.max, 0), south: extreme(Math.min, 1), north: extreme(Math.max, 1) };

  document.title = `${unit.name} · tilerules`;
  $("title").textContent = unit.name;
  $("summary").textContent = `${unit.array} · II ${unit.ii} · ${counted(unit.instructions.length, "instruction")}`;
  $("slot").max = unit.ii - 1;
  slot = 0;
  drawFindings();
  drawSchedule();
  select({});
}

function findingsOf(instruction) {
  return [...unit.byInstruction(instruction.id), ...unit.byInstruction(`of ${instruction.operation}`)];
}

// Findings that have a position but no instruction there to mark, such as a missing one.
function looseFindings(tile, inSlot) {
  const present = unit.inCell([tile, inSlot]).flatMap(findingsOf);
  return unit.findingsOn(tile).filter((it) => slotOf(it.cycle) === inSlot && !present.includes(it));
}

function mark(findings) {
  if (!findings.length) return "";
  const node = element("span", `mark ${severity(findings)}`, "⚠ ");
  node.title = findings.map((it) => it.message).join("\n");
  return node;
}

// Selecting

function select({ instruction, operation, values = [], missing }) {
  selection = { instruction, operation, values: new Set(values), missing };
  unit.rows = layOutRows();
  drawDetail();
  for (const button of $("schedule").querySelectorAll(".instruction")) paint(button, button.instruction);
  showSlot(slot);
}

function selectInstruction(instruction, operation = unit.operationById.get(instruction.operation)) {
  slot = slotOf(instruction.cycle);
  select({ instruction, operation, values: instruction.writes.length ? instruction.writes : instruction.reads });
}

function selectOperation(operation) {
  const own = unit.instructions.find((it) => it.operation === operation.id);
  if (own && !own.isMove) return selectInstruction(own);
  const first = own ?? unit.instructions.find((it) => it.writes.includes(operation.carries));
  if (first) slot = slotOf(first.cycle);
  select({ operation, values: operation.carries ? [operation.carries] : own?.writes ?? [] });
}

function search(text) {
  const wanted = text.trim().split("#")[0];
  const instruction = unit.instructions.find((it) => it.id === wanted);
  const operation = unit.operationById.get(wanted) ?? unit.operations.find((it) => it.names.includes(wanted));
  if (instruction) selectInstruction(instruction);
  else if (operation) selectOperation(operation);
  else select({ missing: wanted });
}

// Instructions

function instructionButton(instruction, ...children) {
  const findings = findingsOf(instruction);
  const button = element("button", `instruction ${instruction.isMove ? "move" : ""} ${severity(findings)}`, mark(findings), ...children);
  button.title = `${instruction.opcode} ${instruction.id} at cycle ${instruction.cycle}: ${instruction.operands}`;
  button.dataset.id = instruction.id;
  button.instruction = instruction;
  button.onclick = () => selectInstruction(instruction);
  paint(button, instruction);
  return button;
}

function paint(button, instruction) {
  button.classList.toggle("lit", isOnRoute(instruction));
  button.classList.toggle("chosen", instruction === selection.instruction);
}

function brief(instruction) {
  return instruction.operands.replace(/\b(NORTH|SOUTH)?(EAST|WEST)?\b/g, (_, ns = "", ew = "") => ns.slice(0, 1) + ew.slice(0, 1)).replace("->", "→");
}

// The array

// Each row is tall enough for its fullest tile in any slot, so that stepping moves nothing.
function layOutRows() {
  const lines = ({ tile, cycle }) => {
    const now = unit.inCell([tile, slotOf(cycle)]);
    const elsewhen = unit.onTile(tile).filter((it) => isOnRoute(it) && !now.includes(it));
    const chips = unit.holdsOn(tile).reduce((sum, hold) => sum + (isLit([hold.value]) ? 3 : Number(isLive(hold, slotOf(cycle)))), 0);
    return now.length + now.filter((it) => !it.isMove).length + elsewhen.length + Math.ceil(chips / CHIPS_A_LINE);
  };
  const inRow = groupBy(unit.instructions, (it) => it.tile[1]);
  const rows = [];
  for (let y = unit.box.north, top = 0; y >= unit.box.south; top += rows[y--].height + GAP) {
    const most = inRow(y).reduce((most, it) => Math.max(most, lines(it)), 3);
    rows[y] = { top, height: (Math.min(most, MOST_LINES) + 1) * LINE + 10 };
  }
  return rows;
}

function corner([x, y]) {
  return [(x - unit.box.west) * (TILE_WIDTH + GAP), unit.rows[y].top];
}

function drawArray() {
  const [right, bottom] = corner([unit.box.east, unit.box.south]);
  const [width, height] = [right + TILE_WIDTH + 2, bottom + unit.rows[unit.box.south].height + 2];
  const wires = shape("svg", { width, height });
  for (const { tile, links } of unit.tiles) {
    for (const port of links) wires.append(shape("line", { class: "link", ...linkEnds(tile, port) }));
  }
  const shown = unit.words.filter((word) => slotOf(word.cycle) === slot || isLit([word.value]));
  const onLink = groupBy(shown, (word) => [word.tile, word.place]);
  for (const word of shown) {
    const words = onLink([word.tile, word.place]);
    if (word === words[0]) wires.append(arrow(words));
  }
  const tiles = document.createDocumentFragment();
  for (const tile of unit.tiles) tiles.append(tileBox(tile));
  $("array").replaceChildren(tiles, wires);
  const zoom = Math.max(SMALLEST_ZOOM, Math.min(1.15, ($("viewport").clientWidth - 2) / width, (0.87 * innerHeight) / height));
  Object.assign($("array").style, { width: `${width}px`, height: `${height}px`, zoom });
}

function tileBox({ tile, exists }) {
  const name = exists ? tileName(tile) : `${tileName(tile)} removed`;
  const box = element("div", `tile ${exists ? "" : "removed"}`, element("span", "tile-name", mark(looseFindings(tile, slot)), name));
  const [left, top] = corner(tile);
  Object.assign(box.style, { left: `${left}px`, top: `${top}px`, width: `${TILE_WIDTH}px`, height: `${unit.rows[tile[1]].height}px` });
  box.dataset.tile = tile;

  const now = unit.inCell([tile, slot]);
  const elsewhen = unit.onTile(tile).filter((it) => isOnRoute(it) && !now.includes(it)).sort((a, b) => a.cycle - b.cycle);
  for (const it of [...now, ...elsewhen]) {
    const parts = it.isMove ? [brief(it)] : [element("b", "", it.opcode), ` ${it.id}`];
    if (!it.isMove && now.includes(it)) parts.push(element("span", "operands", brief(it)));
    const button = instructionButton(it, element("span", "cycle", `@${it.cycle}`), ...parts);
    button.classList.toggle("elsewhen", !now.includes(it));
    box.append(button);
  }
  const holds = unit.holdsOn(tile).filter((hold) => isLive(hold) || isLit([hold.value]));
  box.append(element("div", "registers", ...holds.map(registerChip)));
  box.classList.toggle("lit", unit.onTile(tile).some(isOnRoute));
  return box;
}

function registerChip(hold) {
  const cycles = hold.until > hold.cycle ? `${hold.cycle}–${hold.until}` : `${hold.cycle}`;
  const lit = isLit([hold.value]);
  const chip = element("button", `register ${lit ? "lit" : ""} ${isLive(hold) ? "" : "elsewhen"}`, lit ? `${hold.place} @${cycles}` : hold.place);
  chip.title = `${hold.place} holds ${valueName(hold.value)} in cycle ${cycles}`;
  chip.onclick = () => selectCargo(hold);
  return chip;
}

function selectCargo({ instruction, value }) {
  const writer = unit.instructions[instruction];
  select({ instruction: writer, operation: unit.operationById.get(writer.operation), values: [value] });
}

function valueName(value) {
  return `the result of ${unit.operationById.get(value.split("#")[0])?.title ?? "an unknown operation"}`;
}

// A link runs through the gap between two tiles, to the right of the one that comes back.
function linkEnds(tile, port) {
  const [east, north] = OFFSETS[port];
  const [left, top] = corner(tile);
  const aside = east && north ? 4 : 9;
  const x1 = left + (TILE_WIDTH / 2) * (1 + east) + north * aside;
  const y1 = top + (unit.rows[tile[1]].height / 2) * (1 - north) + east * aside;
  return { x1, y1, x2: x1 + east * GAP, y2: y1 - north * GAP };
}

function arrow(words) {
  const lit = words.filter((word) => isLit([word.value]));
  const now = words.filter((word) => slotOf(word.cycle) === slot);
  const word = lit[0] ?? now[0];
  const { x1, y1, x2, y2 } = linkEnds(word.tile, word.place);
  const length = Math.hypot(x2 - x1, y2 - y1);
  const [dx, dy] = [(x2 - x1) / length, (y2 - y1) / length];
  const [baseX, baseY] = [x2 - 11 * dx, y2 - 11 * dy];
  const group = shape("g", { class: `word ${lit.length ? "lit" : ""} ${now.includes(word) ? "" : "elsewhen"}` },
    shape("title", {}, words.map((it) => `${valueName(it.value)} at cycle ${it.cycle}`).join("\n")),
    shape("line", { x1, y1, x2: baseX, y2: baseY }),
    shape("polygon", { points: `${x2},${y2} ${baseX - 6 * dy},${baseY + 6 * dx} ${baseX + 6 * dy},${baseY - 6 * dx}` }));
  if (lit.length) {
    const position = { x: x1 + 16 * dx - 19 * dy, y: y1 + 16 * dy + 12 * dx };
    group.append(shape("text", position, `@${lit.map((it) => it.cycle).join(",")}`));
  }
  group.onclick = () => selectCargo(word);
  return group;
}

// The panels

function drawSchedule() {
  const slots = unit.ii <= MOST_SLOTS_LISTED
    ? [...Array(unit.ii).keys()]
    : [...new Set(unit.instructions.map((it) => slotOf(it.cycle)))].sort((a, b) => a - b);
  const cell = (tag, inSlot, ...children) => {
    const node = element(tag, "", ...children);
    node.dataset.slot = inSlot;
    return node;
  };
  const heading = element("tr", "", element("th", "", "tile"));
  for (const inSlot of slots) heading.appendChild(cell("th", inSlot, `${inSlot}`)).onclick = () => showSlot(inSlot);
  const body = element("tbody", "");
  for (const { tile } of unit.tiles.filter((it) => unit.onTile(it.tile).length || unit.findingsOn(it.tile).length)) {
    const row = body.appendChild(element("tr", "", element("th", "", tileName(tile))));
    for (const inSlot of slots) {
      const buttons = unit.inCell([tile, inSlot]).map((it) => instructionButton(it, it.isMove ? brief(it) : it.opcode));
      row.append(cell("td", inSlot, mark(looseFindings(tile, inSlot)), ...buttons));
    }
  }
  $("schedule").style.minWidth = `${slots.length * SLOT_WIDTH}px`;
  $("schedule").replaceChildren(element("thead", "", heading), body);
}

function drawDetail() {
  const { instruction, operation, missing } = selection;
  const parts = [];
  if (instruction) {
    parts.push(element("h2", "", `${instruction.opcode} ${instruction.id} on tile ${tileName(instruction.tile)} at cycle ${instruction.cycle}`));
    parts.push(element("pre", "", instruction.operands || "no operands"), ...findingsOf(instruction).map(findingEntry));
  } else if (operation) {
    parts.push(element("h2", "", operation.title));
  } else {
    const hint = missing ? `Nothing here is called ${missing}.` : "Click an instruction, a register or an arrow to follow its value across tiles and cycles.";
    parts.push(element("p", "hint", hint));
  }
  if (operation) {
    parts.push(element("h3", "", "Why"), element("pre", "story", ...operation.story.trimEnd().split("\n").map(storyLine)));
    parts.push(element("h3", "", `${data.input}, line ${operation.line}`), element("pre", "mlir", operation.mlir));
  }
  $("detail").replaceChildren(...parts);
}

// A long line wraps under its event, clear of the cycle and the tile.
function storyLine(text) {
  const line = element("div", "", text || " ");
  const indent = text.match(/^ +cycles? \S+ +\S+ +/)?.[0].length ?? 0;
  Object.assign(line.style, { paddingLeft: `${indent}ch`, textIndent: `-${indent}ch` });
  return line;
}

function findingEntry(finding) {
  const title = element("summary", "", finding.limit ? `${finding.limit}: ${finding.message}` : finding.message);
  return element("details", `finding ${severity([finding])}`, title, element("pre", "", finding.text));
}

function drawFindings() {
  const errors = unit.findings.filter((it) => it.isError).length;
  const warnings = unit.findings.length - errors;
  const counts = [errors && counted(errors, "error"), warnings && counted(warnings, "warning")].filter(Boolean);
  $("verdict").className = severity(unit.findings);
  $("verdict").textContent = counts.join(", ") || "✓ the check holds";
  $("findings").replaceChildren(...(unit.findings.length ? [element("h2", "", "Findings")] : []));
  for (const finding of unit.findings.toSorted((a, b) => b.isError - a.isError)) {
    $("findings").appendChild(findingEntry(finding)).firstChild.onclick = () => {
      const instruction = unit.instructions.find((it) => it.id === finding.instruction);
      const operation = unit.operationById.get(finding.operation);
      if (finding.cycle !== null) slot = slotOf(finding.cycle);
      if (instruction) selectInstruction(instruction);
      else if (operation) selectOperation(operation);
    };
  }
}

function showSlot(wanted) {
  slot = (wanted + unit.ii) % unit.ii;
  $("slot").value = slot;
  $("slot-label").textContent = `slot ${slot} of II ${unit.ii}`;
  for (const cell of $("schedule").querySelectorAll(".current")) cell.classList.remove("current");
  for (const cell of $("schedule").querySelectorAll(`[data-slot="${slot}"]`)) cell.classList.add("current");
  drawArray();
}

// Controls

$("slot").oninput = () => showSlot(Number($("slot").value));
$("previous").onclick = () => showSlot(slot - 1);
$("next").onclick = () => showSlot(slot + 1);
$("search").oninput = () => search($("search").value);
$("search").onkeydown = (event) => event.key === "Enter" && $("search").blur();
$("unit").hidden = data.units.length < 2;
for (const it of data.units) $("unit").append(element("option", "", it.name));
$("unit").onchange = () => openUnit($("unit").selectedIndex);
window.onresize = drawArray;
document.onkeydown = (event) => {
  if (event.key === "Escape") return select({});
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey || event.metaKey || event.target === $("search") || event.target === $("unit")) return;
  event.preventDefault();
  showSlot(slot + step);
};

openUnit(0);
