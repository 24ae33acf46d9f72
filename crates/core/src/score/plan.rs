//! How each tree is scored. A small one is a list of steps that every row takes, without branches.

use super::compact::Compact;
use super::joint::JointTree;
use crate::model::{Condition, Side, Split, Test, Tree};
use crate::schema::Feature;
use crate::simd::moved_on;

/// Past this size, walking one path beats evaluating every cut.
pub(super) const MAX_STEPS: usize = 48;

/// A two-way test, reduced to "does this value go right?".
#[derive(Clone, Debug)]
pub(super) enum Probe {
    /// Right if `value > at`, which sends NaN left.
    Above(f64),
    /// Right unless `value <= at`, which sends NaN right.
    NotUpTo(f64),
    Present,
    /// The side of each level, and then of missing values.
    Levels(Box<[bool]>),
    /// A comparison that the listed special codes reverse.
    Coded {
        at: f64,
        missing_right: bool,
        reversed: Box<[f64]>,
    },
}

impl Probe {
    fn new(split: &Split, features: &[Feature]) -> Option<Self> {
        let compared = |at| if split.missing == Side::Left { Self::Above(at) } else { Self::NotUpTo(at) };
        if let Test::Oblique { at, .. } = split.test {
            return split.surrogates.is_empty().then(|| compared(at));
        }
        let right = Condition::of_branch(split, 1, features)?;
        let feature = &features[right.feature];
        let at = match split.test {
            Test::IsMissing { .. } => return Some(Self::Present),
            Test::Threshold { at, .. } => at,
            // No value is `<= NaN`, so all but the reversed codes go right.
            Test::Codes { .. } => f64::NAN,
            _ => {
                let mut sides = vec![false; feature.n_levels()? + 1];
                right.levels.iter().for_each(|&level| sides[level as usize] = true);
                *sides.last_mut()? = right.missing;
                return Some(Self::Levels(sides.into()));
            }
        };
        let codes = feature.special().iter().copied();
        let reversed: Box<[f64]> = codes.filter(|code| (*code <= at) == right.codes.contains(code)).collect();
        let missing_right = right.missing;
        Some(if reversed.is_empty() { compared(at) } else { Self::Coded { at, missing_right, reversed } })
    }

    #[inline(always)]
    #[expect(clippy::neg_cmp_op_on_partial_ord, reason = "the negation is what routes NaN")]
    pub fn goes_right(&self, value: f64) -> bool {
        match self {
            Self::Above(at) => value > *at,
            Self::NotUpTo(at) => !(value <= *at),
            Self::Present => !value.is_nan(),
            Self::Levels(sides) => {
                let last = sides.len() - 1;
                sides[if value.is_nan() { last } else { (value as u32 as usize).min(last) }]
            }
            Self::Coded { missing_right, .. } if value.is_nan() => *missing_right,
            Self::Coded { at, reversed, .. } => (value <= *at) == reversed.contains(&value),
        }
    }
}

/// The value that a step probes.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Feature(usize),
    /// `(feature, coefficient)` products, added in order.
    Sum(Box<[(u32, f64)]>),
}

/// Moves the rows that stand at `node` to one of its children.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub source: Source,
    pub probe: Probe,
    pub node: u32,
    pub left: u32,
}

impl Step {
    #[inline(always)]
    pub fn advance(&self, node: u32, goes_right: bool) -> u32 {
        moved_on(node, node == self.node, self.left + u32::from(goes_right))
    }

    /// The answer for one encoded row.
    #[inline(always)]
    pub fn goes_right(&self, row: &[f64]) -> bool {
        self.probe.goes_right(match &self.source {
            Source::Feature(feature) => row[*feature],
            Source::Sum(terms) => terms.iter().map(|&(feature, by)| by * row[feature as usize]).sum(),
        })
    }
}

#[derive(Clone, Debug)]
pub(super) enum Plan {
    Steps(Box<[Step]>),
    Walk(Compact),
    Joint(JointTree),
    /// The reference router, row by row.
    Route,
}

impl Plan {
    /// `slots` gives each feature's position among the `n_slots` that are read.
    pub fn new(tree: &Tree, features: &[Feature], slots: &[usize], n_slots: usize) -> Self {
        steps(tree, features).map_or_else(|| Self::by_path(tree, features, slots, n_slots), Self::Steps)
    }

    /// The best plan that follows one path for each row.
    pub fn by_path(tree: &Tree, features: &[Feature], slots: &[usize], n_slots: usize) -> Self {
        let walk = Compact::new(tree, features, slots, n_slots).map(Self::Walk);
        walk.or_else(|| JointTree::new(tree, slots).map(Self::Joint)).unwrap_or(Self::Route)
    }
}

/// The steps of `tree`, or `None` if it has to be walked.
fn steps(tree: &Tree, features: &[Feature]) -> Option<Box<[Step]>> {
    if tree.n_cuts() > MAX_STEPS {
        return None;
    }
    let step = |(node, split): (usize, &Split)| {
        let source = match &split.test {
            Test::Oblique { terms, .. } => Source::Sum(terms.clone()),
            test => Source::Feature(test.feature()?),
        };
        Some(Step { source, probe: Probe::new(split, features)?, node: node as u32, left: split.first_child })
    };
    tree.cuts().map(step).collect()
}
