//! YAML of any shape, for the keys where Neura passes over a value that it does not expect.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, StringDeserializer};
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, EnumAccess, IgnoredAny, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

pub enum Loose {
    Scalar(String),
    Sequence(Vec<Loose>),
    Mapping(Vec<(Loose, Loose)>),
}

impl Loose {
    pub fn scalar(&self) -> Option<&str> {
        match self {
            Self::Scalar(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> Option<&[Self]> {
        match self {
            Self::Sequence(items) => Some(items),
            _ => None,
        }
    }

    /// Of a repeated key, the last counts.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Mapping(entries) = self else { return None };
        entries.iter().rfind(|(own, _)| own.scalar() == Some(key)).map(|(_, value)| value)
    }

    pub fn integer(&self, key: &str) -> Option<i64> {
        self.get(key)?.scalar()?.parse().ok()
    }
}

impl Default for Loose {
    fn default() -> Self {
        Self::Scalar(String::new())
    }
}

impl<'de> Deserialize<'de> for Loose {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Anything)
    }
}

struct Anything;

macro_rules! visit_scalars {
    ($($visit:ident: $ty:ty),*) => {$(
        fn $visit<E: de::Error>(self, value: $ty) -> Result<Loose, E> {
            Ok(Loose::Scalar(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for Anything {
    type Value = Loose;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    visit_scalars!(visit_str: &str, visit_bool: bool);
    visit_scalars!(visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128);

    /// With its point, so that `2.0` is no integer.
    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Loose, E> {
        Ok(Loose::Scalar(format!("{value:?}")))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Loose, E> {
        Ok(Loose::default())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Loose, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Loose::Sequence)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Loose, A::Error> {
        let entries = std::iter::from_fn(|| entries.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Loose::Mapping)
    }

    /// A value with a `!tag`.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Loose, A::Error> {
        tagged.variant::<IgnoredAny>()?.1.newtype_variant()
    }
}

/// A mapping that has such keys beside its strict ones. Unlike those, they may be repeated.
pub trait Section {
    const EXPECTING: &str;
    const LOOSE_KEYS: &[&str];
}

#[derive(Default)]
pub struct WithLoose<T> {
    pub strict: T,
    /// A mapping of the `LOOSE_KEYS`.
    pub loose: Loose,
}

impl<'de, T: Section + Deserialize<'de>> Deserialize<'de> for WithLoose<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Sorter(PhantomData))
    }
}

struct Sorter<T>(PhantomData<T>);

impl<'de, T: Section + Deserialize<'de>> Visitor<'de> for Sorter<T> {
    type Value = WithLoose<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTING)
    }

    fn visit_map<A: MapAccess<'de>>(self, all: A) -> Result<Self::Value, A::Error> {
        let mut entries = StrictEntries { all, loose_keys: T::LOOSE_KEYS, loose: Vec::new() };
        let strict = T::deserialize(MapAccessDeserializer::new(&mut entries))?;
        Ok(WithLoose { strict, loose: Loose::Mapping(entries.loose) })
    }
}

/// Passes on a mapping's strict entries, and keeps the others.
struct StrictEntries<A> {
    all: A,
    loose_keys: &'static [&'static str],
    loose: Vec<(Loose, Loose)>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for StrictEntries<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.all.next_key::<String>()? {
            if !self.loose_keys.contains(&key.as_str()) {
                return seed.deserialize(StringDeserializer::new(key)).map(Some);
            }
            self.loose.push((Loose::Scalar(key), self.all.next_value()?));
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.all.next_value_seed(seed)
    }
}
