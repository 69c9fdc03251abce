//! A JSON object whose values are decoded on demand, so that a tool's output is never copied.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::EventError;

/// The names under which an agent may send one value. The first that is present counts.
pub(crate) type Keys = &'static [&'static str];

/// No agent comes near this, and each field takes many times the memory of its JSON.
pub(crate) const MOST_FIELDS: usize = 1000;

pub(crate) struct Fields<'a> {
    /// The field that holds this object, for error messages.
    parent: Option<&'static str>,
    values: BTreeMap<String, &'a RawValue>,
}

impl<'a> Fields<'a> {
    pub fn of_payload(payload: &'a [u8]) -> Result<Self, EventError> {
        match serde_json::from_slice(payload) {
            Ok(Limited(values)) => {
                Ok(Self { parent: None, values: values.ok_or(EventError::TooManyFields)? })
            }
            Err(error) if error.is_data() => Err(EventError::NotAnObject),
            Err(error) => Err(EventError::NotJson(error)),
        }
    }

    pub fn of_field(parent: &'static str, json: &'a str) -> Result<Self, EventError> {
        let Limited(values) = serde_json::from_str(json)
            .map_err(|_| EventError::Invalid { field: parent.into(), expected: "an object" })?;
        Ok(Self { parent: Some(parent), values: values.ok_or(EventError::TooManyFields)? })
    }

    /// The first of `keys` that is present and not null, with its value as JSON text.
    pub fn find(&self, keys: Keys) -> Option<(&'static str, &'a str)> {
        keys.iter()
            .filter_map(|key| Some((*key, self.values.get(*key)?.get())))
            .find(|(_, json)| *json != "null")
    }

    pub fn has(&self, keys: Keys) -> bool {
        self.find(keys).is_some()
    }

    /// Text that is good to have. Anything else in its place is ignored.
    pub fn hint(&self, keys: Keys) -> Option<String> {
        self.optional_text(keys).ok().flatten().filter(|text| !text.is_empty())
    }

    pub fn optional_text(&self, keys: Keys) -> Result<Option<String>, EventError> {
        self.decode(keys, "text")
    }

    pub fn text(&self, keys: Keys) -> Result<String, EventError> {
        self.optional_text(keys)?.ok_or_else(|| self.missing(keys))
    }

    /// Text that must not be empty.
    pub fn name(&self, keys: Keys) -> Result<String, EventError> {
        Some(self.text(keys)?).filter(|name| !name.is_empty()).ok_or_else(|| self.missing(keys))
    }

    /// One text or a list of them, or none.
    pub fn list(&self, keys: Keys) -> Result<Vec<String>, EventError> {
        if self.find(keys).is_some_and(|(_, json)| json.starts_with('[')) {
            return Ok(self.decode(keys, "a list of texts")?.unwrap_or_default());
        }
        Ok(self.optional_text(keys)?.into_iter().collect())
    }

    pub fn is_true(&self, keys: Keys) -> bool {
        self.find(keys).is_some_and(|(_, json)| matches!(json, "true" | "\"true\""))
    }

    pub fn directory(&self, keys: Keys) -> Result<PathBuf, EventError> {
        Some(PathBuf::from(self.name(keys)?)).filter(|path| path.is_absolute()).ok_or_else(|| {
            EventError::Invalid { field: self.label(keys[0]), expected: "an absolute path" }
        })
    }

    pub fn missing(&self, keys: Keys) -> EventError {
        EventError::Missing(self.label(keys[0]))
    }

    fn decode<T: Deserialize<'a>>(
        &self,
        keys: Keys,
        expected: &'static str,
    ) -> Result<Option<T>, EventError> {
        let Some((key, json)) = self.find(keys) else { return Ok(None) };
        serde_json::from_str(json)
            .map_err(|_| EventError::Invalid { field: self.label(key), expected })
    }

    fn label(&self, key: &str) -> String {
        self.parent.map_or_else(|| key.into(), |parent| format!("{parent}.{key}"))
    }
}

/// An object's fields, or `None` if it has too many.
struct Limited<'a>(Option<BTreeMap<String, &'a RawValue>>);

impl<'de> Deserialize<'de> for Limited<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Some(BTreeMap::new())))
    }
}

impl<'de> Visitor<'de> for Limited<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.0.take_if(|values| {
                values.insert(key, value);
                values.len() > MOST_FIELDS
            });
        }
        Ok(self)
    }
}
