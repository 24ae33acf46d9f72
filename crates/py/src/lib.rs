//! The extension module `bettertrees._core`: arrays in, the GIL released, errors mapped.

mod boost;
mod cart;
mod describe;
mod edit;
mod fit;
mod imports;
mod input;
mod joint;
mod model;
mod run;
mod scorecard;

/// The compiled part of bettertrees.
#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    const MAX_CLASSES: usize = bettertrees_core::MAX_CLASSES;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::boost::{fit_boost, screen};
    #[pymodule_export]
    use crate::cart::{depth, fit_cart, single_tree, size_losses};
    #[pymodule_export]
    use crate::fit::fit_sum;
    #[pymodule_export]
    use crate::imports::{between, empty_sum, with_foreign_trees};
    #[pymodule_export]
    use crate::input::as_counts;
    #[pymodule_export]
    use crate::joint::{PyJointGrower, pool};
    #[pymodule_export]
    use crate::model::PyModel;
    #[pymodule_export]
    use crate::run::Interrupt;
    #[pymodule_export]
    use crate::scorecard::{PyReasons, PyScorecard};
}
