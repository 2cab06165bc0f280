//! Values for the names in a kernel, from `--bind` and `bindings.yaml`.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::literal::Literal;
use crate::read::yaml;

#[derive(Clone, Debug)]
pub struct Binding {
    pub name: String,
    value: Literal,
}

impl Binding {
    fn new(name: &str, value: &str) -> Result<Self, String> {
        let name = name.trim().trim_start_matches('%');
        if Literal::name(name).is_none() {
            let name = shortened(name);
            return Err(format!(
                "`{name}` is not a name such as `arg0`, `iter_arg_init0` or `@table`"
            ));
        }
        let value = match Literal::number(value.trim().trim_start_matches('#')) {
            Some(Literal::Integer(integer)) => Literal::Integer(integer.in_decimal()),
            Some(float) => float,
            None => {
                return Err(format!(
                    "the value of `{name}`, `{}`, is not a number",
                    shortened(value)
                ));
            }
        };
        Ok(Self { name: name.into(), value })
    }
}

impl FromStr for Binding {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, such as `arg0=256`")?;
        Self::new(name, value)
    }
}

#[derive(Clone, Default)]
pub struct Bindings(BTreeMap<String, Literal>);

impl Bindings {
    /// Reads a `bindings.yaml`: one `name: value` a line.
    pub fn read(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let source = Source::new(&source.name, quote_symbols(&source.text));
        let entries: yaml::Entries = yaml::read(&source, "a list of bindings")?;
        let mut bindings = Self::default();
        for (name, value) in entries.0 {
            let error = |message| {
                let at = source
                    .text
                    .rfind(&name)
                    .map_or(Span::at(0), |at| Span::new(at, at + name.len()));
                Diagnostic::error(message)
                    .at(&source, at)
                    .help("write one line a name, such as `arg0: 256`")
            };
            let binding = Binding::new(&name, &value).map_err(error)?;
            if bindings.0.insert(binding.name, binding.value).is_some() {
                return Err(error(format!("`{name}` is bound twice")));
            }
        }
        Ok(bindings)
    }

    /// Later bindings win.
    pub fn with(mut self, overrides: &[Binding]) -> Self {
        self.0
            .extend(overrides.iter().map(|binding| (binding.name.clone(), binding.value.clone())));
        self
    }

    pub fn value_of(&self, literal: &Literal) -> Option<&Literal> {
        match literal {
            Literal::Name(name) => self.0.get(&**name),
            _ => None,
        }
    }
}

/// YAML reserves a leading `@`, but `@table: 1024` is what people will type.
fn quote_symbols(text: &str) -> String {
    let quoted = text.split_inclusive('\n').map(|line| {
        let indent = &line[..line.len() - line.trim_start().len()];
        match line.trim_start().split_once(':') {
            Some((key, value)) if key.starts_with('@') => format!("{indent}\"{key}\":{value}"),
            _ => line.into(),
        }
    });
    quoted.collect()
}
