//! The shape of a `bindings.yaml`, with the place of each piece.

use std::fmt;
use std::iter::from_fn;

use serde::de::{self, Deserialize, Deserializer};

use crate::base::source::{Source, Span};

/// As written, repeated keys included.
#[derive(Default)]
pub struct Entries(pub Vec<(Text, Value)>);

pub enum Value {
    Scalar(String),
    List(Vec<Text>),
    Table(Vec<(Text, Text)>),
}

pub struct Text {
    pub text: String,
    /// Where in memory the parser lent it from. serde_yaml tells positions in no other way.
    lent_from: Option<usize>,
}

impl Text {
    pub fn span_in(&self, source: &Source) -> Option<Span> {
        let start = self.lent_from?.checked_sub(source.text.as_ptr().addr())?;
        let end = start + self.text.len();
        (source.text.get(start..end)? == self.text).then(|| Span::new(start, end))
    }
}

struct Expecting<T>(&'static str, std::marker::PhantomData<T>);

fn expecting<T>(what: &'static str) -> Expecting<T> {
    Expecting(what, std::marker::PhantomData)
}

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(expecting::<Self>("lines of `name: value`"))
    }
}

impl<'de> de::Visitor<'de> for Expecting<Entries> {
    type Value = Entries;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Entries, A::Error> {
        from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Entries)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer
            .deserialize_str(expecting::<Self>("a name or a number: an array is one flat list"))
    }
}

impl<'de> de::Visitor<'de> for Expecting<Text> {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E>(self, text: &str) -> Result<Text, E> {
        Ok(Text { text: text.into(), lent_from: None })
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Text, E> {
        Ok(Text { text: text.into(), lent_from: Some(text.as_ptr().addr()) })
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(expecting::<Self>("a number, a list or `{zeros: N}`"))
    }
}

/// Each kind of scalar becomes text again, so that numbers are read in one place.
macro_rules! scalars {
    ($($method:ident $kind:ty,)*) => {
        $(fn $method<E>(self, value: $kind) -> Result<Value, E> {
            Ok(Value::Scalar(format!("{value:?}")))
        })*
    };
}

impl<'de> de::Visitor<'de> for Expecting<Value> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    scalars! {
        visit_bool bool, visit_i64 i64, visit_u64 u64, visit_i128 i128, visit_u128 u128,
        visit_f64 f64,
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Scalar(text.into()))
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Scalar(String::new()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Value::Table)
    }
}
