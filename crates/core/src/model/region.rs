//! The rows that reach a node, as one condition per feature.

use serde::Serialize;

use super::split::{Split, Test};
use super::tree::Tree;
use crate::schema::{Feature, Kind};

/// The ordinary values with `above < value <= up_to`; an absent bound admits infinity too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Interval {
    /// The excluded lower bound.
    pub above: Option<f64>,
    /// The included upper bound.
    pub up_to: Option<f64>,
}

impl Interval {
    /// Whether `value` lies inside.
    pub fn contains(&self, value: f64) -> bool {
        self.above.is_none_or(|low| value > low) && self.up_to.is_none_or(|high| value <= high)
    }

    fn intersect(&self, other: &Self, feature: &Feature) -> Option<Self> {
        let tighter = |a: Option<f64>, b, pick| a.into_iter().chain(b).reduce(pick);
        let above = tighter(self.above, other.above, f64::max as fn(f64, f64) -> f64);
        let shared = Self { above, up_to: tighter(self.up_to, other.up_to, f64::min) };
        let inhabited = match feature.kind {
            Kind::Boolean => shared.contains(0.0) || shared.contains(1.0),
            _ => shared.above.zip(shared.up_to).is_none_or(|(low, high)| low < high),
        };
        inhabited.then_some(shared)
    }
}

/// The values of one feature that a path admits.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Condition {
    /// The feature's position in the schema.
    pub feature: usize,
    /// The ordinary values of an ordered feature, if any.
    pub interval: Option<Interval>,
    /// The special codes, ascending.
    pub codes: Vec<f64>,
    /// The level positions of a categorical feature, ascending.
    pub levels: Vec<u32>,
    /// Whether missing values, and so unknown levels, are admitted.
    pub missing: bool,
}

impl Condition {
    /// What `branch` of a split admits; `None` when that depends on more than one feature.
    pub fn of_branch(split: &Split, branch: usize, features: &[Feature]) -> Option<Self> {
        let condition = Self::of_test(&split.test, branch, features)?;
        let missing = split.missing as usize == branch;
        split.surrogates.is_empty().then_some(Self { missing, ..condition })
    }

    /// The values that a one-feature test itself sends to `branch`.
    pub fn of_test(test: &Test, branch: usize, features: &[Feature]) -> Option<Self> {
        let (index, left) = (test.feature()?, branch == 0);
        let feature = &features[index];
        let rest = (!left && feature.n_levels().is_none()).then(Interval::default);
        let (interval, codes_left, levels_left): (_, &[f64], &[u32]) = match test {
            Test::Threshold { at, codes_left, .. } => {
                let half = Interval { above: (!left).then_some(*at), up_to: left.then_some(*at) };
                (Some(half), codes_left, &[])
            }
            Test::Codes { left, .. } => (rest, left, &[]),
            Test::Categories { left, .. } => (None, &[], left),
            _ => (rest, &[], &[]),
        };
        let codes = feature.special().iter().filter(|code| codes_left.contains(code) == left);
        let levels = (0..feature.n_levels().unwrap_or(0) as u32)
            .filter(|level| levels_left.binary_search(level).is_ok() == left);
        let (codes, levels) = (codes.copied().collect(), levels.collect());
        let missing = left && matches!(test, Test::IsMissing { .. });
        Some(Self { feature: index, interval, codes, levels, missing })
    }

    /// Whether no value satisfies the condition.
    pub fn is_empty(&self) -> bool {
        self.interval.is_none() && self.codes.is_empty() && self.levels.is_empty() && !self.missing
    }

    fn intersect(&self, other: &Self, feature: &Feature) -> Self {
        let mut shared = self.clone();
        shared.interval = self.interval.zip(other.interval).and_then(|(a, b)| a.intersect(&b, feature));
        shared.codes.retain(|code| other.codes.contains(code));
        shared.levels.retain(|level| other.levels.binary_search(level).is_ok());
        shared.missing &= other.missing;
        shared
    }

    /// The share of training weight that satisfies the condition, by the feature's profile.
    pub(crate) fn share(&self, feature: &Feature) -> Option<f64> {
        let profile = feature.profile.as_ref()?;
        let special = feature.special().iter().zip(&profile.shares);
        let codes = special.filter(|(code, _)| self.codes.contains(code)).map(|(_, share)| share);
        let levels = self.levels.iter().map(|&level| &profile.shares[level as usize]);
        let ordinary = (1.0 - profile.missing - profile.shares.iter().sum::<f64>()).max(0.0);
        // The half counts keep a thin tail beyond the outermost quantile from weighing nothing.
        let inside = self.interval.map_or(0.0, |interval| {
            let count = profile.quantiles.iter().filter(|&&value| interval.contains(value)).count();
            (count as f64).max(0.25) / (profile.quantiles.len() as f64).max(1.0)
        });
        let missing = if self.missing { profile.missing } else { 0.0 };
        Some(codes.chain(levels).sum::<f64>() + ordinary * inside + missing)
    }
}

/// The rows that reach a node.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Region {
    /// One condition for each feature cut along the path, in the order of first use.
    pub conditions: Vec<Condition>,
    /// The `(node, branch)` of each step that reads several features: an oblique or joint test, or
    /// one with surrogates.
    pub steps: Vec<(usize, usize)>,
}

impl Region {
    /// The condition on `feature`, if the path has one.
    pub fn on(&self, feature: usize) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.feature == feature)
    }

    /// Whether the conditions leave no row.
    pub fn is_empty(&self) -> bool {
        self.conditions.iter().any(Condition::is_empty)
    }

    /// The part of the region that takes `branch` of the split at `node`.
    pub(crate) fn narrowed(&self, node: usize, split: &Split, branch: usize, features: &[Feature]) -> Self {
        let mut region = self.clone();
        match Condition::of_branch(split, branch, features) {
            None => region.steps.push((node, branch)),
            Some(new) => match region.conditions.iter_mut().find(|old| old.feature == new.feature) {
                Some(old) => *old = old.intersect(&new, &features[new.feature]),
                None => region.conditions.push(new),
            },
        }
        region
    }

    /// Whether a row could satisfy the conditions of both regions, leaving `ignored` aside.
    pub(super) fn meets(&self, other: &Self, ignored: Option<usize>, features: &[Feature]) -> bool {
        let compatible = |own: &Condition| {
            let theirs = other.on(own.feature).filter(|_| Some(own.feature) != ignored);
            theirs.is_none_or(|theirs| !own.intersect(theirs, &features[own.feature]).is_empty())
        };
        self.conditions.iter().all(compatible)
    }

    /// The share of training weight inside, were the features independent.
    pub(super) fn share(&self, features: &[Feature]) -> f64 {
        let share = |condition: &Condition| condition.share(&features[condition.feature]);
        self.conditions.iter().filter_map(share).product()
    }
}

impl Tree {
    /// The region of every node, by node number.
    pub fn regions(&self, features: &[Feature]) -> Vec<Region> {
        let mut regions = vec![Region::default(); self.n_nodes()];
        for (node, split) in self.cuts() {
            for (branch, child) in split.children().enumerate() {
                regions[child] = regions[node].narrowed(node, split, branch, features);
            }
        }
        regions
    }

    /// The region of one node.
    pub(crate) fn region(&self, node: usize, features: &[Feature]) -> Region {
        let (mut path, mut child) = (Vec::new(), node);
        for (parent, split) in self.cuts().rev() {
            if split.children().contains(&child) {
                path.push((parent, split, child - split.first_child as usize));
                child = parent;
            }
        }
        let narrow =
            |region: Region, (parent, split, branch)| region.narrowed(parent, split, branch, features);
        path.into_iter().rev().fold(Region::default(), narrow)
    }
}
