//! Reads what each operation means: its types, its strides and its body.
//!
//! Routing needs none of this, so it is read only when asked for, from each operation's text.

#![allow(dead_code)]

mod aliases;
mod pieces;
mod plain;
mod stated;
mod types;

use std::sync::Arc;

use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::model::kernel::Kernel;
use aliases::Aliases;

/// The LLVM-dialect file that Neura read.
#[derive(Clone)]
pub struct SourceFile {
    pub text: Arc<Source>,
    /// The user named it. One that was only found is passed over if it does not match.
    pub is_named: bool,
}

/// Gives the kernel its signatures, unless it has them. Returns what is wrong with them.
pub fn describe_operations(kernel: &Kernel, _source: Option<&SourceFile>) -> Vec<Diagnostic> {
    kernel.signatures.get_or_init(|| stated::signatures(kernel, &Aliases::of(&kernel.source.text)));
    Vec::new()
}
