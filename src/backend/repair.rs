//! The record of what lowering did to each instruction, and by which rule.

use crate::engine::Row;

/// One edit of one instruction.
#[derive(Clone, Debug)]
pub struct Repair {
    pub instruction: i64,
    /// The limit that its rule is marked as mending.
    pub limit: Option<String>,
    /// What follows the instruction's name.
    pub action: String,
    /// Each as `file:line`: the rule that asked for it, then any rewrites that it used.
    pub rules: Vec<String>,
    /// How the rule's row was derived, where `why` is going to ask.
    pub derivation: Option<String>,
}

#[derive(Clone, Default)]
pub struct Log(pub Vec<Repair>);

impl Log {
    pub fn add(&mut self, instruction: i64, row: &Row, action: String) -> &mut Repair {
        let (limit, derivation) = (row.mends().map(String::from), row.derivation.clone());
        self.0.push_mut(Repair { instruction, limit, action, rules: vec![row.cite()], derivation })
    }

    /// For what no rule asked for, but other edits made necessary.
    pub fn add_consequence(&mut self, instruction: i64, action: String) {
        self.0.push(Repair {
            instruction,
            limit: None,
            action,
            rules: Vec::new(),
            derivation: None,
        });
    }
}
