//! NumPy arrays borrowed as the core's tables and targets, and lent to the work on them.

use bettertrees_core::{Column, ColumnKind, Context, Direction, Label, Result, Table, Target};
use ndarray::{ArrayView2, Axis, Ix2};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArray2, PyArrayDyn, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::run::{OrRaise, context, interruptible, scoring, zeros};

/// One column, or a matrix of them, of any element type.
trait Block {
    fn columns(&self) -> Option<Vec<Column<'_>>>;
}

macro_rules! element_types {
    ($($element:ty),+) => {
        $(impl Block for PyReadonlyArrayDyn<'_, $element> {
            fn columns(&self) -> Option<Vec<Column<'_>>> {
                let view = self.as_array();
                let view = if view.ndim() == 1 { view.insert_axis(Axis(1)) } else { view };
                let matrix: ArrayView2<'_, $element> = view.into_dimensionality::<Ix2>().ok()?;
                let column = |index| Column::numbers(matrix.index_axis_move(Axis(1), index));
                Some((0..matrix.ncols()).map(column).collect())
            }
        })+

        fn borrow<'py>(array: &Bound<'py, PyAny>) -> PyResult<Box<dyn Block + 'py>> {
            $(if let Ok(typed) = array.cast::<PyArrayDyn<$element>>() {
                return Ok(Box::new(typed.try_readonly()?));
            })+
            Err(PyTypeError::new_err("expected a NumPy array of real numbers"))
        }
    };
}
element_types!(f64, f32, i64, i32, i8, u8, i16, u16, u32, u64);

/// The Python side's `Table`: the number of rows, the names, and `(array, kind, texts)` blocks.
#[derive(FromPyObject)]
pub struct TableInput<'py>(usize, Option<Vec<String>>, Vec<(Bound<'py, PyAny>, String, Vec<String>)>);

pub type Matrix<T> = Py<PyArray2<T>>;

impl TableInput<'_> {
    /// Runs a `job` that learns from the table and `target`, without the GIL and until Ctrl-C.
    pub fn learn<T: Send>(
        self,
        py: Python<'_>,
        target: &TargetInput<'_>,
        n_jobs: Option<isize>,
        progress: Option<Py<PyAny>>,
        job: impl FnOnce(&Table<'_>, &Target<'_>, &Context) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (target, context) = (target.target()?, context(n_jobs)?);
        self.lend(|table| interruptible(py, &context, progress.as_ref(), || job(table, &target, &context)))
    }

    /// Has `fill` write straight into a new NumPy array of this `shape`.
    pub fn score<T: Element + Send>(
        self,
        py: Python<'_>,
        shape: [usize; 2],
        work_per_row: usize,
        n_jobs: Option<isize>,
        fill: impl FnOnce(&Table<'_>, &mut [T], &Context) -> Result<()> + Send,
    ) -> PyResult<Matrix<T>> {
        self.lend(|table| {
            let matrix = zeros(py, shape)?;
            let mut writable = matrix.try_readwrite()?;
            let out = writable.as_slice_mut()?;
            scoring(py, table.n_rows() * work_per_row, n_jobs, |context| fill(table, out, context))?;
            Ok(matrix.unbind())
        })
    }

    pub fn n_rows(&self) -> usize {
        self.0
    }

    /// Calls `work` with the table, while its arrays are borrowed.
    pub fn lend<T>(self, work: impl FnOnce(&Table<'_>) -> PyResult<T>) -> PyResult<T> {
        let Self(rows, names, blocks) = self;
        let arrays = blocks.iter().map(|block| borrow(&block.0)).collect::<PyResult<Vec<_>>>()?;
        let mut columns = Vec::new();
        for (array, (_, kind, texts)) in arrays.iter().zip(blocks) {
            let kind = match kind.as_str() {
                "number" => ColumnKind::Number,
                "boolean" => ColumnKind::Boolean,
                "date" => ColumnKind::Date,
                "timestamp" => ColumnKind::Timestamp { utc: false },
                "utc" => ColumnKind::Timestamp { utc: true },
                "code" => ColumnKind::Code,
                "text" => ColumnKind::Text(texts),
                other => return Err(PyValueError::new_err(format!("unknown column kind {other:?}"))),
            };
            let block =
                array.columns().ok_or_else(|| PyValueError::new_err("expected a 1-D or 2-D array"))?;
            let kinds = std::iter::repeat_n(kind, block.len());
            columns.extend(block.into_iter().zip(kinds).map(|(column, kind)| column.with_kind(kind)));
        }
        work(&Table::new(rows, columns, names).or_raise()?)
    }
}

#[derive(FromPyObject)]
enum Values<'py> {
    Flags(PyReadonlyArray1<'py, bool>),
    Positions(PyReadonlyArray1<'py, u32>),
    Reals(PyReadonlyArray1<'py, f64>),
}

/// The Python side's `Target`.
#[derive(FromPyObject)]
pub struct TargetInput<'py> {
    values: Values<'py>,
    classes: String,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    offsets: Option<PyReadonlyArray1<'py, f64>>,
    loss: String,
    counts: Option<PyReadonlyArray1<'py, f64>>,
}

impl TargetInput<'_> {
    fn target(&self) -> PyResult<Target<'_>> {
        let Self { values, classes, weights, offsets, loss, counts } = self;
        let unstorable = || PyValueError::new_err(format!("the classes {classes} cannot be stored"));
        let labels: Vec<Label> = serde_json::from_str(classes).map_err(|_| unstorable())?;
        let mut target = match values {
            Values::Flags(flags) => {
                Target::binary(flags.as_slice()?).with_classes(labels.try_into().map_err(|_| unstorable())?)
            }
            Values::Positions(positions) => Target::classes(positions.as_slice()?, labels).or_raise()?,
            Values::Reals(numbers) if labels.is_empty() => {
                let unknown = |_| PyValueError::new_err(format!("unknown loss {loss:?}"));
                let loss = serde_json::from_value(loss.as_str().into()).map_err(unknown)?;
                Target::numbers(numbers.as_slice()?, loss).or_raise()?
            }
            Values::Reals(shares) => Target::soft(shares.as_slice()?, labels).or_raise()?,
        };
        if let Some(weights) = weights {
            target = target.with_weights(weights.as_slice()?).or_raise()?;
        }
        if let Some(counts) = counts {
            target = target.with_counts(counts.as_slice()?).or_raise()?;
        }
        match offsets {
            Some(offsets) => target.with_offsets(offsets.as_slice()?).or_raise(),
            None => Ok(target),
        }
    }
}

/// How many rows each row counts as in a fit.
#[pyfunction]
pub fn as_counts<'py>(weights: PyReadonlyArray1<'py, f64>) -> PyResult<Bound<'py, PyArray1<f64>>> {
    Ok(bettertrees_core::as_counts(weights.as_slice()?).or_raise()?.to_pyarray(weights.py()))
}

/// The direction of a sign; `None` for 0.
pub fn direction(sign: i8) -> Option<Direction> {
    (sign != 0).then_some(if sign > 0 { Direction::Increasing } else { Direction::Decreasing })
}

/// The features whose sign is not 0, with their directions.
pub fn constraints(signs: Vec<(usize, i8)>) -> Vec<(usize, Direction)> {
    signs.into_iter().filter_map(|(feature, sign)| Some((feature, direction(sign)?))).collect()
}
