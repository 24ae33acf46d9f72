//! A cut as a person states it, and the split that it becomes.

use super::oblique;
use super::region::Region;
use super::split::{Side, Split, Test};
use super::text::number;
use crate::error::{Result, ensure};
use crate::schema::{Feature, Schema, Value, distinct};

/// A cut as a person states it.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut<'a> {
    feature: usize,
    left: Left<'a>,
    missing: Option<Side>,
    codes_left: Option<Vec<f64>>,
}

#[derive(Clone, Debug, PartialEq)]
enum Left<'a> {
    UpTo(f64),
    Values(Vec<Value<'a>>),
    Missing,
    SumUpTo(Vec<(usize, f64)>, f64),
}

impl<'a> Cut<'a> {
    fn new(feature: usize, left: Left<'a>) -> Self {
        Self { feature, left, missing: None, codes_left: None }
    }

    /// Values up to and including `threshold` go left.
    pub fn at(feature: usize, threshold: f64) -> Self {
        Self::new(feature, Left::UpTo(threshold))
    }

    /// These levels of a categorical feature, or special codes of a numeric one, go left.
    pub fn among(feature: usize, values: impl IntoIterator<Item = impl Into<Value<'a>>>) -> Self {
        Self::new(feature, Left::Values(values.into_iter().map(Into::into).collect()))
    }

    /// Rows go left if the sum of the `(feature, coefficient)` products is at most `threshold`.
    pub fn oblique(terms: Vec<(usize, f64)>, threshold: f64) -> Self {
        Self::new(terms.first().map_or(0, |term| term.0), Left::SumUpTo(terms, threshold))
    }

    /// Missing values go left.
    pub fn is_missing(feature: usize) -> Self {
        Self::new(feature, Left::Missing)
    }

    /// Sends missing values to `side`. Without this they keep their side when a cut stays on its
    /// feature, and otherwise follow the heavier child.
    #[must_use]
    pub fn with_missing(self, side: Side) -> Self {
        Self { missing: Some(side), ..self }
    }

    /// Sends these special codes left of a threshold and the others right. Without this they keep
    /// their sides when a threshold stays on its feature, and otherwise follow the missing values.
    #[must_use]
    pub fn with_codes_left(self, codes: Vec<f64>) -> Self {
        Self { codes_left: Some(codes), ..self }
    }

    /// The test, with special codes on the right.
    fn test(&self, schema: &Schema) -> Result<Test> {
        let feature = schema.feature(self.feature)?;
        let (index, name) = (self.feature as u32, &feature.name);
        let is_threshold = matches!(self.left, Left::UpTo(_));
        ensure!(is_threshold || self.codes_left.is_none(), "codes_left needs a threshold on one feature");
        Ok(match &self.left {
            Left::Missing => {
                ensure!(self.missing != Some(Side::Right), "\"is missing\" sends missing values left");
                Test::IsMissing { feature: index }
            }
            Left::UpTo(at) => {
                ensure!(feature.n_levels().is_none(), "{name:?} is categorical: give a set of levels");
                ensure!(at.is_finite(), "a threshold must be finite, not {at}");
                Test::Threshold { feature: index, at: *at, codes_left: Box::default() }
            }
            Left::SumUpTo(terms, at) => oblique::checked_test(terms, *at, schema)?,
            Left::Values(values) => {
                ensure!(!values.is_empty(), "the set of levels for {name:?} is empty");
                let mut left = Vec::new();
                for &value in values {
                    let encoded = feature.encode(value)?;
                    let known = feature.n_levels().is_some() || feature.special().contains(&encoded);
                    let shown = match value {
                        Value::Text(text) => format!("{text:?}"),
                        Value::Number(code) => number(code),
                        Value::Missing => "a missing value".to_owned(),
                    };
                    ensure!(known && !encoded.is_nan(), "{shown} is no level or special code of {name:?}");
                    left.push(encoded);
                }
                let left = distinct(left);
                match feature.n_levels() {
                    Some(_) => {
                        Test::Categories { feature: index, left: left.iter().map(|&l| l as u32).collect() }
                    }
                    None => Test::Codes { feature: index, left: left.into() },
                }
            }
        })
    }

    /// The split for a node with this `region`, which had the split `old`.
    pub(super) fn split(&self, schema: &Schema, region: &Region, old: Option<&Split>) -> Result<Split> {
        let mut split = Split::new(self.test(schema)?, Side::Left);
        let old = old.filter(|old| old.test.features() == split.test.features());
        if self.left != Left::Missing {
            let present_share = |branch: usize| {
                let other_side = Split { missing: Side::left_if(branch == 1), ..split.clone() };
                branch_share(region, &other_side, branch, &schema.features)
            };
            let kept = old.filter(|old| !matches!(old.test, Test::IsMissing { .. }));
            let heavier = Side::left_if(present_share(0) >= present_share(1));
            split.missing = self.missing.or(kept.map(|old| old.missing)).unwrap_or(heavier);
        }
        if let Test::Threshold { codes_left, .. } = &mut split.test {
            *codes_left = match (&self.codes_left, old.map(|old| &old.test)) {
                (Some(codes), _) => distinct(codes.iter().copied()).into(),
                (None, Some(Test::Threshold { codes_left, .. })) => codes_left.clone(),
                _ if split.missing == Side::Left => schema.features[self.feature].special().into(),
                _ => Box::default(),
            };
        }
        // Surrogates imitate "low goes left", which a moved threshold still means.
        if let Some(Split { test: Test::Threshold { .. }, surrogates, .. }) = old
            && matches!(self.left, Left::UpTo(_))
            && self.missing.is_none()
        {
            split.surrogates = surrogates.clone();
        }
        Ok(split)
    }
}

/// The share of training weight that takes `branch` within `region`, up to a factor common to the branches.
pub(super) fn branch_share(region: &Region, split: &Split, branch: usize, features: &[Feature]) -> f64 {
    if let Test::Oblique { terms, at } = &split.test
        && let Some(shares) = oblique::shares(terms, *at, features)
    {
        return shares[branch] + if split.missing as usize == branch { shares[2] } else { 0.0 };
    }
    region.narrowed(0, split, branch, features).share(features)
}
