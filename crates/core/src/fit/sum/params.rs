//! The settings of a sum of trees.

use crate::data::Target;
use crate::error::{Result, ensure};
use crate::fit::cells::{MAX_CUTS, most_cuts};
use crate::model::Direction;
use crate::search::oblique::Oblique;
use crate::settings::{a_share, at_least_one, not_negative, within};

/// How cuts are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Search {
    /// Each cut is scored by what it gains once all leaf values are refitted.
    #[default]
    Corrective,
    /// The Interleaved Tree Model: greedy cuts, with Newton steps and backfitting between them.
    Stepwise(Stepwise),
}

/// The settings of [`Search::Stepwise`]. Those left unset follow the published rule: rate 1 with
/// steps capped at 4 for up to 8 cuts, rate 0.3 above, and one sweep.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stepwise {
    /// The share of each Newton step that is taken.
    pub learning_rate: Option<f64>,
    /// How often every tree is stepped after each cut.
    pub backfit_sweeps: Option<usize>,
    /// The largest Newton step of a leaf.
    pub max_delta_step: Option<f64>,
}

/// Everything that [`SumParams::fit`] can be told. Features are positions in the training table.
#[derive(Clone, Debug, PartialEq)]
pub struct SumParams {
    /// The most cuts in all trees together. The fit stops earlier when no cut pays for itself.
    pub max_splits: usize,
    /// The most trees.
    pub max_trees: Option<usize>,
    /// The most cuts on a path; 1 gives an additive model.
    pub max_depth: Option<usize>,
    /// The ridge penalty; by default it follows the budget.
    pub lam: Option<f64>,
    /// The least training weight in a child.
    pub min_weight: f64,
    /// The most bins per ordered feature, from 2 to 255.
    pub max_bins: Option<usize>,
    /// How cuts are chosen.
    pub search: Search,
    /// Allows cuts on weighted sums of features.
    pub oblique: Option<Oblique>,
    /// The features in which the margin may move one way only.
    pub monotone: Vec<(usize, Direction)>,
    /// Per feature, the codes that lie off its scale.
    pub special_values: Vec<(usize, Vec<f64>)>,
    /// The numeric columns whose values are unordered codes.
    pub categorical: Vec<usize>,
    /// Fixes the sample that a search on a large table draws.
    pub seed: u64,
}

impl SumParams {
    /// The default rule for a budget of cuts.
    pub fn budget(max_splits: usize) -> Self {
        Self {
            max_splits,
            max_trees: None,
            max_depth: None,
            lam: None,
            min_weight: 20.0,
            max_bins: None,
            search: Search::Corrective,
            oblique: None,
            monotone: Vec::new(),
            special_values: Vec::new(),
            categorical: Vec::new(),
            seed: 0,
        }
    }

    pub(super) fn check(&self, target: &Target<'_>) -> Result<()> {
        let Self { max_splits, min_weight, .. } = *self;
        within("max_splits", max_splits, 1..=MAX_CUTS)?;
        let (classes, most) = (target.classes.len(), most_cuts(target.n_outputs()));
        ensure!(
            max_splits <= most,
            "with {classes} classes, max_splits can be at most {most}, not {max_splits}"
        );
        ensure!(
            classes <= 2 || self.monotone.is_empty(),
            "monotone constraints need two classes, not {classes}"
        );
        at_least_one("max_trees", self.max_trees.unwrap_or(1))?;
        at_least_one("max_depth", self.max_depth.unwrap_or(1))?;
        within("max_bins", self.max_bins.unwrap_or(2), 2..=255)?;
        not_negative("lam", self.lam.unwrap_or(0.0))?;
        not_negative("min_weight", min_weight)?;
        if let Search::Stepwise(Stepwise { learning_rate, max_delta_step, .. }) = self.search {
            a_share("learning_rate", learning_rate.unwrap_or(1.0))?;
            let cap = max_delta_step.unwrap_or(1.0);
            ensure!(cap > 0.0, "max_delta_step must be positive, not {cap}");
            ensure!(classes == 2, "Only binary classification is supported by the stepwise search");
            ensure!(self.monotone.is_empty(), "monotone constraints need the corrective search");
        }
        self.oblique.map_or(Ok(()), Oblique::check)
    }

    /// Whether a cut may go at `depth`, 0 being the root of one more tree than `trees`.
    pub(super) fn allows(&self, depth: usize, trees: usize) -> bool {
        self.max_depth.is_none_or(|most| depth < most)
            && (depth > 0 || self.max_trees.is_none_or(|most| trees < most))
    }
}
