//! Sources that are fixed before launch: a queue of addresses, or one element of an input.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// In iteration i, the input's address plus offset i.
    Address,
    /// The input's element at the one offset, in every iteration.
    Value,
    /// In iteration i, offset i.
    AbsoluteAddress,
}

impl Access {
    pub fn parse(name: &str) -> Option<Self> {
        let all = [Self::Address, Self::Value, Self::AbsoluteAddress];
        all.into_iter().find(|access| access.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Value => "value",
            Self::AbsoluteAddress => "absolute_address",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Configured {
    pub access: Access,
    /// The operand's text: `arg2`, or for absolute addresses `#` and the first of them.
    pub name: Box<str>,
    /// Counted in elements. There is at least one.
    pub offsets: Box<[i64]>,
}

impl Configured {
    pub fn of_input(access: Access, input: usize, offsets: Box<[i64]>) -> Self {
        Self { access, name: format!("arg{input}").into(), offsets }
    }

    pub fn absolute(addresses: Box<[i64]>) -> Self {
        let name = format!("#{}", addresses[0]).into();
        Self { access: Access::AbsoluteAddress, name, offsets: addresses }
    }

    /// The kernel input that the offsets count from.
    pub fn input(&self) -> Option<&str> {
        (self.access != Access::AbsoluteAddress).then_some(&self.name)
    }

    /// How many iterations it lasts, unless it lasts for ever.
    pub fn queue_length(&self) -> Option<usize> {
        (self.access != Access::Value).then_some(self.offsets.len())
    }
}

impl fmt::Display for Configured {
    /// `address(arg2, 0, 3, 6)`. Messages cut a long list short; `{:#}` spells all of it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const QUOTED: usize = 8;
        let shown = if f.alternate() { self.offsets.len() } else { QUOTED };
        write!(f, "{}({}", self.access.name(), self.name)?;
        self.offsets.iter().take(shown).try_for_each(|offset| write!(f, ", {offset}"))?;
        f.write_str(if shown < self.offsets.len() { ", ...)" } else { ")" })
    }
}
