//! Outlines of the features of a model that was not fitted here.

use super::bins::{Binned, MAX_BINNED_CODES};
use super::sample::Sample;
use crate::context::Context;
use crate::data::{Encoded, Table, Target};
use crate::error::Result;
use crate::schema::{Feature, Kind, Schema};

const DRAWS: f64 = 2048.0;
const BINS: usize = 255;

impl Schema {
    /// A copy whose features have the profiles of their values in `table`.
    pub fn profiled(&self, table: &Table<'_>, context: &Context) -> Result<Self> {
        self.profiled_for(table, &Target::binary(&vec![false; table.n_rows()]), context)
    }

    /// The same under the weights of `target`.
    pub(crate) fn profiled_for(
        &self,
        table: &Table<'_>,
        target: &Target<'_>,
        context: &Context,
    ) -> Result<Self> {
        let fits_bins = |feature: &Feature| feature.special().len() <= MAX_BINNED_CODES;
        let (wanted, mut binnable) = (0..self.features.len(), self.clone());
        let data = Encoded::new(table, self, wanted)?;
        for feature in binnable.features.iter_mut().filter(|feature| !fits_bins(feature)) {
            feature.kind = Kind::Number { special: Vec::new() };
        }
        let sample = Sample::draw(target, DRAWS, 0);
        let mut profiled =
            Binned::new(&data, &binnable, sample, BINS, 0, context)?.profiled(&binnable, context)?;
        for (new, old) in profiled.features.iter_mut().zip(&self.features).filter(|(_, old)| !fits_bins(old))
        {
            new.clone_from(old);
        }
        Ok(profiled)
    }
}
