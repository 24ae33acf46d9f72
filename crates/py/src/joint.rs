//! The joint-split forest.

use bettertrees_core::model::Parts;
use bettertrees_core::{JointGrower, JointParams, LeafScore, Model};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::input::{TableInput, TargetInput};
use crate::model::PyModel;
use crate::run::{OrRaise, context, interruptible};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct JointSettings {
    n_estimators: usize,
    max_depth: usize,
    max_eval_fit: usize,
    min_eval_fit: usize,
    frac_eval_cat: f64,
    n_rep: usize,
    adaptive_n_rep: bool,
    n_cat: usize,
    n_dims: usize,
    calcs_per_dim: Option<usize>,
    score_method: String,
    smoothing: f64,
    min_split_improvement: f64,
    pair_corr_filter: bool,
    pair_corr_min_main: f64,
    pair_corr_max_features: Option<usize>,
    spore_diff: f64,
    /// `None` for the weakened difference.
    leaf_alpha: Option<f64>,
    tree_combination: String,
    class_combination: String,
    categorical: Vec<usize>,
    seed: u64,
}

fn unreadable(error: serde_json::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

impl JointSettings {
    fn params(self) -> PyResult<JointParams> {
        Ok(JointParams {
            n_estimators: self.n_estimators,
            max_depth: self.max_depth,
            max_eval_fit: self.max_eval_fit,
            min_eval_fit: self.min_eval_fit,
            frac_eval_cat: self.frac_eval_cat,
            n_rep: self.n_rep,
            adaptive_n_rep: self.adaptive_n_rep,
            n_cat: self.n_cat,
            n_dims: self.n_dims,
            calcs_per_dim: self.calcs_per_dim,
            score_method: self.score_method.parse().or_raise()?,
            smoothing: self.smoothing,
            min_split_improvement: self.min_split_improvement,
            pair_corr_filter: self.pair_corr_filter,
            pair_corr_min_main: self.pair_corr_min_main,
            pair_corr_max_features: self.pair_corr_max_features,
            spore_diff: self.spore_diff,
            leaf_score: self.leaf_alpha.map_or(LeafScore::WeakenedDiff, LeafScore::LogOdds),
            tree_combination: serde_json::from_value(self.tree_combination.into()).map_err(unreadable)?,
            class_combination: serde_json::from_value(self.class_combination.into()).map_err(unreadable)?,
            categorical: self.categorical,
            seed: self.seed,
        })
    }
}

#[pyclass(name = "JointGrower", module = "bettertrees._core", frozen)]
pub struct PyJointGrower {
    grower: JointGrower,
    n_jobs: Option<isize>,
}

#[pymethods]
impl PyJointGrower {
    #[new]
    fn new(
        py: Python<'_>,
        table: TableInput<'_>,
        target: TargetInput<'_>,
        settings: JointSettings,
        n_jobs: Option<isize>,
    ) -> PyResult<Self> {
        let params = settings.params()?;
        let grower = table.learn(py, &target, n_jobs, None, |table, target, context| {
            JointGrower::new(params, table, target, context)
        })?;
        Ok(Self { grower, n_jobs })
    }

    fn threads(&self) -> PyResult<usize> {
        Ok(context(self.n_jobs)?.threads())
    }

    fn fit(&self, py: Python<'_>, progress: Option<Py<PyAny>>) -> PyResult<PyModel> {
        let context = context(self.n_jobs)?;
        interruptible(py, &context, progress.as_ref(), || self.grower.fit(&context).map(PyModel::from))
    }

    /// A model for each `(class, index)`.
    fn grow(&self, py: Python<'_>, wanted: Vec<(usize, usize)>) -> PyResult<Vec<PyModel>> {
        let context = context(self.n_jobs)?;
        interruptible(py, &context, None, || {
            let mut parts = self.grower.grow(&wanted, &context)?.parts().clone();
            let trees = std::mem::take(&mut parts.trees);
            let alone = |tree| Model::new(Parts { trees: vec![tree], ..parts.clone() }).map(PyModel::from);
            trees.into_iter().map(alone).collect()
        })
    }
}

/// `rules` is the JSON list of the tree combination, the class combination and the majority's label or null.
#[pyfunction]
pub fn pool(py: Python<'_>, models: Vec<PyRef<'_, PyModel>>, rules: &str) -> PyResult<PyModel> {
    let models: Vec<Model> = models.iter().map(|model| model.model().clone()).collect();
    let (combine, decision, majority): (_, _, Option<_>) = serde_json::from_str(rules).map_err(unreadable)?;
    py.detach(|| Model::pool(&models, combine, decision, majority.as_ref()).map(PyModel::from)).or_raise()
}
