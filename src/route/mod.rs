//! Turns the rows of the routing rules into a [`Program`](crate::Program).

mod added;
mod assemble;
mod moves;

pub use assemble::assemble;
