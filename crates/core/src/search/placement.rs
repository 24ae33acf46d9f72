//! From a cut between bins to a split on real values.

use super::bins::Binned;
use super::decimal::shortest_between;
use super::scan::BinCut;
use crate::model::{Side, Split, Test};

/// A real split, and the rows of its node that go left.
pub(crate) struct Placed {
    pub split: Split,
    /// Ascending positions in the sample.
    pub left_rows: Vec<u32>,
}

impl Placed {
    /// The others of the node's ascending `rows`.
    pub fn right_rows(&self, rows: &[u32]) -> Vec<u32> {
        let mut lefts = self.left_rows.iter().peekable();
        rows.iter().copied().filter(|row| lefts.next_if_eq(&row).is_none()).collect()
    }
}

/// The rows of the two bins beside a threshold, ascending by value.
pub(crate) struct Window<'a> {
    /// `(value, position in the sample)`.
    pub rows: &'a [(f64, u32)],
    /// How many of them the bin edge sends left.
    pub edge: usize,
}

impl Window<'_> {
    /// Whether a finite threshold can send just the first `count` rows left.
    pub fn is_gap(&self, count: usize) -> bool {
        let (low, high) = (self.rows[count - 1].0, self.rows[count].0);
        low < high && high > f64::MIN
    }
}

/// Places `cut` in the node that holds `rows`. `refine` may move a threshold within its window, to
/// another gap between two different values, by returning how many of its rows go left.
pub(crate) fn place(
    binned: &Binned<'_>,
    cut: &BinCut,
    rows: &[u32],
    refine: impl Fn(&Window<'_>) -> usize,
) -> Placed {
    let projection = cut.projection.as_deref();
    let (layout, column) = cut.bins(binned);
    let feature = cut.feature as u32;
    let goes_left = |row: u32| cut.goes_left[usize::from(column[row as usize])];
    let missing = Side::left_if(cut.goes_left[layout.missing_bin()]);
    let special = layout.special().iter().zip(&cut.goes_left[layout.n_regular..]);
    let codes_left: Box<[f64]> = special.filter(|(_, left)| **left).map(|(&code, _)| code).collect();
    let mut left_rows = select(rows, goes_left);
    let test = if let Some([low, high]) = cut.boundary {
        let near = select(rows, |row| [low, high].contains(&column[row as usize]));
        let values = match projection {
            Some(sum) => near.iter().map(|&row| sum.sums[row as usize]).collect(),
            None => binned.values(cut.feature, &near),
        };
        let mut window: Vec<(f64, u32)> = values.into_iter().zip(near).collect();
        window.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let edge = window.partition_point(|&(_, row)| goes_left(row));
        let count = refine(&Window { rows: &window, edge });
        let mut moved: Vec<u32> = window[count.min(edge)..count.max(edge)].iter().map(|row| row.1).collect();
        moved.sort_unstable();
        if count < edge {
            left_rows.retain(|row| moved.binary_search(row).is_err());
        } else if count > edge {
            left_rows.extend(moved);
            left_rows.sort();
        }
        let (low, high) = (window[count - 1].0, window[count].0);
        let at = if layout.whole && low.fract() == 0.0 { low + 0.0 } else { shortest_between(low, high) };
        projection.map_or(Test::Threshold { feature, at, codes_left }, |sum| sum.test(at))
    } else if let Some(bins) = layout.level_bins() {
        let left: Box<[u32]> = (0..bins.len() as u32)
            .filter(|&level| cut.goes_left[usize::from(bins[level as usize])])
            .collect();
        if left.is_empty() { Test::IsMissing { feature } } else { Test::Categories { feature, left } }
    } else if codes_left.is_empty() {
        Test::IsMissing { feature }
    } else {
        Test::Codes { feature, left: codes_left }
    };
    Placed { split: Split::new(test, missing), left_rows }
}

/// The rows that pass, found without a branch that would be a coin toss.
#[inline(always)]
pub(crate) fn select(rows: &[u32], passes: impl Fn(u32) -> bool) -> Vec<u32> {
    let mut kept = vec![0; rows.len()];
    let mut count = 0;
    for &row in rows {
        kept[count] = row;
        count += usize::from(passes(row));
    }
    kept.truncate(count);
    kept
}
