//! The library, on which the command line is built. It reads and writes files, and prints nothing.

pub mod compiler;
pub mod facts;
pub mod in_memory;
pub mod inputs_read;
pub mod instruction;
pub mod options;
pub mod reading;
pub mod run;
pub mod selection;
pub mod targets;
pub mod unit;
pub mod writing;
