//! The settings of a joint-split forest.

use super::scores::ScoreMethod;
use crate::error::{Result, ensure};
use crate::model::{Combine, Decision, MAX_CELLS};
use crate::settings::{at_least_one, within};

const MAX_BINS: usize = 250;
const MAX_REPETITIONS: usize = 1000;
const MAX_TREES_PER_CLASS: usize = 100_000;
/// Keeps the products of row counts within 64 bits.
const MAX_SAMPLE: usize = 50_000_000;

/// How a leaf's counts become its score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LeafScore {
    /// The log-odds, with this pseudo-count on each side.
    LogOdds(f64),
    /// The difference of the shares, shrunk in small leaves.
    WeakenedDiff,
}

impl LeafScore {
    /// The score of a node with any rows.
    pub(super) fn of(self, counts: [u32; 2]) -> f64 {
        let [target, rest] = counts.map(f64::from);
        let all = target + rest;
        match self {
            Self::LogOdds(alpha) => (target + alpha).ln() - (rest + alpha).ln(),
            Self::WeakenedDiff => {
                (if all == 1.0 { 0.5 } else { 1.0 - all.ln() / all }) * (target - rest) / all
            }
        }
    }
}

/// The settings of a joint-split forest, named as in the manual.
#[derive(Clone, Debug, PartialEq)]
pub struct JointParams {
    /// The trees per class.
    pub n_estimators: usize,
    /// The most splits on a path.
    pub max_depth: usize,
    /// The most rows of each side that a node samples.
    pub max_eval_fit: usize,
    /// The rows of each side that a node needs to be split.
    pub min_eval_fit: usize,
    /// The share of the sample that fills the tables; the others define the bins.
    pub frac_eval_cat: f64,
    /// How often the sample is dealt anew.
    pub n_rep: usize,
    /// Whether large nodes take fewer repetitions.
    pub adaptive_n_rep: bool,
    /// The bins per feature, besides that for missing values.
    pub n_cat: usize,
    /// The most features per split.
    pub n_dims: usize,
    /// The most combinations of each size that a node evaluates.
    pub calcs_per_dim: Option<usize>,
    /// How candidates are scored.
    pub score_method: ScoreMethod,
    /// The pseudo-count of each cell when candidates are scored.
    pub smoothing: f64,
    /// The share by which a combination must beat the best candidate so far.
    pub min_split_improvement: f64,
    /// Whether combinations with a redundant member are discarded.
    pub pair_corr_filter: bool,
    /// The share of rows that the other members must explain for one to be redundant.
    pub pair_corr_min_main: f64,
    /// How many of the best features may form pairs.
    pub pair_corr_max_features: Option<usize>,
    /// Groups of cells closer than this are merged.
    pub spore_diff: f64,
    /// How a leaf's counts become its score.
    pub leaf_score: LeafScore,
    /// How the trees of a class are combined.
    pub tree_combination: Combine,
    /// How the classes compete.
    pub class_combination: Decision,
    /// The numeric columns whose values are codes.
    pub categorical: Vec<usize>,
    /// Fixes every draw.
    pub seed: u64,
}

impl JointParams {
    pub(super) fn check(&self, n_features: usize) -> Result<()> {
        within("n_estimators", self.n_estimators, 1..=MAX_TREES_PER_CLASS)?;
        at_least_one("max_eval_fit", self.max_eval_fit)?;
        at_least_one("min_eval_fit", self.min_eval_fit)?;
        within("n_rep", self.n_rep, 1..=MAX_REPETITIONS)?;
        within("n_cat", self.n_cat, 2..=MAX_BINS)?;
        at_least_one("n_dims", self.n_dims)?;
        for (name, value) in [
            ("smoothing", self.smoothing),
            ("min_split_improvement", self.min_split_improvement),
            ("spore_diff", self.spore_diff),
        ] {
            ensure!((0.0..=1e100).contains(&value), "{name} must be from 0 to 1e100, not {value:?}");
        }
        let Self {
            frac_eval_cat: share, pair_corr_min_main: main, max_eval_fit, min_eval_fit, n_cat, ..
        } = *self;
        ensure!(share > 0.0 && share < 1.0, "frac_eval_cat must lie strictly between 0 and 1, not {share}");
        ensure!((0.0..=1.0).contains(&main), "pair_corr_min_main must lie between 0 and 1, not {main}");
        ensure!(
            min_eval_fit <= max_eval_fit,
            "min_eval_fit ({min_eval_fit}) exceeds max_eval_fit ({max_eval_fit}), so no node could be split"
        );
        if let LeafScore::LogOdds(alpha) = self.leaf_score {
            ensure!(alpha > 0.0 && alpha.is_finite(), "leaf_alpha must be positive and finite, not {alpha}");
        }
        let dims = self.n_dims.min(n_features);
        ensure!(
            (n_cat + 1).checked_pow(dims.min(64) as u32).is_some_and(|cells| cells <= MAX_CELLS),
            "n_cat={n_cat} and n_dims={dims} allow more than {MAX_CELLS} cells per split; lower one of them"
        );
        Ok(())
    }

    /// The rows that a node samples from a side with `rows` rows.
    pub(super) fn sample_size(&self, rows: usize) -> usize {
        rows.min(self.max_eval_fit).min(MAX_SAMPLE)
    }

    /// The repetitions of a node whose smaller sample has `size` rows.
    pub(super) fn repetitions(&self, size: usize) -> usize {
        match size as f64 * (1.0 - self.frac_eval_cat) / self.n_cat as f64 {
            44.0.. if self.adaptive_n_rep => 1,
            16.0.. if self.adaptive_n_rep => self.n_rep.min(3),
            _ => self.n_rep,
        }
    }
}
