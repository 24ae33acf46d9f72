//! Single stages of the corrective search, for the benchmarks.

use super::alternatives::sketch_of;
use super::bundles::bundle;
use super::grower::Grower;
use super::local::Local;
use super::policy::Policy;
use super::screen::screen;
use crate::data::Encoded;
use crate::fit::cells::Linear;
use crate::search::bins::Binned;
use crate::search::sample::Sample;
use crate::{Context, Model, Result, SumParams, Table, Target};

/// Calls `measure` with the name of each stage and a function that runs it, on every row of the
/// table that `model` was fitted to.
pub fn each_stage(
    model: &Model,
    table: &Table<'_>,
    target: &Target<'_>,
    mut measure: impl FnMut(&str, &dyn Fn() -> Result<()>),
) -> Result<()> {
    let (context, params) = (Context::serial(), SumParams::budget(model.n_cuts()));
    let policy = Policy::new(params.max_splits, target);
    let data = Encoded::new(table, model.schema(), 0..table.n_columns())?;
    let bin = || {
        Binned::new(&data, model.schema(), Sample::draw(target, f64::MAX, 0), policy.max_bins(), 0, &context)
    };
    measure("binning", &|| bin().map(drop));

    let binned = bin()?;
    let grower = Grower::new(model, target, &binned, &params, policy.balance(), &context);
    let sketch = sketch_of(model, &Linear::new(model)?, target, &grower);
    let local = Local::new(&grower, sketch, None)?;
    let bundles = bundle(&binned, &context)?;
    measure("screening", &|| screen(&grower, &bundles, &local, 8).map(drop));
    measure("exact gain", &|| local.candidates(&grower, &[(None, 0)]).map(drop));
    Ok(())
}
