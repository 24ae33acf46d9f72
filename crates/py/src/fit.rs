//! Sums under a budget of cuts.

use bettertrees_core::{Oblique, Search, Stepwise, SumParams};
use pyo3::prelude::*;

use crate::input::{TableInput, TargetInput, constraints};
use crate::model::PyModel;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct SumSettings {
    max_splits: usize,
    #[pyo3(default)]
    max_trees: Option<usize>,
    max_depth: Option<usize>,
    #[pyo3(default)]
    lam: Option<f64>,
    #[pyo3(default)]
    min_weight: Option<f64>,
    #[pyo3(default)]
    max_bins: Option<usize>,
    /// The learning rate, sweeps and step cap, when the search is stepwise.
    #[pyo3(default)]
    stepwise: Option<(Option<f64>, Option<usize>, Option<f64>)>,
    /// The most features, the subsets and the cost of oblique cuts.
    #[pyo3(default)]
    oblique: Option<(usize, usize, usize)>,
    monotone: Vec<(usize, i8)>,
    special_values: Vec<(usize, Vec<f64>)>,
    categorical: Vec<usize>,
    seed: u64,
}

impl From<SumSettings> for SumParams {
    fn from(settings: SumSettings) -> Self {
        let stepwise = |(learning_rate, backfit_sweeps, max_delta_step)| {
            Search::Stepwise(Stepwise { learning_rate, backfit_sweeps, max_delta_step })
        };
        Self {
            max_splits: settings.max_splits,
            max_trees: settings.max_trees,
            max_depth: settings.max_depth,
            lam: settings.lam,
            min_weight: settings.min_weight.unwrap_or(Self::budget(0).min_weight),
            max_bins: settings.max_bins,
            search: settings.stepwise.map_or(Search::Corrective, stepwise),
            oblique: settings.oblique.map(|(max_features, n_subsets, cost)| Oblique {
                max_features,
                n_subsets,
                cost,
            }),
            monotone: constraints(settings.monotone),
            special_values: settings.special_values,
            categorical: settings.categorical,
            seed: settings.seed,
        }
    }
}

/// Fits a sum of trees.
#[pyfunction]
pub fn fit_sum(
    py: Python<'_>,
    table: TableInput<'_>,
    target: TargetInput<'_>,
    settings: SumSettings,
    n_jobs: Option<isize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<PyModel> {
    let params = SumParams::from(settings);
    table.learn(py, &target, n_jobs, progress, |table, target, context| {
        params.fit(table, target, context).map(PyModel::from)
    })
}
