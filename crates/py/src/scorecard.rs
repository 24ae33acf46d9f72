//! Scorecards and their reasons. Each matrix has a row per column of the result.

use bettertrees_core::scorecard::{Baseline, Ranking, Reasons, Scale, Scorecard, UNITS_PER_POINT};
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::json;

use crate::input::{Matrix, TableInput};
use crate::model::PyModel;
use crate::run::{OrRaise, abandonable, zeros};

#[pyclass(name = "Scorecard", module = "bettertrees._core", frozen)]
pub struct PyScorecard(Scorecard);

#[pymethods]
impl PyScorecard {
    #[new]
    fn new(py: Python<'_>, model: &PyModel, points: f64, odds: f64, pdo: f64, bad: usize) -> PyResult<Self> {
        py.detach(|| Scorecard::new(model.model(), Scale { points, odds, pdo, bad })).map(Self).or_raise()
    }

    fn describe(&self) -> String {
        json!({"base": self.0.base(), "characteristics": self.0.characteristics()}).to_string()
    }

    fn risks(&self, scores: Vec<f64>) -> Vec<f64> {
        scores.into_iter().map(|score| self.0.scale().risk(score)).collect()
    }

    fn scores(&self, py: Python<'_>, table: TableInput<'_>, n_jobs: Option<isize>) -> PyResult<Matrix<i64>> {
        let (shape, work) = ([1, table.n_rows()], self.0.scorer().work_per_row());
        table.score(py, shape, work, n_jobs, |table, out, context| self.0.scores(table, out, context))
    }

    fn bins(&self, py: Python<'_>, table: TableInput<'_>, n_jobs: Option<isize>) -> PyResult<Matrix<u32>> {
        let (shape, work) =
            ([self.0.characteristics().len(), table.n_rows()], self.0.scorer().work_per_row());
        table.score(py, shape, work, n_jobs, |table, out, context| self.0.bins(table, out, context))
    }

    fn reasons(&self, py: Python<'_>, baseline: &str) -> PyResult<PyReasons> {
        let baseline = match baseline {
            "mean" => Baseline::Mean,
            "best" => Baseline::Best,
            "best_ordinary" => Baseline::BestOrdinary,
            other => return Err(PyValueError::new_err(format!("unknown baseline {other:?}"))),
        };
        let card = self.0.clone();
        abandonable(py, usize::MAX, move || card.reasons(baseline)).map(PyReasons)
    }
}

#[pyclass(name = "Reasons", module = "bettertrees._core", frozen)]
pub struct PyReasons(Reasons);

impl PyReasons {
    fn work_per_row(&self) -> usize {
        self.0.terms().iter().map(|term| 4 * term.axes.len()).sum()
    }
}

#[pymethods]
impl PyReasons {
    fn baseline(&self) -> f64 {
        self.0.baseline()
    }

    fn reference(&self) -> Option<Vec<String>> {
        self.0.describe_reference()
    }

    fn describe(&self) -> String {
        let cells: Vec<_> = self.0.cells().collect();
        json!({"cells": cells, "terms": self.0.terms(), "units_per_point": UNITS_PER_POINT}).to_string()
    }

    fn points_lost(
        &self,
        py: Python<'_>,
        table: TableInput<'_>,
        n_jobs: Option<isize>,
    ) -> PyResult<Matrix<f64>> {
        let (shape, work) = ([self.0.features().len(), table.n_rows()], self.work_per_row());
        table.score(py, shape, work, n_jobs, |table, out, context| self.0.points_lost(table, out, context))
    }

    fn rank(
        &self,
        py: Python<'_>,
        table: TableInput<'_>,
        shape: (usize, usize),
        n_jobs: Option<isize>,
    ) -> PyResult<(Matrix<i64>, Matrix<i32>, Matrix<f64>)> {
        let (rows, top) = shape;
        let (scores, slots) = (zeros(py, [1, rows])?, zeros(py, [top, rows])?);
        let mut writable = (scores.try_readwrite()?, slots.try_readwrite()?);
        let out = (writable.0.as_slice_mut()?, writable.1.as_slice_mut()?);
        let lost =
            table.score(py, [top + 1, rows], self.work_per_row(), n_jobs, |table, lost, context| {
                self.0.rank(table, top, Ranking { scores: out.0, slots: out.1, lost }, context)
            })?;
        Ok((scores.unbind(), slots.unbind(), lost))
    }
}
