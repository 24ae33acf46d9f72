//! Imported models.

use std::collections::HashMap;

use bettertrees_core::model::{ForeignFeature, ForeignTree};
use bettertrees_core::{Context, Model, shortest_between};
use numpy::{PyArray1, PyReadonlyArray1 as Array};
use pyo3::prelude::*;

use crate::input::{TableInput, TargetInput};
use crate::model::PyModel;
use crate::run::OrRaise;

/// The Python side's `Nodes`.
#[derive(FromPyObject)]
pub struct NodesInput<'py> {
    left: Array<'py, i64>,
    right: Array<'py, i64>,
    features: Array<'py, i64>,
    thresholds: Array<'py, f64>,
    members: HashMap<usize, Vec<f64>>,
    missing_left: Array<'py, bool>,
    gains: Array<'py, f64>,
    weights: Array<'py, f64>,
    values: Array<'py, f64>,
    output: Option<usize>,
}

/// The shortest threshold that parts two values, the first being the lower.
#[pyfunction]
pub fn between(low: f64, high: f64) -> f64 {
    if low < high && f64::MIN < high { shortest_between(low, high) } else { low }
}

/// A sum without trees, and the encoded table, feature after feature, for another library to grow them on.
#[pyfunction]
pub fn empty_sum<'py>(
    py: Python<'py>,
    table: TableInput<'_>,
    target: TargetInput<'_>,
    categorical: Vec<usize>,
    n_jobs: Option<isize>,
) -> PyResult<(PyModel, Bound<'py, PyArray1<f64>>)> {
    let (columns, empty) = table.learn(py, &target, n_jobs, None, |table, target, context| {
        let empty = Model::empty_sum(table, target, &categorical, context)?;
        Ok((empty.schema().encode_columns(table)?, empty))
    })?;
    Ok((empty.into(), PyArray1::from_vec(py, columns)))
}

/// `empty` with these trees. Each view is a feature's `(codes, absent)`; `table` outlines the features.
#[pyfunction]
pub fn with_foreign_trees(
    py: Python<'_>,
    empty: &PyModel,
    views: Vec<(Vec<f64>, Vec<f64>)>,
    trees: Vec<NodesInput<'_>>,
    table: Option<TableInput<'_>>,
) -> PyResult<PyModel> {
    let views: Vec<_> = views.into_iter().map(|(codes, absent)| ForeignFeature { codes, absent }).collect();
    let (mut parts, mut order) = (empty.model().parts().clone(), 0u32);
    for nodes in &trees {
        py.check_signals()?;
        let foreign = ForeignTree {
            children: [nodes.left.as_slice()?, nodes.right.as_slice()?],
            features: nodes.features.as_slice()?,
            thresholds: nodes.thresholds.as_slice()?,
            members: &nodes.members,
            missing_left: nodes.missing_left.as_slice()?,
            gains: nodes.gains.as_slice()?,
            weights: nodes.weights.as_slice()?,
            values: nodes.values.as_slice()?,
            output: nodes.output,
        };
        let tree = foreign.build(&parts.schema.features, &views, parts.base.len(), order).or_raise()?;
        order = order.saturating_add(tree.n_cuts() as u32);
        parts.trees.push(tree);
    }
    if let Some(table) = table {
        let profiled = table.lend(|table| parts.schema.profiled(table, &Context::serial()).or_raise())?;
        parts.schema = profiled.into();
    }
    Ok(Model::new(parts).or_raise()?.into())
}
