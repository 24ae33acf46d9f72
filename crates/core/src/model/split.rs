//! Tests, and the one rule by which a row passes a node.

use serde::{Deserialize, Serialize};

use crate::schema::{Feature, is_unknown_level};

/// A side of a two-way split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// Branch 0.
    Left,
    /// Branch 1.
    Right,
}

impl Side {
    pub(crate) fn left_if(left: bool) -> Self {
        if left { Self::Left } else { Self::Right }
    }
}

/// One binned feature of a joint test. Missing values have a bin of their own, after the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Axis {
    /// An ordered feature, whose bin is the number of edges below the value.
    Edges {
        /// The feature's position in the schema.
        feature: u32,
        /// Ascending edges; a value on an edge falls below it.
        edges: Box<[f64]>,
    },
    /// A categorical feature.
    Groups {
        /// The feature's position in the schema.
        feature: u32,
        /// The bin of each level.
        bins: Box<[u16]>,
    },
    /// A categorical feature of which only some levels are listed, however many it has.
    Levels {
        /// The feature's position in the schema.
        feature: u32,
        /// Ascending level positions, each with its bin.
        listed: Box<[(u32, u16)]>,
        /// The bin of all other levels, those that the schema lacks included.
        others: u16,
    },
}

impl Axis {
    /// The feature's position in the schema.
    pub fn feature(&self) -> usize {
        let (Self::Edges { feature, .. } | Self::Groups { feature, .. } | Self::Levels { feature, .. }) =
            self;
        *feature as usize
    }

    /// The number of bins, counting the one for missing values.
    pub fn n_bins(&self) -> usize {
        match self {
            Self::Edges { edges, .. } => edges.len() + 2,
            Self::Groups { bins, .. } => bins.iter().max().map_or(1, |&last| usize::from(last) + 2),
            Self::Levels { listed, others, .. } => {
                usize::from(listed.iter().fold(*others, |last, level| last.max(level.1))) + 2
            }
        }
    }

    pub(crate) fn bin(&self, value: f64) -> usize {
        let bin = match self {
            Self::Levels { others, .. } if is_unknown_level(value) => Some(usize::from(*others)),
            _ if value.is_nan() => None,
            Self::Edges { edges, .. } => Some(edges.partition_point(|&edge| edge < value)),
            Self::Groups { bins, .. } => bins.get(value as usize).map(|&bin| usize::from(bin)),
            Self::Levels { listed, others, .. } => {
                let found = listed.binary_search_by_key(&(value as u32), |level| level.0);
                Some(usize::from(found.map_or(*others, |at| listed[at].1)))
            }
        };
        bin.unwrap_or_else(|| self.n_bins() - 1)
    }
}

/// The question that a node asks. `feature` is a position in the schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Test {
    /// An ordinary value goes left if it is `<= at`, a special code if it is in `codes_left`.
    Threshold {
        feature: u32,
        at: f64,
        #[serde(default, skip_serializing_if = "<[f64]>::is_empty")]
        codes_left: Box<[f64]>,
    },
    /// The levels at the ascending positions `left` go left, the other known levels right.
    Categories { feature: u32, left: Box<[u32]> },
    /// The special codes in `left` go left, every other value right.
    Codes { feature: u32, left: Box<[f64]> },
    /// Missing values go left, all others right.
    IsMissing { feature: u32 },
    /// Left if the sum of `(feature, coefficient)` products, added in order, is `<= at`.
    Oblique { terms: Box<[(u32, f64)]>, at: f64 },
    /// `branches` holds the branch of each cell of the axes' bins, the last axis varying fastest.
    /// The `residual` branch has the cells that the search saw no row in, and the `unmatched` one the
    /// missing values of features that lacked none there. Those two fields only shape the paths.
    Joint {
        axes: Box<[Axis]>,
        branches: Box<[u16]>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        residual: Option<u16>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unmatched: Option<u16>,
    },
}

impl Test {
    /// The feature that a one-feature test reads.
    pub fn feature(&self) -> Option<usize> {
        match self {
            Self::Threshold { feature, .. }
            | Self::Categories { feature, .. }
            | Self::Codes { feature, .. }
            | Self::IsMissing { feature } => Some(*feature as usize),
            Self::Oblique { .. } | Self::Joint { .. } => None,
        }
    }

    /// Every feature that the test reads.
    pub fn features(&self) -> Vec<usize> {
        match self {
            Self::Oblique { terms, .. } => terms.iter().map(|term| term.0 as usize).collect(),
            Self::Joint { axes, .. } => axes.iter().map(Axis::feature).collect(),
            _ => self.feature().into_iter().collect(),
        }
    }

    /// The number of children that the test chooses among.
    pub fn n_branches(&self) -> usize {
        match self {
            Self::Joint { branches, .. } => branches.iter().max().map_or(0, |&last| usize::from(last) + 1),
            _ => 2,
        }
    }

    /// The branch for a row, or `None` when a missing value keeps the test from telling.
    #[inline]
    pub(super) fn branch(&self, features: &[Feature], row: &impl Fn(usize) -> f64) -> Option<usize> {
        let present = |feature: &u32| Some(row(*feature as usize)).filter(|value| !value.is_nan());
        let left = match self {
            Self::Threshold { feature, at, codes_left } => {
                let value = present(feature)?;
                let is_code = features[*feature as usize].special().contains(&value);
                if is_code { codes_left.contains(&value) } else { value <= *at }
            }
            Self::Categories { feature, left } => left.binary_search(&(present(feature)? as u32)).is_ok(),
            Self::Codes { feature, left } => left.contains(&present(feature)?),
            Self::IsMissing { feature } => present(feature).is_none(),
            Self::Oblique { terms, at } => {
                let sum: f64 = terms.iter().map(|&(feature, by)| by * row(feature as usize)).sum();
                sum.partial_cmp(at)?.is_le()
            }
            Self::Joint { axes, branches, .. } => {
                let place = |cell, axis: &Axis| cell * axis.n_bins() + axis.bin(row(axis.feature()));
                return Some(usize::from(branches[axes.iter().fold(0, place)]));
            }
        };
        Some(usize::from(!left))
    }
}

/// A test that stands in for a node's own when that one cannot tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Surrogate {
    /// A two-way test.
    pub test: Test,
    /// Whether its left means the node's right.
    pub mirror: bool,
    /// How much better than the majority side it imitates the node's test; 1 is perfect.
    pub association: f64,
}

/// How an inner node routes rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Split {
    /// The node's own test.
    pub test: Test,
    /// Stand-ins, best first.
    #[serde(default, skip_serializing_if = "<[Surrogate]>::is_empty")]
    pub surrogates: Box<[Surrogate]>,
    /// The side for rows that no test can place.
    pub missing: Side,
    /// The node of branch 0; the other branches follow it. [`Tree::split`](super::Tree::split) sets it.
    pub first_child: u32,
    /// What the cut contributed to the training objective.
    #[serde(default)]
    pub gain: f64,
    /// The cut's rank in the order of growth, over all trees.
    #[serde(default)]
    pub order: u32,
}

impl Split {
    /// A split without surrogates, to be placed in a tree.
    pub fn new(test: Test, missing: Side) -> Self {
        Self { test, surrogates: Box::default(), missing, first_child: 0, gain: 0.0, order: 0 }
    }

    /// The nodes of the branches.
    pub fn children(&self) -> std::ops::Range<usize> {
        self.first_child as usize..self.first_child as usize + self.test.n_branches()
    }

    /// The node's own test, and then those of the surrogates.
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        std::iter::once(&self.test).chain(self.surrogates.iter().map(|surrogate| &surrogate.test))
    }

    /// The routing rule: the test, else the first surrogate that can tell, else the missing side.
    #[inline]
    pub(crate) fn branch(&self, features: &[Feature], row: &impl Fn(usize) -> f64) -> usize {
        let stand_in = |surrogate: &Surrogate| {
            Some(surrogate.test.branch(features, row)? ^ usize::from(surrogate.mirror))
        };
        (self.test.branch(features, row))
            .or_else(|| self.surrogates.iter().find_map(stand_in))
            .unwrap_or(self.missing as usize)
    }
}
