//! The rounds of the corrective search: grow past the budget, then drop the weakest cuts.

use std::sync::Arc;

use super::bundles::{Bundle, bundle};
use super::gain::Candidate;
use super::grower::Grower;
use super::local::Local;
use super::overlaps::Overlaps;
use super::ranking::evidence;
use super::screen::{precedence, screen};
use super::sketch::Leaf;
use crate::data::Loss;
use crate::error::Result;

/// A prospect gets the exact gain only if the screen gave it about this share of the best one's.
const HOPEFUL_SHARE: f64 = 0.3;

/// The most cuts among which ranking decides.
const CONTENDERS: usize = 6;

pub(super) fn search(grower: &Grower<'_>) -> Result<Local> {
    let (policy, lam) = (grower.policy, grower.params.lam);
    let mut local = Local::new(grower, grower.empty_sketch(), lam)?;
    let directions =
        grower.params.directions(grower.binned, grower.features, policy.max_bins(), grower.context);
    let bundles = bundle(grower.binned, grower.context)?;
    let mut recent = 1;
    while local.sketch.spent(grower) < policy.peak() && !local.sketch.separates(grower) {
        let size = local.sketch.spent(grower);
        let cuts = policy.cuts_per_round(size).min(policy.peak() - size);
        let least = policy.least_round_gain(size);
        let mut waiting = local.shortlist(grower, &bundles, policy.shortlist(cuts, recent), least)?;
        if let Some(directions) = &directions {
            waiting.extend(local.oblique_candidates(grower, directions)?);
            rank(&mut waiting);
        }
        if waiting.is_empty() {
            break;
        }
        let gained = local.add_best(grower, waiting, cuts)?;
        let exhausted = gained < least && !local.has_drifted(grower);
        recent = (recent + local.sketch.spent(grower) - size).div_ceil(2);
        local = Local::new(grower, local.sketch, lam)?;
        grower.context.report(local.sketch.len() * policy.budget / policy.peak());
        if exhausted {
            break;
        }
    }
    while let Some(cut) = local.cut_to_drop(grower)? {
        local.remove(grower, cut);
        if local.has_drifted(grower) {
            local = Local::new(grower, local.sketch, lam)?;
        }
    }
    // The last estimate of the noise in numbers dates from before the last refit.
    if grower.outcomes.loss == Loss::LogLoss { Ok(local) } else { Local::new(grower, local.sketch, lam) }
}

impl Local {
    /// The best cut of each `(leaf, feature)`, by descending net gain.
    pub fn candidates(&self, grower: &Grower<'_>, pairs: &[(Leaf, usize)]) -> Result<Vec<Candidate>> {
        let mut leaves: Vec<Leaf> = pairs.iter().map(|pair| pair.0).collect();
        leaves.sort_unstable();
        leaves.dedup();
        let (context, sampled) = (grower.context, grower.binned.sample.len());
        let rows =
            context.map(sampled * leaves.len() / 4, &leaves, |&leaf| Arc::new(self.sketch.rows(leaf)))?;
        let found =
            context.map(4 * sampled * pairs.len() * self.outputs.len(), pairs, |&(leaf, feature)| {
                self.best_cut(
                    grower,
                    leaf,
                    &rows[leaves.binary_search(&leaf).ok()?],
                    feature,
                    Overlaps::default(),
                )
            })?;
        let mut found: Vec<Candidate> = found.into_iter().flatten().collect();
        rank(&mut found);
        Ok(found)
    }

    /// The cuts that pay, best first, among the `count` best prospects, and among the next ones unless
    /// those promise more than `enough` together.
    fn shortlist(
        &self,
        grower: &Grower<'_>,
        bundles: &[Bundle],
        count: usize,
        enough: f64,
    ) -> Result<Vec<Candidate>> {
        let prospects = screen(grower, bundles, self, 4 * count)?;
        let floor = prospects.first().map_or(0.0, |best| best.net * HOPEFUL_SHARE - 8.0);
        let hopeful = prospects
            .iter()
            .take(count)
            .filter(|prospect| prospect.net >= floor.min(prospects[0].net))
            .count();
        let pairs: Vec<_> = prospects.iter().map(|prospect| (prospect.leaf, prospect.feature)).collect();
        let mut found = Vec::new();
        for pairs in [&pairs[..hopeful], &pairs[hopeful..]] {
            found.extend(self.candidates(grower, pairs)?.into_iter().filter(|cut| cut.net() > 0.0));
            if found.iter().map(Candidate::net).sum::<f64>() > enough {
                break;
            }
        }
        rank(&mut found);
        Ok(found)
    }

    /// Adds up to `count` of the `waiting` cuts, and returns their net gain. Each but the first is scored
    /// anew before it is taken.
    fn add_best(&mut self, grower: &Grower<'_>, mut waiting: Vec<Candidate>, count: usize) -> Result<f64> {
        let floor = grower.policy.contender_floor(waiting.iter().map(Candidate::net));
        waiting.retain(|candidate| candidate.net() >= floor);
        let contenders = &waiting[..waiting.len().min(CONTENDERS)];
        let first = choose(grower, contenders, |candidate| {
            let forgone = (candidate.cost - 1) as f64 * candidate.net();
            (candidate.gain, self.sketch.auc_with(grower, candidate), candidate.charge + forgone)
        })?;
        let mut next = Some(waiting.remove(first));
        let (goal, mut gained) = (self.sketch.spent(grower) + count, 0.0);
        while let Some(chosen) = next.take() {
            self.add(grower, &chosen);
            gained += chosen.net();
            if self.sketch.spent(grower) >= goal || self.has_drifted(grower) {
                break;
            }
            let room_for_a_tree = grower.params.allows(0, self.sketch.n_trees());
            waiting.retain(
                |other| if other.leaf.is_some() { other.leaf != chosen.leaf } else { room_for_a_tree },
            );
            let is_root = chosen.leaf.is_none();
            if let Some(share) = grower.policy.encore_share().filter(|_| is_root && room_for_a_tree) {
                let encore =
                    Candidate { gain: chosen.charge + share * (chosen.gain - chosen.charge), ..chosen };
                waiting.insert(waiting.partition_point(|other| other.net() > encore.net()), encore);
            }
            while next.is_none() && !waiting.is_empty() {
                grower.context.checkpoint()?;
                let again = self.rescored(grower, waiting.remove(0));
                let Some(again) = again.filter(|again| again.net() >= floor) else { continue };
                match waiting.partition_point(|other| other.net() * grower.policy.lazy_share() > again.net())
                {
                    0 => next = Some(again),
                    rank => waiting.insert(rank, again),
                }
            }
        }
        Ok(gained)
    }

    /// A terminal cut that no longer pays, or the one to miss least while the budget is exceeded.
    fn cut_to_drop(&self, grower: &Grower<'_>) -> Result<Option<usize>> {
        grower.context.checkpoint()?;
        let cost = |cut: usize| self.sketch.cost(grower, cut) as f64;
        let net = |cut: usize| (self.worth(cut) - self.sketch.cuts[cut].charge) / cost(cut);
        let mut cuts = self.sketch.terminal_cuts();
        cuts.sort_by(|&a, &b| net(a).total_cmp(&net(b)));
        cuts.truncate(CONTENDERS);
        if self.sketch.spent(grower) <= grower.policy.budget || net(cuts[0]) < 0.0 {
            return Ok(cuts.first().copied().filter(|&cut| net(cut) < 0.0));
        }
        let chosen = choose(grower, &cuts, |&cut| {
            let refund = self.sketch.cuts[cut].charge + (cost(cut) - 1.0) * net(cut);
            (-self.worth(cut), self.sketch.auc(grower, &self.without(cut)[0]), -refund)
        })?;
        Ok(Some(cuts[chosen]))
    }
}

fn rank(candidates: &mut [Candidate]) {
    candidates.sort_by_key(|candidate| precedence(candidate.net(), candidate.cut.feature, candidate.leaf));
}

/// The best of `moves`, which come by descending net gain, once ranking has its share in the verdict.
/// `judge` gives a move's gain, the AUC that it leaves, and its charge.
fn choose<T: Sync>(
    grower: &Grower<'_>,
    moves: &[T],
    judge: impl Fn(&T) -> (f64, f64, f64) + Sync,
) -> Result<usize> {
    let share = grower.policy.ranking_share();
    if share == 0.0 || moves.len() == 1 {
        return Ok(0);
    }
    let merits = grower.context.map(4 * grower.binned.sample.len() * moves.len(), moves, |chosen| {
        let (gain, auc, charge) = judge(chosen);
        (1.0 - share) * gain + share * evidence(grower, auc) - charge
    })?;
    Ok((0..moves.len()).fold(0, |best, index| if merits[index] > merits[best] { index } else { best }))
}
