//! Turns each kind of input text into the model.

mod architecture;
pub mod bindings;
mod fit;
pub mod mlir;
mod program;
mod yaml;

pub use fit::{ignored_latency, input_faults};
