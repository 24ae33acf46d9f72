//! Single trees and forests.

use bettertrees_core::model::{Parts, Tree};
use bettertrees_core::{CartParams, Criterion, Forest, Model, SizeGrid};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::input::{TableInput, TargetInput, constraints};
use crate::model::PyModel;
use crate::run::OrRaise;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct CartSettings {
    criterion: String,
    /// The class, the goal and the least support, when the criterion is precision.
    #[pyo3(default)]
    precision: (usize, f64, f64),
    max_bins: Option<usize>,
    #[pyo3(default)]
    max_depth: Option<usize>,
    #[pyo3(default)]
    max_leaves: Option<usize>,
    #[pyo3(default)]
    symmetric: bool,
    /// A weight, and a share of the tree's weight.
    #[pyo3(default)]
    min_split: (f64, f64),
    min_leaf: (f64, f64),
    min_gain: f64,
    #[pyo3(default)]
    max_features: Option<usize>,
    #[pyo3(default)]
    max_feature_repeats: Option<usize>,
    #[pyo3(default)]
    monotone: Vec<(usize, i8)>,
    #[pyo3(default)]
    max_surrogates: usize,
    #[pyo3(default)]
    min_surrogate_weight: f64,
    #[pyo3(default)]
    ccp_alpha: f64,
    #[pyo3(default)]
    smoothing: f64,
    #[pyo3(default)]
    shrinkage: f64,
    categorical: Vec<usize>,
    /// The number of trees, the rows that each draws, and whether to predict out of bag.
    #[pyo3(default)]
    forest: Option<(usize, Option<usize>, bool)>,
    seed: u64,
}

impl CartSettings {
    fn params(self) -> PyResult<CartParams> {
        let (class, goal, min_support) = self.precision;
        let criterion = match self.criterion.as_str() {
            "gini" => Criterion::Gini,
            "entropy" | "log_loss" => Criterion::Entropy,
            "squared_error" => Criterion::SquaredError,
            "absolute_error" => Criterion::AbsoluteError,
            "precision" => Criterion::Precision { class, goal, min_support },
            other => return Err(PyValueError::new_err(format!("unknown criterion {other:?}"))),
        };
        Ok(CartParams {
            criterion,
            max_bins: self.max_bins,
            max_depth: self.max_depth,
            max_leaves: self.max_leaves,
            symmetric: self.symmetric,
            min_split_weight: self.min_split.0,
            min_split_share: self.min_split.1,
            min_leaf_weight: self.min_leaf.0,
            min_leaf_share: self.min_leaf.1,
            min_gain: self.min_gain,
            max_features: self.max_features,
            max_feature_repeats: self.max_feature_repeats,
            monotone: constraints(self.monotone),
            max_surrogates: self.max_surrogates,
            min_surrogate_weight: self.min_surrogate_weight,
            ccp_alpha: self.ccp_alpha,
            smoothing: self.smoothing,
            shrinkage: self.shrinkage,
            categorical: self.categorical,
            forest: self.forest.map(|(n_trees, draws, out_of_bag)| Forest { n_trees, draws, out_of_bag }),
            seed: self.seed,
        })
    }
}

type Numbers<'py> = Bound<'py, PyArray1<f64>>;

/// Fits a tree or a forest; returns it with its flat out-of-bag predictions, if any.
#[pyfunction]
pub fn fit_cart<'py>(
    py: Python<'py>,
    table: TableInput<'_>,
    target: TargetInput<'_>,
    settings: CartSettings,
    n_jobs: Option<isize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<(PyModel, Option<Numbers<'py>>)> {
    let params = settings.params()?;
    let (model, out_of_bag) = table.learn(py, &target, n_jobs, progress, |table, target, context| {
        let fit = params.fit(table, target, context)?;
        Ok((PyModel::from(fit.model), fit.out_of_bag))
    })?;
    Ok((model, out_of_bag.map(|predictions| PyArray1::from_vec(py, predictions))))
}

/// The leaf limits, the shrinkages, and each fold's training and validation rows.
#[derive(FromPyObject)]
pub struct GridInput<'py>(
    Vec<usize>,
    Vec<f64>,
    Vec<(PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u32>)>,
);

/// The flat validation losses of each fold, leaf limit and shrinkage.
#[pyfunction]
pub fn size_losses(
    py: Python<'_>,
    table: TableInput<'_>,
    target: TargetInput<'_>,
    settings: CartSettings,
    grid: GridInput<'_>,
    n_jobs: Option<isize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<f64>> {
    let GridInput(leaves, shrinkages, folds) = grid;
    let folds = folds.iter().map(|fold| (fold.0.as_array().to_vec(), fold.1.as_array().to_vec())).collect();
    let (params, grid) = (settings.params()?, SizeGrid { leaves, shrinkages, folds });
    table.learn(py, &target, n_jobs, progress, |table, target, context| {
        params.size_losses(table, target, &grid, context)
    })
}

/// One tree of a forest as a model of its own.
#[pyfunction]
pub fn single_tree(forest: &PyModel, index: usize) -> PyResult<PyModel> {
    let Parts { schema, base, link, .. } = forest.model().parts();
    let trees = vec![forest.model().tree(index).or_raise()?.clone()];
    let parts = Parts::sum(schema.clone(), trees, base.clone(), *link);
    Model::new(parts).map(PyModel::from).or_raise()
}

/// The most cuts on a path of any tree.
#[pyfunction]
pub fn depth(model: &PyModel) -> usize {
    model.model().trees().iter().map(Tree::depth).max().unwrap_or(0)
}
