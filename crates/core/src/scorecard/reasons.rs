//! The points that each feature costs a row, and the features that cost most.

use super::best::best_cells;
use super::blocks::{by_task, each_block};
use super::card::Scorecard;
use super::characteristic::words;
use super::shapley::{Term, UNITS_PER_POINT, terms};
use crate::context::Context;
use crate::data::Table;
use crate::error::Result;
use crate::model::Condition;
use crate::score::BLOCK_ROWS;
use crate::simd::{add_scaled, round_to_integer, vectorized};

/// What a row is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Baseline {
    /// The mean score of the training rows. Within an interaction, a feature that takes no part is
    /// averaged out by the training weights of its cuts' children, as in TreeSHAP.
    Mean,
    /// One row with the highest score possible. It has a special code or a missing value only where
    /// training rows had it.
    Best,
    /// One row with the highest score possible without special codes and missing values.
    BestOrdinary,
}

/// A feature that costs a row points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reason {
    /// The feature's position in the schema.
    pub feature: usize,
    /// The points that it costs against the baseline.
    pub lost: f64,
}

/// Where [`Reasons::rank`] writes. Each slice holds column after column, with a value per row.
#[derive(Debug)]
pub struct Ranking<'a> {
    /// One column: the score.
    pub scores: &'a mut [i64],
    /// A column per reason: the feature's position in [`Reasons::features`], or -1 when no further
    /// feature costs points.
    pub slots: &'a mut [i32],
    /// A column per reason with the points lost, and one more for all other features together.
    pub lost: &'a mut [f64],
}

/// A scorecard's reasons against one baseline. Build it once and share it between threads.
///
/// A feature's lost points are its Shapley value, negated. Over all features they add up to the
/// baseline less the row's score. Of two features that cost the same, the earlier in training ranks first.
#[derive(Clone, Debug)]
pub struct Reasons {
    card: Scorecard,
    terms: Vec<Term>,
    /// In units.
    baseline: f64,
    reference: Option<Vec<usize>>,
}

impl Scorecard {
    /// Prepares the reasons against `baseline`.
    pub fn reasons(&self, baseline: Baseline) -> Result<Reasons> {
        let features = &self.scorer().model().schema().features;
        let admits = |cell: &Condition| {
            let was_seen = || cell.share(&features[cell.feature]).map_or(!cell.missing, |share| share > 0.0);
            (cell.codes.is_empty() && !cell.missing) || (baseline == Baseline::Best && was_seen())
        };
        let reference = (baseline != Baseline::Mean).then(|| best_cells(self, admits)).transpose()?;
        let (terms, baseline) = terms(self, reference.as_deref())?;
        Ok(Reasons { card: self.clone(), terms, baseline, reference })
    }
}

impl Reasons {
    /// The card whose scores are explained.
    pub fn card(&self) -> &Scorecard {
        &self.card
    }

    /// The baseline's score.
    pub fn baseline(&self) -> f64 {
        self.baseline / UNITS_PER_POINT
    }

    /// The positions in the schema of the features that can be reasons, ascending.
    pub fn features(&self) -> &[usize] {
        self.card.scorer().used_features()
    }

    /// For each of [`Reasons::features`], the groups of its values that the card treats alike.
    pub fn cells(&self) -> impl Iterator<Item = &[Condition]> {
        self.card.cells.iter().map(|cells| cells.all.as_slice())
    }

    /// The values of the baseline's row, as a condition per feature; `None` for the mean.
    pub fn reference(&self) -> Option<Vec<&Condition>> {
        Some(self.cells().zip(self.reference.as_ref()?).map(|(cells, &cell)| &cells[cell]).collect())
    }

    /// [`Reasons::reference`] in words.
    pub fn describe_reference(&self) -> Option<Vec<String>> {
        let features = &self.card.scorer().model().schema().features;
        Some(self.reference()?.into_iter().map(|cell| words(cell, features)).collect())
    }

    /// The tables from which all lost points are added up, for exports.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Every feature that costs an encoded row points, the costliest first.
    pub fn of_row(&self, row: &[f64]) -> Result<Vec<Reason>> {
        self.card.check_row(row)?;
        let cells: Vec<u32> = self.card.cells.iter().map(|cells| cells.of_row(row) as u32).collect();
        let mut lost = Vec::new();
        self.add_up(&cells, 1, &mut lost);
        let mut ranked: Vec<_> = lost.into_iter().zip(self.features()).filter(|each| each.0 > 0.0).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(ranked
            .into_iter()
            .map(|(lost, &feature)| Reason { feature, lost: lost / UNITS_PER_POINT })
            .collect())
    }

    /// Writes the points that each row loses on the first of [`Reasons::features`], then on the
    /// second, and so on. A gain is negative.
    pub fn points_lost(&self, table: &Table<'_>, out: &mut [f64], context: &Context) -> Result<()> {
        let data = self.card.encoded(table)?;
        let tasks = by_task(out, table.n_rows(), self.features().len())?.into_iter().enumerate();
        context.map(table.n_rows() * self.terms.len(), tasks, |(task, mut out)| {
            let mut lost = Vec::new();
            each_block(&self.card.cells, &data, task, |_, rows, cells| {
                self.add_up(cells, rows.len(), &mut lost);
                for (out, lost) in out.iter_mut().zip(lost.chunks_exact(rows.len())) {
                    vectorized!(write_points(lost, &mut out[rows.clone()]));
                }
            });
        })?;
        Ok(())
    }

    /// Writes each row's score and its `top` reasons.
    pub fn rank(&self, table: &Table<'_>, top: usize, out: Ranking<'_>, context: &Context) -> Result<()> {
        let (data, count) = (self.card.encoded(table)?, table.n_rows());
        let tasks = (by_task(out.scores, count, 1)?.into_iter())
            .zip(by_task(out.slots, count, top)?)
            .zip(by_task(out.lost, count, top.saturating_add(1))?);
        context.map(
            count * self.terms.len(),
            tasks.enumerate(),
            |(task, ((mut scores, mut slots), mut out))| {
                let mut lost = Vec::new();
                each_block(&self.card.cells, &data, task, |_, rows, cells| {
                    self.add_up(cells, rows.len(), &mut lost);
                    let (rest, most) =
                        (&mut [0.0; BLOCK_ROWS][..rows.len()], &mut [0.0; BLOCK_ROWS][..rows.len()]);
                    vectorized!({
                        for lost in lost.chunks_exact(rows.len()) {
                            add_scaled(rest, 1.0, lost);
                        }
                        for (score, rest) in scores[0][rows.clone()].iter_mut().zip(&*rest) {
                            *score =
                                round_to_integer((self.baseline - rest) * UNITS_PER_POINT.recip()).into();
                        }
                        for (slots, out) in slots.iter_mut().zip(&mut out) {
                            take_costliest(&mut lost, most, &mut slots[rows.clone()]);
                            add_scaled(rest, -1.0, most);
                            write_points(most, &mut out[rows.clone()]);
                        }
                        write_points(rest, &mut out[top][rows.clone()]);
                    });
                });
            },
        )?;
        Ok(())
    }

    /// Turns a run of `rows` cells per feature into a run of lost units per feature.
    fn add_up(&self, cells: &[u32], rows: usize, lost: &mut Vec<f64>) {
        lost.clear();
        lost.resize(cells.len(), 0.0);
        let entries = &mut [0; BLOCK_ROWS][..rows];
        for Term { axes } in &self.terms {
            entries.fill(0);
            for axis in axes {
                let cells = &cells[axis.slot * rows..][..rows];
                entries.iter_mut().zip(cells).for_each(|(entry, &cell)| *entry += axis.steps[cell as usize]);
            }
            for axis in axes {
                let lost = &mut lost[axis.slot * rows..][..rows];
                lost.iter_mut().zip(&*entries).for_each(|(lost, &entry)| *lost += axis.lost[entry as usize]);
            }
        }
    }
}

/// Moves each row's greatest loss out of `lost` into `most`, and notes its slot.
#[inline(always)]
fn take_costliest(lost: &mut [f64], most: &mut [f64], slots: &mut [i32]) {
    let rows = most.len();
    most.fill(0.0);
    slots.fill(-1);
    for (slot, lost) in (0..).zip(lost.chunks_exact(rows)) {
        for ((most, chosen), &lost) in most.iter_mut().zip(slots.iter_mut()).zip(lost) {
            let is_more = lost > *most;
            *chosen = std::hint::select_unpredictable(is_more, slot, *chosen);
            *most = most.max(lost);
        }
    }
    // Where no feature costs points, clearing the first one's gain changes no later rank.
    for (row, &slot) in slots.iter().enumerate() {
        if let Some(lost) = lost.get_mut(slot.max(0) as usize * rows + row) {
            *lost = 0.0;
        }
    }
}

#[inline(always)]
fn write_points(units: &[f64], out: &mut [f64]) {
    out.iter_mut().zip(units).for_each(|(out, units)| *out = units / UNITS_PER_POINT);
}
