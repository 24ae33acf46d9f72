//! The settings of a tree or a forest.

use crate::capacity::MAX_TREES;
use crate::error::{Result, ensure};
use crate::model::Direction;
use crate::settings::{a_share, not_negative, within};

/// What a cut is judged by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Criterion {
    /// The fall in Gini impurity.
    Gini,
    /// The fall in entropy, in bits.
    Entropy,
    /// The fall in variance; leaves hold means.
    SquaredError,
    /// The fall in mean absolute deviation; leaves hold medians.
    AbsoluteError,
    /// The precision that the better child adds over its parent.
    Precision {
        /// The position of the class whose share is the precision.
        class: usize,
        /// A node this precise is not cut.
        goal: f64,
        /// The least weight in the better child.
        min_support: f64,
    },
}

/// How many trees a forest has, and which rows each one sees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forest {
    /// The number of trees.
    pub n_trees: usize,
    /// The rows drawn with replacement for each tree; `None` gives every tree all rows.
    pub draws: Option<usize>,
    /// Whether to predict each row from the trees that did not draw it.
    pub out_of_bag: bool,
}

/// Everything that [`CartParams::fit`] can be told. Features are positions in the training table.
#[derive(Clone, Debug, PartialEq)]
pub struct CartParams {
    /// What a cut is judged by.
    pub criterion: Criterion,
    /// The most bins per ordered feature, from 2 to 255; `None` tries a cut between all values.
    pub max_bins: Option<usize>,
    /// The most cuts on a path.
    pub max_depth: Option<usize>,
    /// The most leaves. With a limit, the leaf that gains most is cut first.
    pub max_leaves: Option<usize>,
    /// Whether all nodes of a level share one cut.
    pub symmetric: bool,
    /// The least weight in a node that is cut.
    pub min_split_weight: f64,
    /// The same, as a share of the tree's weight.
    pub min_split_share: f64,
    /// The least weight in a leaf.
    pub min_leaf_weight: f64,
    /// The same, as a share of the tree's weight.
    pub min_leaf_share: f64,
    /// The least gain of a cut: the fall in impurity times the node's share of the tree's weight.
    pub min_gain: f64,
    /// How many features each node draws.
    pub max_features: Option<usize>,
    /// The most cuts on one feature along a path.
    pub max_feature_repeats: Option<usize>,
    /// The features in which the prediction, or the second class's share, may move one way only.
    pub monotone: Vec<(usize, Direction)>,
    /// The most surrogates per cut.
    pub max_surrogates: usize,
    /// The least weight in a node that gets surrogates.
    pub min_surrogate_weight: f64,
    /// The price of a leaf in cost-complexity pruning.
    pub ccp_alpha: f64,
    /// The weight, distributed like the root, that is added to every node.
    pub smoothing: f64,
    /// Each change from parent to child is divided by `1 + shrinkage / parent weight`.
    pub shrinkage: f64,
    /// The numeric columns whose values are unordered codes.
    pub categorical: Vec<usize>,
    /// `None` for a single tree.
    pub forest: Option<Forest>,
    /// Fixes the draws of rows and features, and with them how ties are broken.
    pub seed: u64,
}

impl CartParams {
    /// One fully grown tree on 255 bins, without surrogates.
    pub fn tree(criterion: Criterion) -> Self {
        Self {
            criterion,
            max_bins: Some(255),
            max_depth: None,
            max_leaves: None,
            symmetric: false,
            min_split_weight: 0.0,
            min_split_share: 0.0,
            min_leaf_weight: 0.0,
            min_leaf_share: 0.0,
            min_gain: 0.0,
            max_features: None,
            max_feature_repeats: None,
            monotone: Vec::new(),
            max_surrogates: 0,
            min_surrogate_weight: 0.0,
            ccp_alpha: 0.0,
            smoothing: 0.0,
            shrinkage: 0.0,
            categorical: Vec::new(),
            forest: None,
            seed: 0,
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        within("max_bins", self.max_bins.unwrap_or(2), 2..=255)?;
        within("n_estimators", self.forest.map_or(1, |forest| forest.n_trees), 1..=MAX_TREES)?;
        for (name, count) in [
            ("max_depth", self.max_depth),
            ("max_leaf_nodes", self.max_leaves),
            ("max_features", self.max_features),
            ("max_feature_repeats", self.max_feature_repeats),
            ("max_samples", self.forest.and_then(|forest| forest.draws)),
        ] {
            within(name, count.unwrap_or(1), 1..=u32::MAX as usize)?;
        }
        for (name, value) in [
            ("min_samples_split", self.min_split_weight),
            ("min_samples_split", self.min_split_share),
            ("min_samples_leaf", self.min_leaf_weight),
            ("min_weight_fraction_leaf", self.min_leaf_share),
            ("min_impurity_decrease", self.min_gain),
            ("min_samples_surrogate", self.min_surrogate_weight),
            ("ccp_alpha", self.ccp_alpha),
            ("leaf_smoothing", self.smoothing),
            ("leaf_shrinkage", self.shrinkage),
        ] {
            not_negative(name, value)?;
        }
        if let Criterion::Precision { goal, min_support, .. } = self.criterion {
            a_share("min_precision", goal)?;
            not_negative("min_support", min_support)?;
        }
        ensure!(
            self.forest.is_none_or(|forest| forest.draws.is_some() || !forest.out_of_bag),
            "oob_score needs bootstrap=True"
        );
        ensure!(
            self.monotone.is_empty() || self.max_surrogates == 0,
            "monotone constraints and surrogates cannot be combined"
        );
        Ok(())
    }

    pub(super) fn direction(&self, feature: usize) -> Option<Direction> {
        Direction::of(feature, &self.monotone)
    }
}
