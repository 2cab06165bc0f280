//! Turns each kind of input text into the model.

mod architecture;
pub mod bindings;
mod fit;
pub mod mlir;
mod program;
mod yaml;

pub use fit::input_faults;
