//! Reads the declarations of relations, ports and places.

use std::sync::Arc;

use super::syntax::{self, Rule, Token, children, span_of};
use super::{Declaration, Field, RuleSet, Type};
use crate::base::bounds;
use crate::base::declared::Declared;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Direction, Place};
use crate::base::source::Source;
use crate::base::wording::{closest, joined, shortened};

pub fn relation(
    source: &Arc<Source>,
    item: Token,
    doc: String,
    layer: usize,
) -> Result<Declaration, Diagnostic> {
    let mut declaration = Declaration {
        name: String::new(),
        columns: Vec::new(),
        doc: doc.into(),
        is_public: false,
        is_stated: false,
        is_loaded: false,

        layer,
        source: Arc::clone(source),
        span: span_of(&item),
    };
    for part in children(item) {
        match (part.as_rule(), part.as_str()) {
            (Rule::name, name) => {
                (declaration.name, declaration.span) = (name.into(), span_of(&part))
            }
            (Rule::column, _) => {
                let column = column(source, part, declaration.columns.len())?;
                declaration.columns.push(column);
            }
            (_, "#[public]") => declaration.is_public = true,
            (_, "#[stated]") => declaration.is_stated = true,
            (_, "#[loaded]") => declaration.is_loaded = true,
            _ => {
                let error = Diagnostic::error("unknown marker").at(source, span_of(&part));
                return Err(error.help("remove it"));
            }
        }
    }
    if declaration.columns.len() > bounds::COLUMNS {
        let message = format!("a relation has at most {} columns", bounds::COLUMNS);
        return Err(Diagnostic::error(message)
            .at(source, declaration.span)
            .help("split it in two"));
    }
    Ok(declaration)
}

fn column(source: &Arc<Source>, pair: Token, index: usize) -> Result<Field, Diagnostic> {
    let names: Vec<_> = children(pair).collect();
    let stated = &names[names.len() - 1];
    let known = Type::NAMES.iter().find(|(name, _)| *name == stated.as_str());
    let &(type_name, ty) = known.ok_or_else(|| {
        let all = Type::NAMES.map(|(name, _)| name);
        let guess = closest(stated.as_str(), all).map(|name| format!("did you mean `{name}`? "));
        Diagnostic::error(format!("unknown type `{}`", stated.as_str()))
            .at(source, span_of(stated))
            .help(format!("{}the types are {}", guess.unwrap_or_default(), joined(all, ", ")))
    })?;
    // ascent's own declarations have no column names.
    let name = if names.len() > 1 { names[0].as_str().into() } else { format!("column{index}") };
    Ok(Field { name: name.into(), ty, type_name })
}

/// The places that a `port` or a `place` adds. Saying the same again adds none.
pub fn places(
    rules: &RuleSet,
    source: &Arc<Source>,
    item: Token,
) -> Result<Vec<Place>, Diagnostic> {
    let error = |token: &Token, message: String, help: &str| {
        Diagnostic::error(message).at(source, span_of(token)).help(help)
    };
    let parts: Vec<_> = children(item).collect();
    let names = parts.iter().filter(|part| part.as_rule() == Rule::name);
    let is_miscased = |name: &str| name.contains(char::is_lowercase) || name.starts_with('_');
    if let Some(name) = names.clone().find(|name| is_miscased(name.as_str())) {
        let message = format!("`{}` would be read as a variable", shortened(name.as_str()));
        return Err(error(name, message, "name a port or a place in capitals"));
    }
    let places = match parts.as_slice() {
        [name, _, opposite] if name.as_str() == opposite.as_str() => {
            let message = "a port cannot be its own opposite".into();
            return Err(error(opposite, message, "name the port at the link's other end"));
        }
        [name, offset, opposite] => {
            let side = u64::from(bounds::GRID_SIDE);
            let distance = |number: i64| (number.unsigned_abs() < side).then_some(number as i16);
            let stated =
                syntax::coordinates(offset).and_then(|(x, y)| distance(x).zip(distance(y)));
            let stated = stated.filter(|&stated| stated != (0, 0)).ok_or_else(|| {
                let help =
                    format!("say how far east and north the other end is, within {side} tiles");
                error(offset, "this offset leads to no other tile".into(), &help)
            })?;
            let mut ports = rules.named_places().filter_map(Place::port);
            if let Some(other) =
                ports.find(|port| port.offset() == stated && port.name() != name.as_str())
            {
                let message = format!("the port `{other}` already has this offset");
                return Err(error(offset, message, "two tiles are joined by one port each"));
            }
            let port =
                Direction::Declared(Declared::port(name.as_str(), opposite.as_str(), stated));
            vec![Place::Port(port), Place::Port(port.opposite())]
        }
        _ => vec![Place::Named(Declared::place(parts[0].as_str()))],
    };
    let mut fresh = Vec::new();
    for (name, place) in names.zip(places) {
        match rules.place(name.as_str()) {
            None => fresh.push(place),
            Some(earlier) if earlier == place => {}
            Some(_) => {
                let message = format!("`{}` already names another port or place", name.as_str());
                return Err(error(name, message, "choose another name"));
            }
        }
    }
    Ok(fresh)
}
