//! The model without trees from which every sum grows.

use std::sync::Arc;

use super::outcomes::{Frame, prior};
use super::refit::{Refit, solve};
use crate::context::Context;
use crate::data::{Encoded, Loss, Table, Target};
use crate::error::{Result, ensure};
use crate::model::{Link, Model, Parts};
use crate::search::sample::MAX_CLASSES;
use crate::search::vocabulary::learn_schema;

impl Model {
    /// The sum without trees from which a fit starts, for trees that another library grows.
    pub fn empty_sum(
        table: &Table<'_>,
        target: &Target<'_>,
        categorical: &[usize],
        context: &Context,
    ) -> Result<Self> {
        let empty = empty_sum(table, target, categorical, &[], context)?;
        let schema = Arc::new(empty.schema().profiled_for(table, target, context)?);
        Self::new(Parts { schema, ..empty.parts().clone() })
    }
}

/// Checks the table and the target, and learns the schema and the best constant margin.
pub(super) fn empty_sum(
    table: &Table<'_>,
    target: &Target<'_>,
    categorical: &[usize],
    special: &[(usize, Vec<f64>)],
    context: &Context,
) -> Result<Model> {
    ensure!(table.n_columns() > 0, "the table has no columns");
    let classes = target.classes.len();
    ensure!(classes <= MAX_CLASSES, "a sum of trees takes up to {MAX_CLASSES} classes, and y has {classes}");
    target.check(table.n_rows())?;
    let schema = Arc::new(learn_schema(table, target, categorical, special, context)?);
    let (link, base) = match target.loss {
        Loss::LogLoss if classes > 2 => (Link::Softmax, prior(target.loss, &target.class_totals())),
        Loss::LogLoss => (Link::Logit, prior(target.loss, &target.class_totals())),
        Loss::SquaredError => (Link::Identity, vec![Frame::of(target).shift]),
        Loss::Poisson | Loss::Gamma => (Link::Log, vec![target.moments[0].ln()]),
    };
    let (loss, offset) = ((link == Link::Log).then_some(target.loss), target.offsets.is_some());
    let empty = Model::new(Parts { loss, offset, ..Parts::sum(schema, Vec::new(), base, link) })?;
    if !offset {
        return Ok(empty);
    }
    let data = Encoded::new(table, empty.schema(), [])?;
    Ok(solve(&empty, &data, target, &Refit::default(), context)?.model)
}
