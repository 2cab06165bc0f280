//! The things that the stages pass on. Nothing here reads a file or knows a rule.

pub mod affine;
pub mod architecture;
pub mod array;
pub mod bindings;
pub mod configured;
pub mod kernel;
pub mod literal;
pub mod llvm;
pub mod machine;
pub mod meaning;
pub mod opcode;
pub mod program;
pub mod run_counts;
pub mod signature;
pub mod stationary;
mod unfused;
pub mod word;
