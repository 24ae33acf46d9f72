//! Sums of small trees under a budget of cuts.

mod alternatives;
mod bundles;
mod corrective;
mod dispersion;
mod gain;
#[cfg(test)]
mod gain_tests;
mod grower;
mod growth;
mod local;
mod oblique;
mod overlaps;
mod params;
mod policy;
mod ranking;
mod refinement;
mod screen;
mod sketch;
#[cfg(feature = "stages")]
pub mod stages;
mod stepwise;

pub use alternatives::Alternative;
pub use params::{Search, Stepwise, SumParams};

use crate::context::Context;
use crate::data::{Encoded, Table, Target};
use crate::error::Result;
use crate::fit::start::empty_sum;
use crate::model::{Model, Parts};

impl SumParams {
    /// Fits a sum of trees under the target's loss. Its margin is the log-odds of the second of two
    /// classes, a log-probability for each of more, the number, or its logarithm.
    pub fn fit(&self, table: &Table<'_>, target: &Target<'_>, context: &Context) -> Result<Model> {
        self.check(target)?;
        context.enter(|| {
            let empty = empty_sum(table, target, &self.categorical, &self.special_values, context)?;
            let mut monotone = self.monotone.clone();
            monotone.sort_by_key(|constraint| constraint.0);
            let empty = Model::new(Parts { monotone, ..empty.parts().clone() })?;
            let data = Encoded::new(table, empty.schema(), 0..table.n_columns())?;
            match self.search {
                Search::Corrective => corrective::fit(&empty, &data, target, self, context),
                Search::Stepwise(rule) => stepwise::fit(&empty, &data, target, self, rule, context),
            }
        })
    }
}
