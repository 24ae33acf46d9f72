//! A threshold's best place among the raw values, given the cuts below it.

use super::axis::{minus, plus};
use super::{MAX_DEPTH, Plan, Solver};
use crate::search::histogram::RowStats;
use crate::search::placement::Window;

/// Nodes are numbered from 1, with the children of `n` at `2n` and `2n + 1`.
type ByNode = [RowStats; 2 << MAX_DEPTH];

/// How many rows of `window` go left of the root of `plan` in the tree that is worth most.
pub(super) fn best_gap(solver: &Solver<'_>, plan: &Plan, rows: &[u32], window: &Window<'_>) -> usize {
    let Solver { binned, stats, units, rules, .. } = solver;
    if !(1..window.rows.len()).any(|count| count != window.edge && window.is_gap(count)) {
        return window.edge;
    }
    let side = |plan: &Plan, row: u32| {
        usize::from(!plan.cut.goes_left[usize::from(binned.columns[plan.cut.feature][row as usize])])
    };
    let leaf = |row: u32, first_side: usize| {
        let (mut node, mut below) = (2 + first_side, &plan.children[first_side]);
        while let Some(plan) = below {
            let side = side(plan, row);
            (node, below) = (2 * node + side, &plan.children[side]);
        }
        node
    };
    let mut totals = ByNode::default();
    if plan.children.iter().all(Option::is_none) {
        [totals[2], totals[3]] = plan.cut.sides.map(|side| units.quantize(side, 0));
    } else {
        for &row in rows {
            let leaf = leaf(row, side(plan, row));
            totals[leaf] = plus(totals[leaf], stats[row as usize]);
        }
    }
    let leaves: Vec<usize> = (0..totals.len()).filter(|&node| totals[node][2] > 0).collect();
    let worth = |totals: &ByNode| -> f64 {
        let each = leaves.iter().map(|&leaf| units.restore(totals[leaf]));
        let allowed = |weight: f64| weight >= rules.min_weight && weight > 0.0;
        each.map(|leaf| if allowed(leaf.weight) { rules.score(leaf) } else { f64::NEG_INFINITY }).sum()
    };
    let move_to = |totals: &mut ByNode, row: u32, side: usize| {
        let (from, to) = (leaf(row, 1 - side), leaf(row, side));
        totals[from] = minus(totals[from], stats[row as usize]);
        totals[to] = plus(totals[to], stats[row as usize]);
    };
    let mut best = (worth(&totals), window.edge);
    window.rows[..window.edge].iter().for_each(|&(_, row)| move_to(&mut totals, row, 1));
    for count in 1..window.rows.len() {
        move_to(&mut totals, window.rows[count - 1].1, 0);
        if window.is_gap(count) {
            let worth = worth(&totals);
            best = if worth > best.0 { (worth, count) } else { best };
        }
    }
    best.1
}
