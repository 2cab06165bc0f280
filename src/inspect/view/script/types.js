// The data that the Rust side writes into the page. Entries name each other by index.

/** @typedef {[number, number]} Position x grows to the east, and y to the north. */

/**
 * @typedef {object} PageData
 * @property {string} input
 * @property {string | null} program The file that the program was read from, if it was.
 * @property {UnitData[]} units
 */

/**
 * @typedef {object} UnitData
 * @property {string} name
 * @property {string} array
 * @property {number} ii The program's, which may differ from the kernel's.
 * @property {number} mappedIi The kernel's.
 * @property {boolean} hasKernel Without one, only the form of a program is checked.
 * @property {boolean} isRemapped The back end has changed the mapping, which the stories tell of.
 * @property {boolean} isEdited It has then edited the instructions, which no story tells of.
 * @property {Tile[]} tiles
 * @property {Instruction[]} instructions
 * @property {Write[]} writes
 * @property {string[]} values What each value is called.
 * @property {Operation[]} operations
 * @property {Finding[]} findings
 * @property {{ tiles: TileLoad[], links: LinkLoad[] }} load Of the tiles and links in use.
 */

/** @typedef {{ tile: Position, operations: number, registers: number }} TileLoad */
/** @typedef {{ from: Position, to: Position, slots: number }} LinkLoad */

/** @typedef {{ tile: Position, exists: boolean, links: Position[] }} Tile */

/**
 * @typedef {object} Instruction
 * @property {string} id
 * @property {"operation" | "move" | "outside"} kind The last stands for what an excerpt leaves out.
 * @property {string} opcode
 * @property {string} operands
 * @property {string} brief The operands, with the compass abbreviated.
 * @property {Position} tile
 * @property {number} cycle
 * @property {number} latency The cycles that it takes.
 * @property {number | null} operation
 * @property {(number | null)[]} sources The write that each source reads.
 * @property {number[]} [orders] Only of a token's move: the earlier access, and the later.
 * @property {Position} [movedFrom] The tile that the MLIR gives it, if that is another.
 * @property {string[]} [changes] How it differs from the mapping, and by which rules.
 * @property {boolean} [isRepaired] It was edited or inserted, and not just moved along with others.
 * @property {Firings} [firings] Where arrays are bound.
 */

/**
 * @typedef {object} Firings
 * @property {string[]} columns The sources, then the results.
 * @property {[cycle: number, values: (string | null)[]][]} rows One an iteration. Null is an absent value.
 * @property {boolean} isCut The loop goes on after them.
 */

/**
 * A word on a link, or a stay in a register.
 * @typedef {object} Write
 * @property {number} instruction
 * @property {Position} tile
 * @property {string} place
 * @property {Position[]} sharers The other tiles that have this very place.
 * @property {number} cycle
 * @property {number} until The cycle before its last read.
 * @property {number} value
 * @property {Link | null} link
 */

/** @typedef {{ to: Position, exists: boolean }} Link */

/**
 * An operation of the MLIR, or an operation or a route that the back end has added.
 * @typedef {object} Operation
 * @property {string} id
 * @property {string} opcode
 * @property {string} title
 * @property {{ name: string, moves: number[][] }[]} results For each result of a name, the moves that take it.
 * @property {string[]} inputs The names that it reads from outside the unit.
 * @property {number | null} instruction Of a placed operation.
 * @property {Route | null} route Of a move, or of the move that fills a `reserve`.
 * @property {number} line
 * @property {string} mlir
 * @property {string} story
 */

/**
 * @typedef {object} Route
 * @property {number} move
 * @property {number | null} value
 * @property {number | null} producer
 * @property {[instruction: number, source: number][]} ends
 * @property {boolean} isMissing The mapper gave the move no steps.
 */

/**
 * @typedef {object} Finding
 * @property {boolean} isError
 * @property {string | null} limit
 * @property {string} message
 * @property {string | null} citation
 * @property {string | null} quote
 * @property {string | null} label
 * @property {string[]} notes
 * @property {string | null} help
 * @property {number | null} instruction
 * @property {number[]} others The further instructions that it covers.
 * @property {number | null} operation
 * @property {{ tile: Position, cycle: number } | null} spot
 */

export {};
