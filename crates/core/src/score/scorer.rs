//! The scorer, and its path for one row.

use super::lookup::Lookup;
use super::plan::{MAX_STEPS, Plan, Step};
use super::sets::SetPlans;
use super::vote::Ballot;
use crate::error::{Result, ensure, invalid};
use crate::model::{Combine, Link, Model};
use crate::schema::Value;
use crate::simd::{exp_of_negative, logistic_pair, vectorized};

/// A model prepared for scoring. Build it once and share it between threads.
///
/// A row scores the same, bit for bit, alone or in a table, on any processor.
#[derive(Clone, Debug)]
pub struct Scorer {
    model: Model,
    pub(super) plans: Vec<Plan>,
    pub(super) used: Vec<usize>,
    /// Each used feature's position in `used`.
    pub(super) slots: Vec<usize>,
    /// Whether any tree is walked in its compact form.
    pub(super) walks: bool,
    /// How a model of many small trees scores a block. Its other plans serve single rows.
    pub(super) set_plans: Option<SetPlans>,
    pub(super) ballot: Option<Ballot>,
    /// How a small sum scores one row.
    lookup: Option<Lookup>,
    work_per_row: usize,
}

impl Scorer {
    /// Prepares `model`.
    pub fn new(model: &Model) -> Self {
        let (features, used) = (&model.schema().features, model.used_features());
        let mut slots = vec![0; features.len()];
        used.iter().enumerate().for_each(|(slot, &feature)| slots[feature] = slot);
        let set_plans = SetPlans::new(model, &used, &slots);
        let plan = if set_plans.is_some() { Plan::by_path } else { Plan::new };
        let plan = |tree| plan(tree, features, &slots, used.len());
        let plans: Vec<_> = model.trees().iter().map(plan).collect();
        let walks = plans.iter().any(|plan| matches!(plan, Plan::Walk(_)));
        let (ballot, lookup) = (Ballot::new(model), Lookup::new(model.trees(), &plans));
        let work_per_row = model.trees().iter().map(|tree| tree.n_cuts().min(MAX_STEPS)).sum();
        Self { model: model.clone(), plans, used, slots, walks, set_plans, ballot, lookup, work_per_row }
    }

    /// The model being scored.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The positions of the features that scoring reads, ascending.
    pub fn used_features(&self) -> &[usize] {
        &self.used
    }

    /// The number of values in a prediction: one per class, or one for regression.
    pub fn prediction_width(&self) -> usize {
        self.model.schema().classes.len().max(1)
    }

    /// Fills `row` with the encoded form of a record, which `field` looks up by feature name. It is
    /// asked only for the features that the model reads, and an absent one is an error; pass
    /// [`Value::Missing`] for a missing value. Reusing `row` avoids all allocation.
    pub fn encode<'a>(
        &self,
        mut field: impl FnMut(&str) -> Option<Value<'a>>,
        row: &mut Vec<f64>,
    ) -> Result<()> {
        let features = &self.model.schema().features;
        row.resize(features.len(), f64::NAN);
        for &index in &self.used {
            let name = &features[index].name;
            let value = field(name).ok_or_else(|| invalid!("the model needs a value named {name:?}"))?;
            row[index] = features[index].encode(value)?;
        }
        Ok(())
    }

    /// The margin of an encoded row, for a model with one output.
    #[inline]
    pub fn margin(&self, row: &[f64]) -> Result<f64> {
        let (given, expected) = (row.len(), self.model.schema().features.len());
        ensure!(given == expected, "the row has {given} values, but the model has {expected} features");
        ensure!(self.model.base().len() == 1, "a model with several outputs scores tables only");
        let total = self.lookup.as_ref().map_or_else(|| self.total_by_tree(row), |lookup| lookup.total(row));
        let is_sum = self.model.parts().combine == Combine::Sum;
        Ok(if is_sum { total } else { total / self.divisor() } + self.model.base()[0])
    }

    fn total_by_tree(&self, row: &[f64]) -> f64 {
        let mut total = 0.0;
        for (tree, plan) in self.model.trees().iter().zip(&self.plans) {
            let take = |node, step: &Step| step.advance(node, step.goes_right(row));
            let leaf = match plan {
                Plan::Steps(steps) => steps.iter().fold(0, take) as usize,
                _ => tree.route(&self.model.schema().features, &|feature| row[feature]),
            };
            total += tree.values()[leaf];
        }
        total
    }

    /// The prediction for an encoded row, for a model with one output: the probability of the
    /// second class, or the predicted number.
    #[inline]
    pub fn predict_row(&self, row: &[f64]) -> Result<f64> {
        self.refuse_offset()?;
        let (link, margin) = (self.model.parts().link, self.margin(row)?);
        if link == Link::Logit {
            return Ok(logistic_pair(margin).1);
        }
        let mut prediction = [0.0];
        apply_link(link, 1, &[margin], &mut prediction);
        Ok(prediction[0])
    }

    /// Turns rows of margins into rows of predictions. For a model that was fitted with an offset, add
    /// each row's to its margins and call this.
    pub fn link(&self, margins: &[f64], out: &mut [f64]) -> Result<()> {
        self.model.ensure_no_vote("a link")?;
        let (outputs, width) = (self.model.base().len(), self.prediction_width());
        ensure!(
            margins.len() * width == out.len() * outputs && margins.len().is_multiple_of(outputs),
            "{} margins do not give {} predictions",
            margins.len(),
            out.len()
        );
        vectorized!(apply_link(self.model.parts().link, outputs, margins, out));
        Ok(())
    }

    #[inline]
    pub(super) fn refuse_offset(&self) -> Result<()> {
        ensure!(
            !self.model.parts().offset,
            "the model was fitted with an offset, which a prediction needs too"
        );
        Ok(())
    }

    /// Roughly how many cuts scoring evaluates for one row.
    pub fn work_per_row(&self) -> usize {
        self.work_per_row
    }

    /// What the sum of the leaves is divided by.
    pub(super) fn divisor(&self) -> f64 {
        match self.model.parts().combine {
            Combine::Sum | Combine::Max => 1.0,
            Combine::Mean => self.model.trees().len().max(1) as f64,
        }
    }
}

/// Turns rows of `width` margins into rows of predictions.
#[inline(always)]
pub(super) fn apply_link(link: Link, width: usize, margins: &[f64], out: &mut [f64]) {
    match link {
        // A vote needs the leaves themselves, so its ballot has already made the predictions.
        Link::Identity | Link::OneVsRest => out.copy_from_slice(margins),
        Link::Log => out.iter_mut().zip(margins).for_each(|(out, margin)| *out = margin.exp()),
        Link::Logit => {
            for (out, &margin) in out.as_chunks_mut::<2>().0.iter_mut().zip(margins) {
                *out = logistic_pair(margin).into();
            }
        }
        Link::Softmax => {
            for (out, margins) in out.chunks_exact_mut(width).zip(margins.chunks_exact(width)) {
                let top = margins.iter().copied().fold(f64::MIN, f64::max);
                out.iter_mut().zip(margins).for_each(|(out, margin)| *out = exp_of_negative(margin - top));
                let total: f64 = out.iter().sum();
                out.iter_mut().for_each(|out| *out /= total);
            }
        }
    }
}
