//! Each column's best single cut, and how well it stands up to resampling.

use super::descent::Descent;
use super::params::{BoostParams, Boosting};
use crate::context::Context;
use crate::data::{Table, Target};
use crate::error::Result;
use crate::model::{Split, Test};
use crate::search::histogram::{RowStats, Totals, Units};
use crate::search::optimal::Solver;
use crate::search::placement::select;
use crate::settings::{at_least_one, within};

const MAX_RESAMPLES: usize = 10_000;

/// The settings of [`Screening::run`]. Features are positions in the table.
#[derive(Clone, Debug, PartialEq)]
pub struct Screening {
    /// The number of resamples.
    pub n_boot: usize,
    /// The ranks that count for [`Screened::top_k_freq`].
    pub top_k: usize,
    /// The least weight on each side of a cut.
    pub min_weight: f64,
    /// Per feature, the codes that lie off its scale.
    pub special_values: Vec<(usize, Vec<f64>)>,
    /// The numeric columns whose values are unordered codes.
    pub categorical: Vec<usize>,
    /// Fixes the resamples.
    pub seed: u64,
}

/// What is known of one column. A figure that does not exist is NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct Screened {
    /// The Newton gain of the best cut, less what grouping many levels gains on noise; 0 without a cut.
    pub gain: f64,
    /// The cut's threshold.
    pub threshold: f64,
    /// What the cut sends left, in words; empty without a cut.
    pub cut: String,
    /// The column's mean rank by gain over the resamples, 1 being the best. Ties share their ranks.
    pub rank_mean: f64,
    /// The share of the resamples in which it has a cut and fewer than `top_k` columns gain more.
    pub top_k_freq: f64,
    /// The interquartile range of its thresholds over the resamples.
    pub threshold_iqr: f64,
}

impl Screening {
    /// Screens every column, at the target's offsets if it has any.
    pub fn run(&self, table: &Table<'_>, target: &Target<'_>, context: &Context) -> Result<Vec<Screened>> {
        let Self { n_boot, top_k, min_weight, seed, .. } = *self;
        within("n_boot", n_boot, 0..=MAX_RESAMPLES)?;
        at_least_one("top_k", top_k)?;
        let stumps = BoostParams {
            boosting: Boosting::Backfitted { n_trees: 1, extra_stumps: 0, sweeps: 0, greedy: false },
            depth: 1,
            learning_rate: 1.0,
            lam: 1.0,
            min_weight,
            max_bins: 255,
            max_features: [1; 2],
            special_values: self.special_values.clone(),
            categorical: self.categorical.clone(),
            seed,
        };
        stumps.descend(table, target, context, |_, descent| {
            let mut random = fastrand::Rng::with_seed(seed);
            let width = descent.features.len();
            let (mut ranks, mut leads, mut thresholds) =
                (vec![0.0; width], vec![0.0; width], vec![Vec::new(); width]);
            for _ in 0..n_boot {
                let cuts = resampled_cuts(&descent, target, &mut random)?;
                let mut gains: Vec<f64> = cuts.iter().map(|cut| cut.0).collect();
                gains.sort_by(|a, b| b.total_cmp(a));
                for (feature, (gain, split)) in cuts.iter().enumerate() {
                    let ahead = gains.partition_point(|other| other > gain);
                    ranks[feature] += (ahead + 1 + gains.partition_point(|other| other >= gain)) as f64 / 2.0;
                    leads[feature] += f64::from(ahead < top_k && split.is_some());
                    thresholds[feature].extend(threshold(split));
                }
            }
            let cuts = best_cuts(&descent.solver(), &descent.rows)?;
            let screened = |(feature, (gain, split)): (usize, (f64, Option<Split>))| Screened {
                gain,
                threshold: threshold(&split).unwrap_or(f64::NAN),
                cut: split.map_or_else(String::new, |split| split.describe(0, &descent.schema.features)),
                rank_mean: ranks[feature] / n_boot as f64,
                top_k_freq: leads[feature] / n_boot as f64,
                threshold_iqr: interquartile_range(&mut thresholds[feature]),
            };
            Ok(cuts.into_iter().enumerate().map(screened).collect())
        })
    }
}

/// The gain and split of each feature's best cut.
fn best_cuts(solver: &Solver<'_>, rows: &[u32]) -> Result<Vec<(f64, Option<Split>)>> {
    let width = solver.binned.features.len();
    let best = |feature: usize| {
        let found = solver.best_tree(rows, &[feature], 1)?;
        Ok(found.map_or((0.0, None), |(gain, stump)| (gain, stump.split_at(0).cloned())))
    };
    solver.context.map(rows.len() * width, 0..width, best)?.into_iter().collect()
}

/// The best cuts when each independent row counts a Poisson number of times.
fn resampled_cuts(
    descent: &Descent<'_>,
    target: &Target<'_>,
    random: &mut fastrand::Rng,
) -> Result<Vec<(f64, Option<Split>)>> {
    let repeats = descent.binned.sample.rows.iter().map(|&row| target.repeats(row as usize));
    let counts: Vec<f64> = repeats.map(|repeats| poisson(repeats, random) / repeats).collect();
    let repeated = |(&stats, &count): (&RowStats, &f64)| {
        let Totals { gradient, hessian, weight } = descent.outcomes.units.restore(stats);
        Totals { gradient: gradient * count, hessian: hessian * count, weight: weight * count }
    };
    let exact = || descent.stats.iter().zip(&counts).map(repeated);
    let units = Units::fitting(exact().map(|row| Totals { gradient: row.gradient.abs(), ..row }).sum());
    let stats: Vec<RowStats> = exact().enumerate().map(|(row, totals)| units.quantize(totals, row)).collect();
    let rows = select(&descent.rows, |row| counts[row as usize] > 0.0);
    best_cuts(&Solver { stats: &stats, units, ..descent.solver() }, &rows)
}

/// For a large mean, the normal distribution stands in.
fn poisson(mean: f64, random: &mut fastrand::Rng) -> f64 {
    if mean > 32.0 {
        let normal = (0..12).map(|_| random.f64() - 0.5).sum::<f64>();
        return (mean + mean.sqrt() * normal).max(0.0);
    }
    let least = (-mean).exp();
    let products = std::iter::successors(Some(random.f64()), |product| Some(product * random.f64()));
    products.take_while(|&product| product > least).count() as f64
}

fn threshold(split: &Option<Split>) -> Option<f64> {
    match split.as_ref()?.test {
        Test::Threshold { at, .. } => Some(at),
        _ => None,
    }
}

fn interquartile_range(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    let Some(last) = values.len().checked_sub(1) else { return f64::NAN };
    let quantile = |share: f64| {
        let position = share * last as f64;
        let (low, high) = (values[position as usize], values[position.ceil() as usize]);
        if low == high { low } else { low * (1.0 - position.fract()) + high * position.fract() }
    };
    quantile(0.75) - quantile(0.25)
}
