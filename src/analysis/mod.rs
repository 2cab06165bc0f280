//! Static analyses of a kernel. They know no rule and no target, and only `origins` reads routes.

pub mod addresses;
mod counters;
pub mod dataflow;

pub mod dependence;
mod induction;
pub mod interpreter;
mod interval;
pub mod layout;
pub mod nest;
pub mod order;
pub mod origins;
pub mod posted;
mod ranges;
pub mod reaching_defs;
mod retime;
pub mod use_def;
pub mod validity;
pub mod width;
