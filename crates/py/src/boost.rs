//! Sums of optimal trees, and the screening of columns.

use bettertrees_core::{BoostParams, Boosting, Screened, Screening, Stopping};
use pyo3::prelude::*;

use crate::input::{TableInput, TargetInput};
use crate::model::PyModel;

/// The most rounds, the held-out share and the patience.
type StoppingInput = (usize, f64, usize);

/// Told apart by the keys that the settings hold.
#[derive(FromPyObject)]
enum BoostingInput {
    #[pyo3(from_item_all)]
    Backfitted { n_trees: usize, extra_stumps: usize, backfit_sweeps: usize, greedy: bool },
    #[pyo3(from_item_all)]
    Compact { stopping: StoppingInput, max_splits: usize, new_cut_penalty: f64, refit: bool },
    #[pyo3(from_item_all)]
    Additive { stopping: StoppingInput, subsample: f64 },
}

impl From<BoostingInput> for Boosting {
    fn from(input: BoostingInput) -> Self {
        let stop = |(max_rounds, validation_fraction, patience)| Stopping {
            max_rounds,
            validation_fraction,
            patience,
        };
        match input {
            BoostingInput::Backfitted { n_trees, extra_stumps, backfit_sweeps: sweeps, greedy } => {
                Self::Backfitted { n_trees, extra_stumps, sweeps, greedy }
            }
            BoostingInput::Compact { stopping, max_splits, new_cut_penalty, refit } => {
                Self::Compact { stopping: stop(stopping), max_splits, new_cut_penalty, refit }
            }
            BoostingInput::Additive { stopping, subsample } => {
                Self::Additive { stopping: stop(stopping), subsample }
            }
        }
    }
}

/// The model, the rounds kept, and each round's loss, held-out loss and number of cuts.
type BoostOutput = (PyModel, usize, Vec<(f64, f64, usize)>);

/// Fits a sum of optimal trees.
#[pyfunction]
pub fn fit_boost(
    py: Python<'_>,
    table: TableInput<'_>,
    target: TargetInput<'_>,
    settings: Bound<'_, PyAny>,
    n_jobs: Option<isize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<BoostOutput> {
    let params = BoostParams {
        boosting: settings.extract::<BoostingInput>()?.into(),
        depth: settings.get_item("depth")?.extract()?,
        learning_rate: settings.get_item("learning_rate")?.extract()?,
        lam: settings.get_item("lam")?.extract()?,
        min_weight: settings.get_item("min_weight")?.extract()?,
        max_bins: settings.get_item("max_bins")?.extract()?,
        max_features: settings.get_item("max_features")?.extract()?,
        special_values: settings.get_item("special_values")?.extract()?,
        categorical: settings.get_item("categorical")?.extract()?,
        seed: settings.get_item("seed")?.extract()?,
    };
    let boosted = table
        .learn(py, &target, n_jobs, progress, |table, target, context| params.fit(table, target, context))?;
    let history = boosted.history.iter().map(|round| (round.loss, round.validation_loss, round.n_cuts));
    Ok((boosted.model.into(), boosted.n_rounds, history.collect()))
}

/// Per column: the cut in words; and its gain, threshold, mean rank, share of leads and spread.
#[pyfunction]
pub fn screen(
    py: Python<'_>,
    table: TableInput<'_>,
    target: TargetInput<'_>,
    settings: Bound<'_, PyAny>,
    n_jobs: Option<isize>,
) -> PyResult<Vec<(String, [f64; 5])>> {
    let screening = Screening {
        n_boot: settings.get_item("n_boot")?.extract()?,
        top_k: settings.get_item("top_k")?.extract()?,
        min_weight: settings.get_item("min_weight")?.extract()?,
        special_values: settings.get_item("special_values")?.extract()?,
        categorical: settings.get_item("categorical")?.extract()?,
        seed: settings.get_item("seed")?.extract()?,
    };
    let columns = table
        .learn(py, &target, n_jobs, None, |table, target, context| screening.run(table, target, context))?;
    let figures = |Screened { gain, threshold, cut, rank_mean, top_k_freq, threshold_iqr }| {
        (cut, [gain, threshold, rank_mean, top_k_freq, threshold_iqr])
    };
    Ok(columns.into_iter().map(figures).collect())
}
