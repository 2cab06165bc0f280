//! Static analyses of a kernel. They know no route, no rule and no target.

pub mod addresses;
pub mod dataflow;
mod induction;
pub mod layout;
