//! The arguments of edits.

use bettertrees_core::{Cut, Refit, Side, Value};
use pyo3::prelude::*;

use crate::input::direction;

#[derive(FromPyObject)]
enum Level {
    Text(String),
    Number(f64),
}

/// The Python side's `Cut`. Without a threshold or levels it asks whether the value is missing.
#[derive(FromPyObject)]
pub struct CutInput {
    feature: usize,
    at: Option<f64>,
    levels: Option<Vec<Level>>,
    missing_left: Option<bool>,
    codes_left: Option<Vec<f64>>,
    terms: Vec<(usize, f64)>,
}

impl CutInput {
    pub fn cut(&self) -> Cut<'_> {
        let mut cut = match (self.at, &self.levels) {
            (Some(at), _) if !self.terms.is_empty() => Cut::oblique(self.terms.clone(), at),
            (Some(at), _) => Cut::at(self.feature, at),
            (None, Some(levels)) => Cut::among(
                self.feature,
                levels.iter().map(|level| match level {
                    Level::Text(text) => Value::Text(text),
                    Level::Number(code) => Value::Number(*code),
                }),
            ),
            (None, None) => Cut::is_missing(self.feature),
        };
        if let Some(left) = self.missing_left {
            cut = cut.with_missing(if left { Side::Left } else { Side::Right });
        }
        match &self.codes_left {
            Some(codes) => cut.with_codes_left(codes.clone()),
            None => cut,
        }
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct RefitSettings {
    lam: Option<f64>,
    trees: Option<Vec<usize>>,
    frozen: Vec<(usize, usize)>,
    keep_base: bool,
    monotone: Vec<(usize, i8)>,
}

impl From<RefitSettings> for Refit {
    fn from(RefitSettings { lam, trees, frozen, keep_base, monotone }: RefitSettings) -> Self {
        let monotone = monotone.into_iter().map(|(feature, sign)| (feature, direction(sign))).collect();
        Self { lam, trees, frozen, keep_base, monotone }
    }
}
