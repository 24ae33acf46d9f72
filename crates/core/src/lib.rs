#![doc = include_str!("../README.md")]

mod capacity;
mod context;
mod data;
mod error;
mod fit;
pub mod model;
pub mod schema;
mod score;
pub mod scorecard;
mod search;
mod settings;
mod simd;

pub use capacity::MAX_CLASSES;
pub use context::Context;
pub use data::{Column, ColumnKind, Loss, Table, Target, as_counts};
pub use error::{Error, Result};
#[cfg(feature = "stages")]
#[doc(hidden)]
pub use fit::stages;
pub use fit::{Alternative, Refit, Search, Stepwise, SumParams};
pub use fit::{BoostParams, Boosted, Boosting, Round, Screened, Screening, Stopping};
pub use fit::{CartFit, CartParams, Criterion, Forest, SizeGrid};
pub use fit::{JointGrower, JointParams, LeafScore, ScoreMethod};
pub use model::{Cut, Direction, Model, Side};
pub use schema::{Label, Value};
pub use score::Scorer;
pub use search::decimal::shortest_between;
pub use search::oblique::Oblique;
