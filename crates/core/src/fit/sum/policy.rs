//! The one fixed rule of the corrective search. It reads the budget, the class totals and the size of
//! the effects found so far, and nothing else about a table.

use crate::data::{Loss, Target};
use crate::search::scan::grouping_charge;

/// Coefficients this large are as far as the quadratic model of a cut is believed.
pub(super) const MAX_STEP: f64 = 4.0;

/// How a search with a given budget spends its effort.
#[derive(Clone, Copy, Debug)]
pub(super) struct Policy {
    pub budget: usize,
    /// The number of classes; 0 for numbers.
    classes: usize,
}

impl Policy {
    pub fn new(budget: usize, target: &Target<'_>) -> Self {
        Self { budget, classes: target.classes.len() }
    }

    fn cuts(self) -> f64 {
        self.budget as f64
    }

    /// Each cut of a small budget matters more and costs less, so it gets more search.
    fn is_small(self) -> bool {
        self.budget <= 12
    }

    /// A large budget fills up in long rounds, and ends with cuts that matter little.
    fn is_large(self) -> bool {
        self.budget > 16
    }

    /// The draws that the search runs on. A few cuts cannot use the evidence in many more, and the
    /// common class adds little once it far outnumbers the rare one.
    pub fn sample_size(self, target: &Target<'_>) -> f64 {
        let total: f64 = target.totals.iter().sum();
        let commonest = target.totals.iter().copied().fold(0.0, f64::max);
        let rare = if target.loss == Loss::LogLoss { total - commonest } else { total.max(1e9) };
        let for_budget = (768.0 * self.cuts()).clamp(12_288.0, 20_480.0 + 128.0 * self.cuts());
        let for_rare_class = (rare * (self.cuts() / 3.0).max(5.0)).max(4096.0);
        let size = for_budget.min(for_rare_class) * if self.is_small() { 2.0 } else { 1.0 };
        // A row costs in proportion to the classes, and says more too.
        let size = size / (self.classes as f64 / 4.0).clamp(1.0, 2.0);
        size.max(total / 8.0).min(262_144.0)
    }

    /// With the missing bin, 63 is what the fastest histogram kernel holds. A chosen threshold is
    /// refined on the raw values, so only large budgets have a use for more.
    pub fn max_bins(self) -> usize {
        if self.budget <= 64 { 63 } else { 127 }
    }

    /// How far the classes are moved from their true ratio (0) toward equal weight (1). Ranking does
    /// not care about the ratio, but evidence is used best at the true one, which large budgets need.
    pub fn balance(self) -> f64 {
        if self.classes == 2 { (8.0 / self.cuts()).min(0.75) } else { 0.0 }
    }

    /// The share that ranking has, beside the log-loss, in choosing among the best few cuts. It
    /// matters while a model has few distinct scores.
    pub fn ranking_share(self) -> f64 {
        if self.is_small() && self.classes == 2 { (6.0 / self.cuts()).min(1.0) } else { 0.0 }
    }

    /// The size to grow to before the weakest cuts are dropped.
    pub fn peak(self) -> usize {
        self.budget + (self.budget.saturating_sub(8) / 3).clamp(2, 8)
    }

    /// The cuts that one screening may add to a model of `size`. Screening costs in proportion to
    /// the size, so this keeps the cost per cut level.
    pub fn cuts_per_round(self, size: usize) -> usize {
        match self.budget {
            _ if self.is_small() => 1,
            ..=32 => 1 + size / 3,
            _ => 1 + size / 2,
        }
    }

    /// The net gain that the other cuts of a round must reach, given those of its candidates, best first.
    /// In a long round, one or two outstanding cuts do not set the bar.
    pub fn contender_floor(self, mut nets: impl Iterator<Item = f64>) -> f64 {
        let leader = if self.is_large() { nets.take(3).last() } else { nets.next() };
        let share = if self.is_small() { 0.4 } else { (640.0 / self.cuts().powi(2)).clamp(0.15, 0.6) };
        leader.map_or(0.0, |net| net * share)
    }

    /// A cut that was scored anew is taken at once if it has this share of the best stale gain.
    pub fn lazy_share(self) -> f64 {
        if self.is_large() { 0.7 } else { 0.8 }
    }

    /// The share of a new root's net gain that its feature's next threshold is expected to bring.
    /// Scoring that in the same round costs little, and spares long searches some rounds.
    pub fn encore_share(self) -> Option<f64> {
        (self.budget > 32).then_some(0.15)
    }

    /// The `(leaf, feature)` pairs that get the exact gain in a round that may add `cuts`, after rounds
    /// that added about `recent` each.
    pub fn shortlist(self, cuts: usize, recent: usize) -> usize {
        match self.budget {
            _ if self.is_small() => 8,
            ..=32 => 5 + cuts * 3 / 2,
            _ => 5 + cuts.min(4 + 3 * recent) * 7 / 10,
        }
    }

    /// The net gain for which a round is worth its cost, which grows with the square of the model's `size`.
    pub fn least_round_gain(self, size: usize) -> f64 {
        if self.is_large() { 4.0 * (size as f64 / 56.0).powi(2).max(1.0) } else { 0.0 }
    }

    /// What a cut pays for choosing among `thresholds` or grouping `levels`, and for its depth. A
    /// further threshold on a feature in use pays little, because it mostly smooths a known effect.
    pub fn charge(self, deep: bool, thresholds: usize, levels: u32, in_use: bool) -> f64 {
        let search = match levels {
            0 => (if in_use { 0.1 } else { 0.5 }) * (thresholds.max(1) as f64).ln(),
            _ => grouping_charge(levels),
        };
        // Each further class has a step of its own, which gains about 1 from noise and costs as much again.
        let freedom = self.classes.max(2) as f64 - 1.0;
        0.25 + 2.0 * (freedom - 1.0)
            + search * freedom.sqrt()
            + if deep { (3.0 + 64.0 / self.cuts()).min(8.0) } else { 0.0 }
    }

    /// Much data lets noise pass a charge with effects too small to matter. So a cut must also explain
    /// a set share of the `information` (the hessian at the base), or gain more than chance allows.
    /// Larger budgets have room for finer steps in a known effect.
    pub fn least_gain(self, information: f64, deep: bool, in_use: bool) -> f64 {
        let finer = (6.0 / self.cuts()).clamp(0.1, 0.25);
        (information / 200.0).min(12.0) * if in_use && !deep { finer } else { 1.0 }
    }

    /// The ridge penalty that suits a model with these steps: small where effects are strong, large
    /// where they are weak. Two imagined steps of 0.5 steady it, and the fine detail that a large
    /// budget adds does not count. It stays below the hessian of a cut: steps that it shrank too far would
    /// raise it further, until only copies of one cut could gain.
    pub fn lam(coefficients: &[Vec<f64>], information: f64) -> f64 {
        let cuts = (coefficients[0].len() - 1).min(64);
        let size = |cut: usize| {
            let squares: f64 = coefficients.iter().map(|own| own[cut].powi(2)).sum();
            (squares / (coefficients.len() - 1).max(1) as f64).sqrt()
        };
        let typical = ((1..=cuts).map(size).sum::<f64>() + 1.0) / (cuts + 2) as f64;
        (2.0 / (typical * typical))
            .clamp(if coefficients.len() > 1 { 0.25 } else { 1.0 }, (information / 8.0).clamp(1.0, 150.0))
    }
}
