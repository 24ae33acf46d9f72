//! Sums of optimal trees, for two classes.
//!
//! A policy plans a [`Course`](course::Course), perhaps on part of the rows: which trees there are,
//! and which takes a Newton step when. Taking those steps on all rows then gives the model.

mod compact;
mod course;
mod descent;
mod params;
mod policies;
mod rounds;
mod screening;

use std::sync::Arc;

pub use params::{BoostParams, Boosting, Stopping};
pub use rounds::Round;
pub use screening::{Screened, Screening};

use self::descent::Descent;
use super::Refit;
use super::start::empty_sum;
use crate::context::Context;
use crate::data::{Encoded, Table, Target};
use crate::error::{Result, ensure};
use crate::model::{Model, Parts};
use crate::search::bins::Binned;
use crate::search::sample::Sample;

/// The result of [`BoostParams::fit`].
#[derive(Clone, Debug)]
pub struct Boosted {
    /// The sum of trees.
    pub model: Model,
    /// A booster's state before its first round and after each one, kept or not.
    pub history: Vec<Round>,
    /// The number of Newton steps in the model, which for a booster are the rounds kept.
    pub n_rounds: usize,
}

impl BoostParams {
    /// Fits a sum of trees whose margin is the log-odds of the target's second class.
    pub fn fit(&self, table: &Table<'_>, target: &Target<'_>, context: &Context) -> Result<Boosted> {
        let boosted = self.descend(table, target, context, |empty, mut descent| {
            let (course, history) = match self.boosting {
                Boosting::Backfitted { n_trees, extra_stumps, sweeps, .. } => {
                    let depths =
                        std::iter::repeat_n(self.depth, n_trees).chain(std::iter::repeat_n(1, extra_stumps));
                    (policies::backfitted(&mut descent, depths, sweeps)?, Vec::new())
                }
                Boosting::Additive { stopping, subsample } => {
                    let mut random = fastrand::Rng::with_seed(!self.seed);
                    rounds::boost(&mut descent, stopping, self.seed, |descent, course, rows| {
                        policies::add_tree(descent, course, rows, self.depth, subsample, &mut random)
                    })?
                }
                Boosting::Compact { stopping, max_splits, new_cut_penalty, .. } => {
                    let mut budget = compact::Budget::new(self.depth, max_splits, new_cut_penalty);
                    rounds::boost(&mut descent, stopping, self.seed, |descent, course, rows| {
                        budget.play(descent, course, rows)
                    })?
                }
            };
            let n_rounds = course.n_steps();
            let (base, trees) = course.take(&mut descent)?;
            let schema = Arc::new(descent.binned.profiled(empty.schema(), context)?);
            let parts =
                Parts { schema, trees, base: vec![base], lam: Some(self.lam), ..empty.parts().clone() };
            Ok(Boosted { model: Model::new(parts)?, history, n_rounds })
        })?;
        let Boosting::Compact { refit: true, .. } = self.boosting else { return Ok(boosted) };
        let refitted = boosted.model.refit_leaves(table, target, &Refit::default(), context)?;
        Ok(Boosted { model: refitted.without_edits()?, ..boosted })
    }

    /// Bins every row, and gives `work` the model without trees and a descent that starts there.
    fn descend<T: Send>(
        &self,
        table: &Table<'_>,
        target: &Target<'_>,
        context: &Context,
        work: impl FnOnce(&Model, Descent<'_>) -> Result<T> + Send,
    ) -> Result<T> {
        self.check()?;
        ensure!(target.classes.len() == 2, "optimal trees need a target of two classes");
        context.enter(|| {
            let empty = empty_sum(table, target, &self.categorical, &self.special_values, context)?;
            let data = Encoded::new(table, empty.schema(), 0..table.n_columns())?;
            let sample = Sample::draw(target, f64::MAX, self.seed);
            let binned = Binned::new(&data, empty.schema(), sample, self.max_bins, self.seed, context)?;
            let rules = self.rules();
            rules.check_size(&binned, self.depth)?;
            work(&empty, Descent::new(&empty, &binned, target, rules, self.learning_rate, context))
        })
    }
}
