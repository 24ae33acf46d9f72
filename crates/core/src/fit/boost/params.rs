//! The settings of a sum of optimal trees.

use crate::error::{Result, ensure};
use crate::fit::cells::MAX_CUTS;
use crate::search::optimal::{MAX_DEPTH, Rules};
use crate::settings::{a_share, at_least_one, not_negative, within};

const MAX_TREES: usize = 1000;
const MAX_SWEEPS: usize = 100;
const MAX_ROUNDS: usize = 100_000;

/// When a booster stops.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stopping {
    /// The most rounds.
    pub max_rounds: usize,
    /// The share of each class's rows that is held out to find the best round; 0 keeps every round.
    pub validation_fraction: f64,
    /// How many rounds may pass without a better held-out loss.
    pub patience: usize,
}

/// How trees are added.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Boosting {
    /// A set number of trees, with backfitting after each.
    Backfitted {
        /// The trees of full depth.
        n_trees: usize,
        /// The trees of one cut that follow them.
        extra_stumps: usize,
        /// How often every tree takes a step after each new one.
        sweeps: usize,
        /// Whether trees grow cut by cut instead of by exhaustive search.
        greedy: bool,
    },
    /// A new tree each round, with no budget.
    Additive {
        /// When to stop.
        stopping: Stopping,
        /// The share of the rows, drawn anew each round, on which a tree's cuts are chosen.
        subsample: f64,
    },
    /// Each round a known tree takes a step or a new one is added, into which the trees that it
    /// refines are folded.
    Compact {
        /// When to stop.
        stopping: Stopping,
        /// The most cuts after folding.
        max_splits: usize,
        /// A round's gain is divided by 1 plus this times the cuts that it adds.
        new_cut_penalty: f64,
        /// Whether the leaves end at their joint optimum.
        refit: bool,
    },
}

/// Everything that [`BoostParams::fit`] can be told. Features are positions in the training table.
#[derive(Clone, Debug, PartialEq)]
pub struct BoostParams {
    /// How trees are added.
    pub boosting: Boosting,
    /// The most cuts on a path: 1, 2 or 3.
    pub depth: usize,
    /// The share of each Newton step that is taken.
    pub learning_rate: f64,
    /// The ridge penalty on each leaf's step.
    pub lam: f64,
    /// The least training weight in a leaf.
    pub min_weight: f64,
    /// The most bins per ordered feature, from 2 to 255.
    pub max_bins: usize,
    /// The most features searched at depth 2 and at depth 3.
    pub max_features: [usize; 2],
    /// Per feature, the codes that lie off its scale.
    pub special_values: Vec<(usize, Vec<f64>)>,
    /// The numeric columns whose values are unordered codes.
    pub categorical: Vec<usize>,
    /// Fixes every random choice of rows.
    pub seed: u64,
}

impl BoostParams {
    pub(super) fn check(&self) -> Result<()> {
        let additive = matches!(self.boosting, Boosting::Additive { .. });
        within("depth", self.depth, 1..=if additive { 2 } else { MAX_DEPTH })?;
        within("max_bins", self.max_bins, 2..=255)?;
        ensure!(!self.max_features.contains(&0), "max_features_d2 and max_features_d3 must be at least 1");
        not_negative("lam", self.lam)?;
        not_negative("min_weight", self.min_weight)?;
        a_share("learning_rate", self.learning_rate)?;
        let Stopping { max_rounds, validation_fraction: share, patience } = match self.boosting {
            Boosting::Backfitted { n_trees, extra_stumps, sweeps, .. } => {
                within("n_trees", n_trees, 1..=MAX_TREES)?;
                within("extra_stumps", extra_stumps, 0..=MAX_TREES)?;
                return within("backfit_sweeps", sweeps, 0..=MAX_SWEEPS);
            }
            Boosting::Additive { stopping, subsample } => {
                a_share("subsample", subsample)?;
                stopping
            }
            Boosting::Compact { stopping, max_splits, new_cut_penalty, .. } => {
                within("max_splits", max_splits, 1..=MAX_CUTS)?;
                not_negative("new_cut_penalty", new_cut_penalty)?;
                stopping
            }
        };
        ensure!(
            (0.0..1.0).contains(&share),
            "validation_fraction must be at least 0 and below 1, not {share}"
        );
        at_least_one("patience", patience)?;
        within("max_rounds", max_rounds, 1..=MAX_ROUNDS)
    }

    pub(super) fn rules(&self) -> Rules {
        Rules {
            lam: self.lam,
            min_weight: self.min_weight,
            max_groups: self.max_bins,
            max_features: self.max_features,
            greedy: matches!(self.boosting, Boosting::Backfitted { greedy: true, .. }),
            deep_charge: 0.0,
        }
    }
}
