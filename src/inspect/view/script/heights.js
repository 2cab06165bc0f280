// Estimates the room that each tile needs in any slot and under any selection, so that neither a
// step nor a click has to resize the board.

/** @import { Instruction, Position, Write } from "./types.js" */
/** @import { Unit } from "./unit.js" */
import { holdLabel, isExtra, moveLabel } from "./chips.js";
import { ofInstruction } from "./selection.js";
import { indexBy } from "./unit.js";

// As in the style sheet, in pixels.
const CHARACTER_WIDTH = 6.65;
const LINE_HEIGHT = 15;
const CHIP = { sides: 10, spacing: 4 };
const TILE = { sides: 10, frame: 26 };

/** Bounds the work on a tile with a long schedule. A tile that is too small scrolls. */
const MOST_SLOTS_TRIED = 32;

/**
 * The lines that things of these widths fill, when they wrap as words do.
 * @param {number[]} widths @param {number} room
 */
function linesFilled(widths, room) {
  let [lines, used] = [0, room];
  for (const width of widths) {
    if (used + width <= room) used += width;
    else [lines, used] = [lines + Math.ceil(width / room), width % room || room];
  }
  return lines;
}

/** @param {Unit} unit @param {Instruction} instruction @param {boolean} isNow @param {number} room */
function chipHeight(unit, instruction, isNow, room) {
  const { kind, opcode, id, brief, cycle, latency, isRepaired, movedFrom } = instruction;
  // A space may hang past the end of a line.
  const linesOf = (/** @type {string} */ text) => linesFilled(text.split(" ").map(({ length }) => (length + 1) * CHARACTER_WIDTH), room - CHIP.sides + CHARACTER_WIDTH);
  const signs = `${unit.findingsOf(instruction).length ? "⚠⚠ " : ""}${isRepaired || movedFrom ? "✎ " : ""}`;
  const title = `@${cycle + latency - 1} ${signs}${kind === "move" ? moveLabel(instruction) : `${opcode} ${id}`}${isExtra(instruction) ? " extra" : ""}`;
  const unrouted = isNow ? unit.unroutedAt(instruction).length * (2 * LINE_HEIGHT + CHIP.spacing) : 0;
  return (linesOf(title) + (isNow && kind !== "move" ? linesOf(brief) : 0)) * LINE_HEIGHT + CHIP.spacing + unrouted;
}

/**
 * What each of the largest selections lights, split by tile.
 * @param {Unit} unit
 */
function selectionsByTile(unit) {
  const largest = unit.instructions.filter(({ kind, orders, sources }) => kind !== "move" || orders || sources[0] === null);
  const parts = largest.flatMap((picked) => {
    const { instructions, writes } = ofInstruction(unit, picked);
    const instructionsOn = indexBy([...instructions], ({ tile }) => [tile]);
    const holdsOn = indexBy([...writes], ({ tile, link }) => (link ? [] : [tile]));
    const tiles = new Set([...instructions].map(({ tile }) => String(tile)));
    return [...tiles].map((tile) => ({ tile, instructions: instructionsOn(tile), holds: holdsOn(tile) }));
  });
  return indexBy(parts, ({ tile }) => [tile]);
}

/**
 * @param {Unit} unit
 * @returns {(tile: Position, width: number) => number}
 */
export function tileHeights(unit) {
  const selectionsOn = selectionsByTile(unit);
  return (tile, width) => {
    const room = width - TILE.sides;
    const chipHeights = new Map(unit.onTile(tile).map((own) => [own, [false, true].map((isNow) => chipHeight(unit, own, isNow, room))]));
    const heightOf = (/** @type {Instruction[]} */ chips, /** @type {boolean} */ isNow) =>
      chips.reduce((sum, chip) => sum + (chipHeights.get(chip)?.[Number(isNow)] ?? 0), 0);
    const slots = [...new Set(unit.onTile(tile).flatMap(unit.slotsOf))].map((slot) => ({ slot, height: heightOf(unit.inCell([tile, slot]), true) }));
    let most = LINE_HEIGHT;
    for (const { slot, height } of slots.sort((first, second) => second.height - first.height).slice(0, MOST_SLOTS_TRIED)) {
      const [running, live] = [new Set(unit.inCell([tile, slot])), unit.holdsOn(tile).filter((hold) => unit.isLive(hold, slot))];
      for (const { instructions, holds } of [{ instructions: [], holds: [] }, ...selectionsOn(tile)]) {
        const widthOf = (/** @type {Write} */ hold) => holdLabel(hold, holds.some((lit) => lit === hold)).length * CHARACTER_WIDTH + CHIP.sides;
        const registerLines = linesFilled([...new Set([...live, ...holds])].map(widthOf), room + 2);
        const elsewhen = heightOf(instructions.filter((instruction) => !running.has(instruction)), false);
        most = Math.max(most, height + elsewhen + registerLines * (LINE_HEIGHT + CHIP.spacing));
      }
    }
    return TILE.frame + most;
  };
}
