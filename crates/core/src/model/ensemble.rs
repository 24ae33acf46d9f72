//! The model: a schema, trees, and how their leaves become a prediction.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::monotone::Direction;
use super::split::{Split, Test};
use super::tree::Tree;
use super::validate::validate;
use super::vote::Vote;
use crate::data::Loss;
use crate::error::{Result, ensure, invalid};
use crate::schema::Schema;

/// How the trees' leaf values are put together before the base is added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Combine {
    /// Their sum.
    Sum,
    /// Their mean.
    Mean,
    /// Of a class's trees, the score of largest magnitude. Only for [`Link::OneVsRest`].
    Max,
}

/// How margins become predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// The margins are the prediction: a number, or one probability per class.
    Identity,
    /// The one margin is the log-odds of the second class.
    Logit,
    /// The margins are log-probabilities up to a constant, one per class.
    Softmax,
    /// The one margin is the logarithm of the prediction.
    Log,
    /// Each tree scores one class against the rest, and the classes [`Vote`].
    OneVsRest,
}

/// The unchecked contents of a [`Model`].
#[derive(Clone, Debug, PartialEq)]
pub struct Parts {
    /// The inputs and classes.
    pub schema: Arc<Schema>,
    /// The trees, each with as many values per node as `base` has, or with one if they vote.
    pub trees: Vec<Tree>,
    /// The margin before any tree, per output.
    pub base: Vec<f64>,
    /// How the leaves are put together.
    pub combine: Combine,
    /// How margins become predictions.
    pub link: Link,
    /// How the classes compete under [`Link::OneVsRest`].
    pub vote: Option<Vote>,
    /// What the fit minimised, where the link does not tell.
    pub loss: Option<Loss>,
    /// Whether the fit had an offset, so that a prediction needs one.
    pub offset: bool,
    /// The ridge penalty of the fit, which a refit takes as its default.
    pub lam: Option<f64>,
    /// The features that refits keep monotone, ascending by position.
    pub monotone: Vec<(usize, Direction)>,
    /// A line for each edit since the fit.
    pub edits: Vec<String>,
}

impl Parts {
    /// A sum of trees with no history.
    pub fn sum(schema: Arc<Schema>, trees: Vec<Tree>, base: Vec<f64>, link: Link) -> Self {
        let (monotone, edits) = (Vec::new(), Vec::new());
        Self {
            schema,
            trees,
            base,
            combine: Combine::Sum,
            link,
            vote: None,
            loss: None,
            offset: false,
            lam: None,
            monotone,
            edits,
        }
    }
}

/// A valid tree model. It never changes: an edit returns a new one, and a clone is cheap.
#[derive(Clone, Debug, PartialEq)]
pub struct Model(Arc<Parts>);

impl Model {
    /// Checks `parts`. Fitting, loading and editing all end here.
    pub fn new(mut parts: Parts) -> Result<Self> {
        validate(&parts)?;
        super::size::check(&parts)?;
        parts.trees.iter_mut().for_each(Tree::shrink_to_fit);
        Ok(Self(Arc::new(parts)))
    }

    /// Everything that the model holds.
    pub fn parts(&self) -> &Parts {
        &self.0
    }

    /// The inputs and classes.
    pub fn schema(&self) -> &Schema {
        &self.0.schema
    }

    /// The trees.
    pub fn trees(&self) -> &[Tree] {
        &self.0.trees
    }

    /// The tree at `index`.
    pub fn tree(&self, index: usize) -> Result<&Tree> {
        let count = self.trees().len();
        let found = self.trees().get(index);
        found.ok_or_else(|| invalid!("there is no tree {index}: the model has {count}, counted from 0"))
    }

    /// The split at a handle that must name an inner node.
    pub fn inner_node(&self, tree: usize, node: usize) -> Result<&Split> {
        let split = self.holder(tree, node)?.split_at(node);
        split.ok_or_else(|| invalid!("node {node} of tree {tree} is a leaf, not a cut"))
    }

    /// The value at a handle that must name a leaf.
    pub(crate) fn leaf(&self, tree: usize, node: usize) -> Result<&[f64]> {
        let holder = self.holder(tree, node)?;
        ensure!(holder.split_at(node).is_none(), "node {node} of tree {tree} is a cut, not a leaf");
        Ok(holder.value(node))
    }

    fn holder(&self, tree: usize, node: usize) -> Result<&Tree> {
        let holder = self.tree(tree)?;
        let count = holder.n_nodes();
        ensure!(node < count, "tree {tree} has no node {node}: it has {count}, counted from 0");
        Ok(holder)
    }

    /// The margin before any tree, per output.
    pub fn base(&self) -> &[f64] {
        &self.0.base
    }

    /// What a refit minimises, if the model is a sum that can have one.
    pub fn loss(&self) -> Option<Loss> {
        let Parts { combine, link, loss, schema, .. } = self.parts();
        let usual = match (link, schema.classes.len()) {
            (Link::Logit, _) | (Link::Softmax, 3..) => Some(Loss::LogLoss),
            (Link::Identity, 0) => Some(Loss::SquaredError),
            (Link::Log, _) => Some(loss.unwrap_or(Loss::Poisson)),
            _ => None,
        };
        usual.filter(|_| *combine == Combine::Sum)
    }

    /// The number of inner nodes over all trees.
    pub fn n_cuts(&self) -> usize {
        self.trees().iter().map(Tree::n_cuts).sum()
    }

    /// The split of every inner node, tree after tree.
    pub fn splits(&self) -> impl Iterator<Item = &Split> {
        self.trees().iter().flat_map(|tree| tree.cuts().map(|(_, split)| split))
    }

    /// The `(tree, node)` of each cut, in the order in which they were made.
    pub fn growth(&self) -> Vec<(usize, usize)> {
        let mut cuts = Vec::new();
        for (index, tree) in self.trees().iter().enumerate() {
            cuts.extend(tree.cuts().map(|(node, split)| (split.order, index, node)));
        }
        cuts.sort_unstable();
        cuts.into_iter().map(|(_, tree, node)| (tree, node)).collect()
    }

    /// The positions of the features that scoring reads, ascending.
    pub fn used_features(&self) -> Vec<usize> {
        let mut used = vec![false; self.schema().features.len()];
        let mut unused = used.len();
        let mut splits = self.splits();
        // A forest has usually read every feature within its first tree.
        while let Some(split) = splits.next().filter(|_| unused > 0) {
            for test in split.tests() {
                each_feature(test, |feature, _| {
                    unused -= usize::from(!std::mem::replace(&mut used[feature], true))
                });
            }
        }
        (0..used.len()).filter(|&feature| used[feature]).collect()
    }

    /// Each feature's share of the total gain; all zero when there is none.
    pub fn importances(&self) -> Vec<f64> {
        self.shares_of(self.splits().map(|split| (&split.test, split.gain)))
    }

    /// Like [`Model::importances`], but each surrogate also earns its association times the gain.
    pub fn surrogate_importances(&self) -> Vec<f64> {
        self.shares_of(self.splits().flat_map(|split| {
            let stand_ins = split.surrogates.iter();
            let credits = stand_ins
                .map(|surrogate| (&surrogate.test, surrogate.association.clamp(0.0, 1.0) * split.gain));
            credits.chain([(&split.test, split.gain)])
        }))
    }

    fn shares_of<'a>(&self, credits: impl Iterator<Item = (&'a Test, f64)>) -> Vec<f64> {
        let mut gains = vec![0.0; self.schema().features.len()];
        for (test, gain) in credits {
            each_feature(test, |feature, count| gains[feature] += gain / count as f64);
        }
        let total = gains.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        gains.into_iter().map(|gain| gain / total).collect()
    }
}

/// Visits each feature of a test with their count. The usual test, on one feature, allocates nothing.
fn each_feature(test: &Test, mut visit: impl FnMut(usize, usize)) {
    if let Some(feature) = test.feature() {
        return visit(feature, 1);
    }
    let features = test.features();
    features.iter().for_each(|&feature| visit(feature, features.len()));
}
