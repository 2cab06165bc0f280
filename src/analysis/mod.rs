//! Static analyses of a kernel. They know no rule and no target, and only `origins` reads routes.

pub mod addresses;
mod counters;
pub mod dataflow;
pub mod flow;
mod induction;
mod interval;
pub mod layout;
pub mod origins;
pub mod posted;
mod ranges;
pub mod reaching_defs;
mod retime;
pub mod validity;
pub mod width;
