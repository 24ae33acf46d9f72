//! Which leaves a monotone feature puts in order, and where a model breaks that order.

use serde::{Deserialize, Serialize};

use super::ensemble::Model;
use super::region::Region;
use super::tree::Tree;
use super::validate::ordered;
use crate::error::{Result, ensure};
use crate::schema::Feature;

/// The way in which the margin may move as a feature grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// It never falls.
    Increasing,
    /// It never rises.
    Decreasing,
}

impl Direction {
    /// The direction that `constraints` give a feature.
    pub(crate) fn of(feature: usize, constraints: &[(usize, Self)]) -> Option<Self> {
        constraints.iter().find(|constraint| constraint.0 == feature).map(|constraint| constraint.1)
    }

    /// 1 or -1.
    pub fn sign(self) -> f64 {
        if self == Self::Increasing { 1.0 } else { -1.0 }
    }
}

/// Two leaves of one tree whose values run against a direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Violation {
    /// The tree's position.
    pub tree: usize,
    /// The leaf that holds the lower values of the feature.
    pub low_leaf: usize,
    /// The leaf that holds the higher ones.
    pub high_leaf: usize,
    /// How far the value moves the wrong way; positive.
    pub gap: f64,
}

/// The pairs of `leaves` whose first value must not exceed the second, because changing one monotone
/// feature alone takes a row between them. Missing values and special codes lie outside the order.
pub(crate) fn ordered_leaves<T: Copy>(
    leaves: &[(T, &Region)],
    monotone: &[(usize, Direction)],
    features: &[Feature],
) -> Vec<(T, T)> {
    let mut pairs = Vec::new();
    for &(feature, direction) in monotone {
        let bounded: Vec<_> = (leaves.iter().filter(|leaf| !leaf.1.is_empty()))
            .filter_map(|&(leaf, region)| Some((leaf, region, region.on(feature)?.interval?)))
            .collect();
        for &(low, low_region, low_range) in &bounded {
            for &(high, high_region, high_range) in &bounded {
                let below = low_range.up_to.zip(high_range.above).is_some_and(|(top, start)| top <= start);
                if below
                    && !low_region.parts_from(high_region)
                    && low_region.meets(high_region, Some(feature), features)
                {
                    pairs.push(if direction == Direction::Increasing { (low, high) } else { (high, low) });
                }
            }
        }
    }
    pairs
}

impl Tree {
    /// Whether the thresholds on `feature` tell all that happens to a row as that feature grows.
    pub(crate) fn shows_order_of(&self, feature: usize) -> bool {
        self.cuts().all(|(_, split)| {
            let test = &split.test;
            split.surrogates.is_empty() && (test.feature().is_some() || !test.features().contains(&feature))
        })
    }
}

impl Region {
    /// Whether two paths of one tree take different branches of a step on several features.
    fn parts_from(&self, other: &Self) -> bool {
        self.steps.iter().any(|own| other.steps.iter().any(|step| step.0 == own.0 && step.1 != own.1))
    }
}

impl Model {
    /// Every pair of leaves that keeps its tree from being monotone in `feature`.
    pub fn monotone_violations(&self, feature: usize, direction: Direction) -> Result<Vec<Violation>> {
        ordered(self.schema(), feature)?;
        ensure!(self.base().len() == 1, "monotonicity needs a model with one output");
        let features = &self.schema().features;
        let mut violations = Vec::new();
        for (index, tree) in self.trees().iter().enumerate() {
            let regions = tree.regions(features);
            ensure!(
                tree.shows_order_of(feature),
                "monotonicity cannot be read from tree {index}, whose tests read several features"
            );
            let leaves: Vec<_> = tree.leaves().map(|leaf| (leaf, &regions[leaf])).collect();
            for (low_leaf, high_leaf) in
                ordered_leaves(&leaves, &[(feature, Direction::Increasing)], features)
            {
                let gap = direction.sign() * (tree.value(low_leaf)[0] - tree.value(high_leaf)[0]);
                if gap > 0.0 {
                    violations.push(Violation { tree: index, low_leaf, high_leaf, gap });
                }
            }
        }
        Ok(violations)
    }
}
