//! Input tables, borrowed from the caller and read as the numbers that tests compare.

mod encoded;
mod table;
mod target;
mod weights;

pub(crate) use encoded::Encoded;
pub use table::{Column, ColumnKind, Table};
pub use target::{Loss, Target};
pub use weights::as_counts;
