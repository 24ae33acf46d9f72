//! What a model knows about its input columns and its classes.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::capacity::{MAX_CLASSES, MAX_COLUMNS, MAX_LEVELS, at_most};
use crate::error::{Result, ensure, invalid};

/// The most special codes that one feature of a model may have. A search takes fewer.
pub const MAX_SPECIAL_CODES: usize = 10_000;

/// The encoding of a level that the schema lacks. It is a NaN, and so missing to all but a joint test's
/// axis of listed levels.
pub(crate) const UNKNOWN_LEVEL: f64 = f64::from_bits(f64::NAN.to_bits() | 1);

/// Whether an encoded value is [`UNKNOWN_LEVEL`].
#[inline(always)]
pub(crate) fn is_unknown_level(value: f64) -> bool {
    value.to_bits() == UNKNOWN_LEVEL.to_bits()
}

/// What a feature's values mean. Every value is compared as an `f64`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Kind {
    /// An ordered number.
    Number {
        /// Codes such as -9 that lie off the scale, ascending. Each has its own side at each cut.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        special: Vec<f64>,
    },
    /// 0 for false, 1 for true.
    Boolean,
    /// A day, as microseconds from 1970-01-01 to its midnight.
    Date,
    /// Microseconds since 1970-01-01 00:00.
    Timestamp {
        /// Whether the values are instants in UTC rather than wall-clock times.
        utc: bool,
    },
    /// Unordered text; a value is the position of its level.
    Text {
        /// The known levels, ascending. Any other text counts as missing.
        levels: Vec<String>,
    },
    /// Unordered numeric codes; a value is the position of its level.
    Code {
        /// The known levels, ascending. Any other number counts as missing.
        levels: Vec<f64>,
    },
}

/// A raw value, as a caller holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// No value.
    Missing,
    /// A number, a numeric code, or microseconds since 1970 for dates and timestamps.
    Number(f64),
    /// A level of a text feature.
    Text(&'a str),
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<bool> for Value<'_> {
    fn from(flag: bool) -> Self {
        Self::Number(f64::from(flag))
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}

/// A rough outline of a feature's training values: plots take their range from it, and edits made
/// without data estimate node weights from it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// The share of training weight that was missing.
    pub missing: f64,
    /// The share of each level, or of each special code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<f64>,
    /// The medians of equally heavy slices of the ordinary values, ascending.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quantiles: Vec<f64>,
}

/// How another library cuts the fraction off a category code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Truncation {
    /// As LightGBM does: towards zero, so that -0.5 is the code 0.
    Double,
    /// As XGBoost does: after rounding to single precision, and not below zero.
    Single,
}

impl Truncation {
    /// The code that `value` is read as; `value` itself outside the range of codes.
    pub(crate) fn apply(self, value: f64) -> f64 {
        let single = f64::from(value as f32);
        match self {
            _ if value >= f64::from(1u32 << 31) => value,
            Self::Double if value > -1.0 => value.abs().floor(),
            Self::Single if single >= 0.0 => single.abs().floor(),
            _ => value,
        }
    }
}

/// One input column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// The column's name; `x0`, `x1`, … when the training table had none.
    pub name: String,
    /// What its values mean.
    #[serde(flatten)]
    pub kind: Kind,
    /// An outline of its training values, when known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    /// Numbers up to this magnitude are read as 0, as a model imported from LightGBM may need.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zero_within: Option<f64>,
    /// How fractional codes become whole ones, in a model imported from LightGBM or XGBoost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub truncate: Option<Truncation>,
}

impl Feature {
    /// A feature without a profile.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind, profile: None, zero_within: None, truncate: None }
    }

    /// The special codes, ascending.
    pub fn special(&self) -> &[f64] {
        match &self.kind {
            Kind::Number { special } => special,
            _ => &[],
        }
    }

    /// The number of levels, or `None` for an ordered feature.
    pub fn n_levels(&self) -> Option<usize> {
        match &self.kind {
            Kind::Text { levels } => Some(levels.len()),
            Kind::Code { levels } => Some(levels.len()),
            _ => None,
        }
    }

    /// The number that tests compare: NaN for a missing value or an unknown level.
    pub fn encode(&self, value: Value<'_>) -> Result<f64> {
        let name = &self.name;
        match (&self.kind, value) {
            (_, Value::Missing) => Ok(f64::NAN),
            (_, Value::Number(number)) if number.is_nan() => Ok(f64::NAN),
            (Kind::Text { levels }, Value::Text(text)) => {
                let found = levels.binary_search_by(|level| level.as_str().cmp(text));
                Ok(found.map_or(UNKNOWN_LEVEL, |level| level as f64))
            }
            (Kind::Text { .. }, Value::Number(number)) => {
                Err(invalid!("feature {name:?} takes text, not the number {number}"))
            }
            (_, Value::Text(text)) => Err(invalid!("feature {name:?} takes numbers, not the text {text:?}")),
            (_, Value::Number(number)) => Ok(self.encode_number(number)),
        }
    }

    /// Whether every number is its own encoding.
    pub(crate) fn keeps_numbers(&self) -> bool {
        self.n_levels().is_none() && self.zero_within.is_none() && self.truncate.is_none()
    }

    /// [`Feature::encode`] for a feature that takes numbers.
    #[inline]
    pub(crate) fn encode_number(&self, number: f64) -> f64 {
        let number = self.truncate.map_or(number, |truncation| truncation.apply(number));
        match &self.kind {
            Kind::Code { levels } => level_of_code(levels, number),
            _ if self.zero_within.is_some_and(|tiny| number.abs() <= tiny) => 0.0,
            _ => number,
        }
    }

    fn validate(&self) -> Result<()> {
        let name = &self.name;
        let ordered = match &self.kind {
            Kind::Number { special: values } | Kind::Code { levels: values } => ascends(values),
            Kind::Text { levels } => levels.is_sorted_by(|a, b| a < b),
            _ => true,
        };
        ensure!(ordered, "the levels or codes of {name:?} must be finite, distinct and ascending");
        ensure!(
            self.special().len() <= MAX_SPECIAL_CODES,
            "{name:?} has {} special codes; the limit is {MAX_SPECIAL_CODES}",
            self.special().len()
        );
        let levels = self.n_levels().unwrap_or(0);
        ensure!(levels <= MAX_LEVELS, "{name:?} has {levels} levels; the limit is {MAX_LEVELS}");
        let is_number = matches!(self.kind, Kind::Number { .. });
        ensure!(
            self.zero_within.is_none_or(|tiny| is_number && tiny.is_finite() && tiny > 0.0),
            "zero_within of {name:?} needs a numeric feature and a positive bound"
        );
        let has_codes = matches!(self.kind, Kind::Code { .. }) || (is_number && self.zero_within.is_none());
        ensure!(
            self.truncate.is_none() || has_codes,
            "truncate of {name:?} needs a feature of codes, or of numbers without zero_within"
        );
        if let Some(Profile { missing, shares, quantiles }) = &self.profile {
            ensure!(
                shares.len() == self.n_levels().unwrap_or(self.special().len())
                    && shares.iter().chain([missing]).all(|share| (0.0..=1.0).contains(share))
                    && quantiles.iter().all(|value| value.is_finite())
                    && quantiles.is_sorted(),
                "the profile of {name:?} is damaged"
            );
        }
        Ok(())
    }
}

/// The position of `code` among ascending `levels`, or NaN.
fn level_of_code(levels: &[f64], code: f64) -> f64 {
    let position = levels.partition_point(|&level| level < code);
    let absent = if code.is_nan() { f64::NAN } else { UNKNOWN_LEVEL };
    if levels.get(position) == Some(&code) { position as f64 } else { absent }
}

/// The distinct values, ascending.
pub(crate) fn distinct(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    // Adding zero turns -0 into 0.
    let mut values: Vec<f64> = values.into_iter().map(|value| value + 0.0).collect();
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values
}

/// Whether the values are finite and strictly ascending.
pub(crate) fn ascends(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite()) && values.is_sorted_by(|a, b| a < b)
}

/// A class label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Label {
    /// `true` or `false`.
    Boolean(bool),
    /// A whole or fractional number.
    Number(serde_json::Number),
    /// Any text.
    Text(String),
}

impl fmt::Display for Label {
    /// As a model file has it.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", serde_json::json!(self))
    }
}

/// A model's inputs and classes.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    /// The input columns, in training order.
    pub features: Vec<Feature>,
    /// Whether the names came from the user, so that tables are matched by name.
    pub named: bool,
    /// The class labels; empty for regression.
    pub classes: Vec<Label>,
}

impl Schema {
    /// The position of the feature called `name`.
    pub fn position(&self, name: &str) -> Result<usize> {
        let found = self.features.iter().position(|feature| feature.name == name);
        found.ok_or_else(|| invalid!("there is no feature named {name:?}"))
    }

    /// The feature at `index`.
    pub fn feature(&self, index: usize) -> Result<&Feature> {
        let count = self.features.len();
        let found = self.features.get(index);
        found.ok_or_else(|| invalid!("there is no feature {index}: the model has {count}"))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(!self.features.is_empty(), "a model needs at least one feature");
        at_most(MAX_COLUMNS, self.features.len(), "columns")?;
        at_most(MAX_CLASSES, self.classes.len(), "classes")?;
        let mut names = HashSet::new();
        for feature in &self.features {
            ensure!(names.insert(&feature.name), "two columns are named {:?}", feature.name);
            feature.validate()?;
        }
        let mut labels = HashSet::new();
        for label in &self.classes {
            ensure!(labels.insert(label.to_string()), "the class {label} appears twice");
        }
        Ok(())
    }
}
