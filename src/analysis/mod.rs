//! Static analyses of a kernel. They know no route, no rule and no target.

pub mod addresses;
mod counters;
pub mod dataflow;
pub mod flow;
mod induction;
mod interval;
pub mod layout;
mod ranges;
pub mod reaching_defs;
mod retime;
pub mod validity;
pub mod width;
