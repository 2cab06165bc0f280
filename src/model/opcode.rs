//! What an opcode does on one machine.

/// An `offers` fact, with what the machine's other facts say of the same opcode.
#[derive(Clone, Debug, Default)]
pub struct Opcode {
    /// The name of what it really computes.
    pub meaning: String,
    /// `ignores_validity`: the sources that may be invalid without making the result so.
    pub ignored_validity: Vec<usize>,
    /// `compares_validity`: two words are equal only if both are valid, or neither is.
    pub compares_validity: bool,
    /// `crashes_if_undefined`: an input without a meaning stops the run, even in an invalid word.
    pub crashes_if_undefined: bool,
    /// `forces_first_valid`: its first firing takes source 0 for valid.
    pub forces_first_valid: bool,
    /// `stops_after`: a return that stops the whole array, this many cycles later.
    /// Without it, a return stops only its own tile.
    pub stops_after: Option<i64>,
}
