//! Turns each kind of input text into the model.

mod absent;
mod architecture;
pub mod bindings;
mod fit;
pub mod mlir;
mod program;
pub mod sketch;
mod yaml;

pub use absent::absent_kernel;
pub use fit::{ignored_latency, input_faults};
