//! The one model type that every learner produces and every export reads.

mod cells;
mod cut;
mod edit;
mod ensemble;
mod file;
mod fills;
mod foreign;
mod format;
mod merge;
mod monotone;
mod oblique;
mod pool;
mod region;
mod rules;
mod size;
mod split;
mod text;
mod tree;
mod validate;
mod vote;

pub use cells::Span;
pub use cut::Cut;
pub use ensemble::{Combine, Link, Model, Parts};
pub use foreign::{ForeignFeature, ForeignTree};
pub(crate) use monotone::ordered_leaves;
pub use monotone::{Direction, Violation};
pub use region::{Condition, Interval, Region};
pub use rules::{Rule, Wording};
pub(crate) use size::MAX_CELLS;
pub use split::{Axis, Side, Split, Surrogate, Test};
pub use tree::Tree;
pub use vote::{Decision, Tally, Vote};
