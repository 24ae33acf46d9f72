//! The model as an immutable Python object: each edit returns a new one.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;

use bettertrees_core::model::{Split, Tree, Wording};
use bettertrees_core::schema::Feature;
use bettertrees_core::{Context, Direction, Model, Refit, Scorer, Table};
use numpy::prelude::*;
use numpy::{Element, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyString;
use serde_json::json;

use crate::describe;
use crate::edit::{CutInput, RefitSettings};
use crate::input::{Matrix, TableInput, TargetInput};
use crate::run::{OrRaise, abandonable, scoring, zeros};

#[pyclass(name = "Model", module = "bettertrees._core", frozen)]
pub struct PyModel(Scorer);

impl From<Model> for PyModel {
    fn from(model: Model) -> Self {
        Self(Scorer::new(&model))
    }
}

/// Bytes in memory, whose lack is an error rather than the end of the process.
#[derive(Default)]
struct Buffer(Vec<u8>);

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl PyModel {
    pub fn model(&self) -> &Model {
        self.0.model()
    }

    fn features(&self) -> &[Feature] {
        &self.model().schema().features
    }

    /// Roughly the length of the model's JSON.
    fn json_bytes(&self) -> usize {
        self.model().n_cuts() * (200 + 40 * self.model().base().len())
    }

    fn tree(&self, tree: usize) -> PyResult<&Tree> {
        self.model().tree(tree).or_raise()
    }

    fn split(&self, tree: usize, node: usize) -> PyResult<&Split> {
        self.model().inner_node(tree, node).or_raise()
    }

    /// Has `fill` write `width` values per row straight into a new NumPy array.
    fn score<T: Element + Send>(
        &self,
        py: Python<'_>,
        table: TableInput<'_>,
        width: usize,
        n_jobs: Option<isize>,
        fill: fn(&Scorer, &Table<'_>, &mut [T], &Context) -> bettertrees_core::Result<()>,
    ) -> PyResult<Matrix<T>> {
        let shape = [table.n_rows(), width];
        table.score(py, shape, self.0.work_per_row(), n_jobs, |table, out, context| {
            fill(&self.0, table, out, context)
        })
    }
}

fn wrapped(model: bettertrees_core::Result<Model>) -> PyResult<PyModel> {
    model.map(PyModel::from).or_raise()
}

#[pymethods]
impl PyModel {
    #[staticmethod]
    fn from_json(py: Python<'_>, json: PyBackedStr) -> PyResult<Self> {
        abandonable(py, json.len(), move || Model::from_json(&json).map(Self::from))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let bytes = path.metadata()?.len() as usize;
        abandonable(py, bytes, move || Model::load(path).map(Self::from))
    }

    fn to_json<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        let (model, mut json) = (self.model().clone(), Buffer::default());
        let json =
            abandonable(py, self.json_bytes(), move || Ok(model.write_json(&mut json).map(|()| json)?))?;
        PyString::from_bytes(py, &json.0)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        scoring(py, self.json_bytes(), Some(1), |context| self.model().save_in(&path, context))
    }

    fn describe(&self) -> String {
        describe::header(self.model()).to_string()
    }

    fn describe_tree(&self, tree: usize) -> PyResult<String> {
        Ok(describe::nodes(self.tree(tree)?, self.features()))
    }

    fn describe_regions(&self, tree: usize) -> PyResult<String> {
        Ok(json!(self.tree(tree)?.regions(self.features())).to_string())
    }

    fn describe_split(&self, tree: usize, node: usize) -> PyResult<String> {
        Ok(json!(describe::split(self.split(tree, node)?, self.features())).to_string())
    }

    fn describe_sides(&self, tree: usize, node: usize) -> PyResult<String> {
        Ok(describe::sides(self.split(tree, node)?, self.features()).to_string())
    }

    fn describe_boxes(&self, tree: usize) -> PyResult<String> {
        Ok(describe::boxes(self.tree(tree)?, self.features()))
    }

    fn tally(&self, tree: usize) -> PyResult<Vec<(String, [u32; 2])>> {
        Ok(describe::tally(self.tree(tree)?))
    }

    fn outline(&self, tree: usize) -> PyResult<Vec<describe::Line>> {
        Ok(describe::outline(self.tree(tree)?, self.features()))
    }

    fn thresholds(&self, feature: usize) -> Vec<f64> {
        describe::thresholds(self.model(), feature)
    }

    fn n_nodes(&self, tree: usize) -> PyResult<usize> {
        Ok(self.tree(tree)?.n_nodes())
    }

    fn rules(
        &self,
        tree: usize,
        footnoted: bool,
        most: Option<usize>,
    ) -> PyResult<Vec<describe::RuleFields>> {
        let wording = if footnoted { Wording::Footnoted } else { Wording::Inline };
        let rules = self.model().tree_rules(tree, wording).or_raise()?;
        Ok(rules.take(most.unwrap_or(usize::MAX)).map(describe::rule).collect())
    }

    fn rule(&self, tree: usize, leaf: usize) -> PyResult<describe::RuleFields> {
        self.model().rule(tree, leaf, Wording::Footnoted).map(describe::rule).or_raise()
    }

    fn show(&self, feature: usize, value: f64) -> PyResult<String> {
        Ok(self.model().schema().feature(feature).or_raise()?.show(value))
    }

    fn growth(&self) -> Vec<(usize, usize)> {
        self.model().growth()
    }

    fn importances(&self) -> Vec<f64> {
        self.model().importances()
    }

    fn surrogate_importances(&self) -> Vec<f64> {
        self.model().surrogate_importances()
    }

    fn margins(&self, py: Python<'_>, table: TableInput<'_>, n_jobs: Option<isize>) -> PyResult<Matrix<f64>> {
        self.score(py, table, self.model().base().len(), n_jobs, Scorer::margins)
    }

    fn predict(&self, py: Python<'_>, table: TableInput<'_>, n_jobs: Option<isize>) -> PyResult<Matrix<f64>> {
        self.score(py, table, self.0.prediction_width(), n_jobs, Scorer::predict)
    }

    fn winners(&self, py: Python<'_>, table: TableInput<'_>, n_jobs: Option<isize>) -> PyResult<Matrix<i64>> {
        self.score(py, table, 1, n_jobs, Scorer::winners)
    }

    fn link(&self, py: Python<'_>, margins: PyReadonlyArray2<'_, f64>) -> PyResult<Matrix<f64>> {
        let matrix = zeros(py, [margins.shape()[0], self.0.prediction_width()])?;
        self.0.link(margins.as_slice()?, matrix.try_readwrite()?.as_slice_mut()?).or_raise()?;
        Ok(matrix.unbind())
    }

    fn leaves(&self, py: Python<'_>, table: TableInput<'_>, n_jobs: Option<isize>) -> PyResult<Matrix<i64>> {
        self.score(py, table, self.model().trees().len(), n_jobs, Scorer::leaves)
    }

    fn contributions(
        &self,
        py: Python<'_>,
        table: TableInput<'_>,
        n_jobs: Option<isize>,
    ) -> PyResult<Matrix<f64>> {
        let width = self.model().trees().len() * self.model().base().len();
        self.score(py, table, width, n_jobs, Scorer::contributions)
    }

    fn encode(&self, py: Python<'_>, table: TableInput<'_>, n_jobs: Option<isize>) -> PyResult<Matrix<f64>> {
        self.score(py, table, self.model().schema().features.len(), n_jobs, Scorer::encode_table)
    }

    fn set_cut(&self, tree: usize, node: usize, cut: CutInput) -> PyResult<Self> {
        wrapped(self.model().set_cut(tree, node, &cut.cut()))
    }

    fn split_leaf(&self, tree: usize, leaf: usize, cut: CutInput) -> PyResult<Self> {
        wrapped(self.model().split_leaf(tree, leaf, &cut.cut()))
    }

    fn add_stump(&self, cut: CutInput, left: Vec<f64>, right: Vec<f64>) -> PyResult<Self> {
        wrapped(self.model().add_stump(&cut.cut(), &left, &right))
    }

    fn prune(&self, tree: usize, node: usize) -> PyResult<Self> {
        wrapped(self.model().prune(tree, node))
    }

    fn drop_tree(&self, tree: usize) -> PyResult<Self> {
        wrapped(self.model().drop_tree(tree))
    }

    fn set_leaf_value(&self, tree: usize, leaf: usize, value: Vec<f64>) -> PyResult<Self> {
        wrapped(self.model().set_leaf_value(tree, leaf, &value))
    }

    fn set_base(&self, base: Vec<f64>) -> PyResult<Self> {
        wrapped(self.model().set_base(&base))
    }

    fn with_fills(&self, fills: HashMap<usize, f64>) -> PyResult<Self> {
        wrapped(self.model().with_fills(&fills))
    }

    fn without_trees(&self) -> PyResult<Self> {
        wrapped(self.model().without_trees())
    }

    fn without_edits(&self) -> PyResult<Self> {
        wrapped(self.model().without_edits())
    }

    fn merge_duplicates(&self, py: Python<'_>) -> PyResult<Self> {
        let model = self.model().clone();
        abandonable(py, self.json_bytes(), move || model.merge_duplicates().map(Self::from))
    }

    fn monotone_violations(
        &self,
        feature: usize,
        increasing: bool,
    ) -> PyResult<Vec<(usize, usize, usize, f64)>> {
        let direction = if increasing { Direction::Increasing } else { Direction::Decreasing };
        let found = self.model().monotone_violations(feature, direction).or_raise()?;
        Ok(found.into_iter().map(|pair| (pair.tree, pair.low_leaf, pair.high_leaf, pair.gap)).collect())
    }

    fn refit_leaves(
        &self,
        py: Python<'_>,
        table: TableInput<'_>,
        target: TargetInput<'_>,
        settings: RefitSettings,
        n_jobs: Option<isize>,
    ) -> PyResult<Self> {
        let refit = Refit::from(settings);
        table.learn(py, &target, n_jobs, None, |table, target, context| {
            self.model().refit_leaves(table, target, &refit, context).map(Self::from)
        })
    }

    fn cut_alternatives(
        &self,
        py: Python<'_>,
        table: TableInput<'_>,
        target: TargetInput<'_>,
        handle: (usize, usize),
        limits: (usize, f64),
        n_jobs: Option<isize>,
    ) -> PyResult<String> {
        let (top, epsilon) = limits;
        let found = table.learn(py, &target, n_jobs, None, |table, target, context| {
            self.model().cut_alternatives(table, target, handle, top, epsilon, context)
        })?;
        Ok(describe::alternatives(&found, self.features()).to_string())
    }
}
