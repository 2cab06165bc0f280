//! What is counted in a run, for the rules and for a batch's table.

use crate::base::grid::Cycle;

/// Up to and including the cycle of the return.
#[derive(Clone)]
pub struct RunCounts {
    pub cycles: Cycle,
    /// In the order of the program's instructions.
    pub firings: Vec<u64>,
}
