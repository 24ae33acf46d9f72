//! The losses and their derivatives. Margins come as one run of rows for each output, without offsets.

use super::outcomes::Outcomes;
use crate::data::Loss;
use crate::search::histogram::{RowStats, Totals, Units};
use crate::simd::{add_scaled, exp_of_negative, logistic_pair};

impl Outcomes {
    /// By how much steps may exceed those that a quadratic model of the log-loss can be trusted for.
    pub fn reach(&self) -> f64 {
        if self.loss == Loss::SquaredError { 1e6 } else { 1.0 }
    }

    /// Coefficients beyond this would take hundreds of capped steps to come back, so a solver drops them.
    pub fn farthest_start(&self) -> f64 {
        if self.loss == Loss::SquaredError { 1e4 } else { 30.0 }
    }

    /// Replaces the margins of the rows from `start` on by their gradients, and fills in `hessians`.
    ///
    /// Among three classes or more, those are the diagonal that best stands in for the whole matrix:
    /// exact where two classes compete, and where any number are equally likely.
    #[inline(always)]
    pub fn derivatives(&self, start: usize, margins: &mut [f64], hessians: &mut [f64]) {
        if self.n_outputs() > 1 {
            return self.class_derivatives(start, margins, hessians);
        }
        self.add_offsets(start, margins);
        let sums = self.by_class[0][start..].iter().zip(&self.by_class[1][start..]);
        let rows = margins.iter_mut().zip(hessians).zip(sums);
        match self.loss {
            Loss::LogLoss => {
                for ((margin, hessian), (negative, positive)) in rows {
                    let (unlikely, likely) = logistic_pair(*margin);
                    *margin = negative * likely - positive * unlikely;
                    *hessian = (negative + positive) * (likely * unlikely);
                }
            }
            Loss::SquaredError => {
                for ((margin, hessian), (a, b)) in rows {
                    (*margin, *hessian) = (a * *margin - b, *a);
                }
            }
            Loss::Poisson => {
                for ((margin, hessian), (a, b)) in rows {
                    *hessian = a * exp(*margin);
                    *margin = *hessian - b;
                }
            }
            Loss::Gamma => {
                for ((margin, hessian), (a, b)) in rows {
                    *hessian = b * exp(-*margin);
                    *margin = a - *hessian;
                }
            }
        }
    }

    #[inline(always)]
    fn class_derivatives(&self, start: usize, margins: &mut [f64], hessians: &mut [f64]) {
        let rows = margins.len() / self.n_outputs();
        self.probabilities(start, margins);
        let (masses, mut squares) = (self.masses(start, rows), vec![0.0; rows]);
        for shares in margins.chunks_exact(rows) {
            squares.iter_mut().zip(shares).for_each(|(sum, share)| *sum += share * share);
        }
        let runs = margins.chunks_exact_mut(rows).zip(hessians.chunks_exact_mut(rows));
        for ((shares, hessians), own) in runs.zip(&self.by_class) {
            let known = masses.iter().zip(&squares).zip(&own[start..]);
            for ((share, hessian), ((mass, squares), own)) in shares.iter_mut().zip(hessians).zip(known) {
                let rest = 1.0 - *share;
                let rivalry = ((squares - *share * *share) / (rest * rest + 1e-300)).clamp(0.0, 1.0);
                *hessian = mass * *share * rest * (1.0 + rivalry);
                *share = mass * *share - own;
            }
        }
    }

    /// Each row's weight in the log-loss.
    #[inline(always)]
    pub fn masses(&self, start: usize, rows: usize) -> Vec<f64> {
        let mut masses = vec![0.0; rows];
        for weights in &self.by_class {
            add_scaled(&mut masses, 1.0, &weights[start..]);
        }
        masses
    }

    /// Replaces the margins of three classes or more by their probabilities.
    #[inline(always)]
    pub fn probabilities(&self, start: usize, margins: &mut [f64]) {
        let totals = self.below_top(start, margins, |margin, odds| *margin = odds);
        for odds in margins.chunks_exact_mut(totals.len()) {
            odds.iter_mut().zip(&totals).for_each(|(odds, total)| *odds /= total);
        }
    }

    /// Lowers each row's margins by their largest, shows `visit` each with its exponential, and
    /// returns each row's sum of those.
    #[inline(always)]
    fn below_top(&self, start: usize, margins: &mut [f64], visit: impl Fn(&mut f64, f64)) -> Vec<f64> {
        self.add_offsets(start, margins);
        let rows = margins.len() / self.n_outputs();
        let (mut tops, mut totals) = (vec![f64::MIN; rows], vec![0.0; rows]);
        for margins in margins.chunks_exact(rows) {
            for (top, &margin) in tops.iter_mut().zip(margins) {
                *top = top.max(margin);
            }
        }
        for margins in margins.chunks_exact_mut(rows) {
            for ((margin, top), total) in margins.iter_mut().zip(&tops).zip(&mut totals) {
                *margin -= top;
                let odds = exp_of_negative(*margin);
                *total += odds;
                visit(margin, odds);
            }
        }
        totals
    }

    #[inline(always)]
    pub fn add_offsets(&self, start: usize, margins: &mut [f64]) {
        let rows = margins.len() / self.n_outputs();
        for (margins, offsets) in margins.chunks_exact_mut(rows).zip(&self.offsets) {
            add_scaled(margins, 1.0, &offsets[start..]);
        }
    }

    /// One output's derivatives of the rows from `start` on, in fixed point.
    #[inline(always)]
    pub fn quantize(&self, start: usize, units: Units, derivatives: [&[f64]; 2], stats: &mut [RowStats]) {
        let [gradients, hessians] = [&derivatives[0][..stats.len()], &derivatives[1][..stats.len()]];
        let weights = &self.weights[start..start + stats.len()];
        for index in 0..stats.len() {
            let exact =
                Totals { gradient: gradients[index], hessian: hessians[index], weight: weights[index] };
            stats[index] = units.quantize(exact, start + index);
        }
    }

    /// For two classes: replaces the margins of the rows from `start` on by their gradients, and fills
    /// in `stats`.
    #[inline(always)]
    pub fn differentiate(&self, start: usize, margins: &mut [f64], stats: &mut [RowStats]) {
        const RUN: usize = 512;
        let mut hessians = [0.0; RUN];
        for ((margins, stats), start) in
            margins.chunks_mut(RUN).zip(stats.chunks_mut(RUN)).zip((start..).step_by(RUN))
        {
            self.derivatives(start, margins, &mut hessians);
            self.quantize(start, self.units, [margins, &hessians], &mut stats[..margins.len()]);
        }
    }

    /// Replaces the margins of the rows from `start` on by terms that add up to their loss.
    #[inline(always)]
    pub fn losses(&self, start: usize, margins: &mut [f64]) {
        if self.n_outputs() > 1 {
            let mut logs = self.below_top(start, margins, |_, _| ());
            logs.iter_mut().for_each(|total| *total = total.ln());
            for (margins, own) in margins.chunks_exact_mut(logs.len()).zip(&self.by_class) {
                for ((margin, log), own) in margins.iter_mut().zip(&logs).zip(&own[start..]) {
                    *margin = own * (log - *margin);
                }
            }
            return;
        }
        self.add_offsets(start, margins);
        let rows = margins.iter_mut().zip(self.by_class[0][start..].iter().zip(&self.by_class[1][start..]));
        match self.loss {
            Loss::LogLoss => {
                for (margin, (negative, positive)) in rows {
                    let shared = ln_1p_up_to_one(exp_of_negative(-margin.abs()));
                    *margin = negative * (shared + margin.max(0.0)) + positive * (shared - margin.min(0.0));
                }
            }
            Loss::SquaredError => rows.for_each(|(margin, (a, b))| *margin *= a * *margin / 2.0 - b),
            Loss::Poisson => rows.for_each(|(margin, (a, b))| *margin = a * exp(*margin) - b * *margin),
            Loss::Gamma => rows.for_each(|(margin, (a, b))| *margin = a * *margin + b * exp(-*margin)),
        }
    }
}

/// The exponential, held at a size that sums can bear.
#[inline(always)]
fn exp(x: f64) -> f64 {
    let small = exp_of_negative(-x.abs());
    if x > 0.0 { (small + 1e-150).recip() } else { small }
}

/// `ln(1 + x)` for `0 <= x <= 1`, by the series of `2 atanh(x / (2 + x))`, which vectorises.
#[inline(always)]
fn ln_1p_up_to_one(x: f64) -> f64 {
    let ratio = x / (2.0 + x);
    let mut series = 0.0;
    for odd in [29.0, 27.0, 25.0, 23.0, 21.0, 19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * (ratio * ratio) + 2.0 / odd;
    }
    ratio * series
}
