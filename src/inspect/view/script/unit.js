// One unit's data, indexed for the questions that the views ask.

/** @import { Finding, Instruction, Operation, Position, UnitData, Write } from "./types.js" */

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => unknown[]} keysOf An object is told by its identity, and an array by its contents.
 * @returns {(key: unknown) => Item[]}
 */
export function indexBy(items, keysOf) {
  const comparable = (/** @type {unknown} */ key) => (Array.isArray(key) ? String(key) : key);
  /** @type {Map<unknown, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    for (const key of new Set(keysOf(item).map(comparable))) {
      const group = groups.get(key);
      if (group) group.push(item);
      else groups.set(key, [item]);
    }
  }
  return (key) => groups.get(comparable(key)) ?? [];
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {number | null | undefined} index
 */
export const entryAt = (items, index) => (typeof index === "number" ? items[index] : undefined);

/** @param {{ cycle: number }} first @param {{ cycle: number }} second */
export const byCycle = (first, second) => first.cycle - second.cycle;

/** @param {UnitData} data */
export function indexUnit(data) {
  const { ii, instructions, writes, operations, findings } = data;
  const slotOf = (/** @type {number} */ cycle) => ((cycle % ii) + ii) % ii;
  const cellOf = (/** @type {{ tile: Position, cycle: number }} */ { tile, cycle }) => [tile, slotOf(cycle)];
  /** @param {Instruction} reader */
  const readBy = (reader) => reader.sources.flatMap((source) => entryAt(writes, source) ?? []);
  /**
   * What concerns a move as a whole is marked where its value is needed or, failing that, made.
   * @param {Operation | undefined} move
   */
  function anchorsOf(move) {
    const consumers = move?.route?.ends.map(([consumer]) => instructions[consumer]) ?? [];
    const producer = entryAt(instructions, move?.route?.producer);
    return consumers.length || !producer ? consumers : [producer];
  }
  /** @param {Finding} finding */
  const markedBy = ({ instruction, others, operation }) => [
    ...(instruction === null ? anchorsOf(entryAt(operations, operation)) : [instructions[instruction]]),
    ...others.map((other) => instructions[other]),
  ];
  /** @param {Instruction} instruction */
  const slotsOf = ({ cycle, latency }) => Array.from({ length: Math.max(1, Math.min(latency, ii)) }, (_, late) => slotOf(cycle + late));
  const loose = findings.filter((finding) => !markedBy(finding).length);
  const unrouted = operations.filter((operation) => operation.route?.isMissing);

  return {
    ...data,
    slotOf,
    readBy,
    anchorsOf,
    markedBy,
    slotsOf,
    /** The first cycle, from an instruction's start on, that falls in `slot`. @param {Instruction} instruction @param {number} slot */
    cycleIn: ({ cycle }, slot) => cycle + slotOf(slot - cycle),
    /** @param {Write} hold @param {number} slot */
    isLive: (hold, slot) => slotOf(slot - hold.cycle) <= hold.until - hold.cycle,
    inCell: indexBy(instructions, (instruction) => slotsOf(instruction).map((slot) => [instruction.tile, slot])),
    withId: indexBy(instructions, ({ id }) => [id]),
    onTile: indexBy(instructions, (instruction) => [instruction.tile]),
    madeFor: indexBy(instructions, (instruction) => [instruction.operation]),
    readersOf: indexBy(instructions, readBy),
    writtenBy: indexBy(writes, (write) => [instructions[write.instruction]]),
    carrying: indexBy(writes, (write) => [write.value]),
    holdsOn: indexBy(writes, (write) => (write.link ? [] : [write.tile, ...write.sharers])),
    findingsOf: indexBy(findings, markedBy),
    // Findings with a position but no instruction there to mark, such as a missing one.
    looseFindingsIn: indexBy(loose, ({ spot }) => (spot ? [cellOf(spot)] : [])),
    looseSpots: loose.flatMap(({ spot }) => spot ?? []),
    unroutedAt: indexBy(unrouted, anchorsOf),
  };
}

/** @typedef {ReturnType<typeof indexUnit>} Unit */
