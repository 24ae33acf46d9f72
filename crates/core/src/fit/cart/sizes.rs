//! Cross-validating a tree's size and shrinkage from one tree per fold.
//!
//! Best-first growth numbers nodes as it makes them, so the first `2 * leaves - 1` are the tree that
//! a limit of `leaves` would have given.

use fastrand::Rng;

use super::finish::settle_values;
use super::grow::grow;
use super::objective::Row;
use super::params::CartParams;
use super::training::Training;
use crate::context::Context;
use crate::data::{Table, Target};
use crate::error::{Result, ensure};
use crate::model::Tree;
use crate::settings::not_negative;

/// A leaf that rules out the true class costs no more than this probability would.
const MIN_PROBABILITY: f64 = 1e-15;

/// The candidates and folds of [`CartParams::size_losses`].
#[derive(Clone, Debug, PartialEq)]
pub struct SizeGrid {
    /// The limits on the number of leaves.
    pub leaves: Vec<usize>,
    /// The values of [`CartParams::shrinkage`].
    pub shrinkages: Vec<f64>,
    /// The training rows and the validation rows of each fold.
    pub folds: Vec<(Vec<u32>, Vec<u32>)>,
}

impl CartParams {
    /// The weighted mean log-loss on the validation rows, per fold, limit and shrinkage, the last
    /// varying fastest. The folds share bins. Progress is counted in folds.
    pub fn size_losses(
        &self,
        table: &Table<'_>,
        target: &Target<'_>,
        grid: &SizeGrid,
        context: &Context,
    ) -> Result<Vec<f64>> {
        ensure!(!target.classes.is_empty(), "log-loss needs classes");
        ensure!(
            !self.symmetric && self.ccp_alpha == 0.0,
            "symmetric and pruned trees are not nested by size"
        );
        ensure!(grid.leaves.iter().min() > Some(&0), "leaves_grid needs positive numbers");
        ensure!(
            !grid.shrinkages.is_empty() && !grid.folds.is_empty(),
            "shrinkage_grid and cv cannot be empty"
        );
        grid.shrinkages.iter().try_for_each(|&shrinkage| not_negative("shrinkage_grid", shrinkage))?;
        let largest = Self { max_leaves: grid.leaves.iter().copied().max(), ..self.clone() };
        Training::run(&largest, table, target, context, |training| {
            let work = table.n_rows() * table.n_columns();
            let folds = context.map(work, grid.folds.iter().zip(1..), |((train, validate), number)| {
                let (train, validate) = (rows_at(training, train)?, rows_at(training, validate)?);
                let tree = grow(training, train, Rng::with_seed(self.seed).fork())?;
                context.report(number);
                Ok(fold_losses(training, &tree, &validate, grid))
            })?;
            Ok(folds.into_iter().collect::<Result<Vec<_>>>()?.concat())
        })
    }
}

fn rows_at(training: &Training<'_>, ids: &[u32]) -> Result<Vec<Row>> {
    let find = |id| training.rows.binary_search_by_key(id, |row| row.id).ok().map(|at| training.rows[at]);
    let rows: Vec<Row> = ids.iter().filter_map(find).collect();
    ensure!(!rows.is_empty(), "a fold of cv has no rows with any weight");
    Ok(rows)
}

fn fold_losses(training: &Training<'_>, tree: &Tree, rows: &[Row], grid: &SizeGrid) -> Vec<f64> {
    let width = tree.width();
    let mut weights = vec![0.0; tree.n_nodes() * width];
    for row in rows {
        weights[training.leaf_of(tree, row.id) * width + row.class as usize] += row.sums[0];
    }
    for (node, split) in tree.cuts().rev() {
        for class in 0..width {
            weights[node * width + class] =
                split.children().map(|child| weights[child * width + class]).sum();
        }
    }
    let total: f64 = weights[..width].iter().sum();
    let mut losses = vec![0.0; grid.leaves.len() * grid.shrinkages.len()];
    for (column, &shrinkage) in grid.shrinkages.iter().enumerate() {
        let mut shrunk = tree.clone();
        settle_values(&mut shrunk, training.params, shrinkage);
        let loss = |node: usize| -> f64 {
            let classes = shrunk.value(node).iter().zip(&weights[node * width..]);
            classes.map(|(share, weight)| -weight * share.max(MIN_PROBABILITY).ln()).sum()
        };
        for (line, &leaves) in grid.leaves.iter().enumerate() {
            let nodes = tree.n_nodes().min(2 * leaves - 1);
            let is_leaf =
                |&node: &usize| tree.split_at(node).is_none_or(|split| split.children().start >= nodes);
            losses[line * grid.shrinkages.len() + column] =
                (0..nodes).filter(is_leaf).map(loss).sum::<f64>() / total;
        }
    }
    losses
}
