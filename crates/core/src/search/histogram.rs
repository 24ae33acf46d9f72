//! Histogram kernels. Sums are in fixed point: exact, and so independent of their order.

use std::ops::{Add, AddAssign, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{i32x4, i32x16, i64x8, mask32x16, mask64x8};

use crate::simd::{lanewise, round_to_integer, vectorized};

/// The gradient, hessian and weight of a set of rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Totals {
    pub gradient: f64,
    pub hessian: f64,
    pub weight: f64,
}

impl Totals {
    /// The value that minimises the quadratic model of these rows' loss under the ridge penalty `lam`.
    pub fn newton_step(self, lam: f64) -> f64 {
        -self.gradient / (self.hessian + lam).max(1e-12)
    }

    /// Twice what that step gains.
    pub fn score(self, lam: f64) -> f64 {
        -self.gradient * self.newton_step(lam)
    }
}

impl Add for Totals {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (gradient, hessian) = (self.gradient + other.gradient, self.hessian + other.hessian);
        Self { gradient, hessian, weight: self.weight + other.weight }
    }
}

impl Sub for Totals {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + Self { gradient: -other.gradient, hessian: -other.hessian, weight: -other.weight }
    }
}

impl AddAssign for Totals {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// One row's gradient, hessian and weight in fixed point, and the gradient again: each kernel finds
/// the pair that it needs side by side.
pub(crate) type RowStats = [i32; 4];

/// What 1 stands for in each of the [`RowStats`].
pub(crate) type Units = Totals;

impl Units {
    /// The finest powers of two at which these totals of magnitudes fit, with room for rounding.
    pub fn fitting(bounds: Totals) -> Self {
        let unit = |bound: f64| (bound.max(1e-200).log2().ceil() - 30.0).exp2();
        Self { gradient: unit(bounds.gradient), hessian: unit(bounds.hessian), weight: unit(bounds.weight) }
    }

    /// `exact` in fixed point. Rounding at an offset that varies with `row` keeps the errors of
    /// equal rows from piling up.
    #[inline(always)]
    pub fn quantize(&self, exact: Totals, row: usize) -> RowStats {
        let offset = f64::from((row as u32).wrapping_mul(0x9E37_79B9) as i32 | 1) / 4_294_967_296.0;
        let fixed = |value: f64, unit: f64| round_to_integer(value * unit.recip() + offset);
        let gradient = fixed(exact.gradient, self.gradient);
        [gradient, fixed(exact.hessian, self.hessian), fixed(exact.weight, self.weight), gradient]
    }

    #[inline(always)]
    pub fn restore(&self, [gradient, hessian, weight, _]: RowStats) -> Totals {
        Totals {
            gradient: f64::from(gradient) * self.gradient,
            hessian: f64::from(hessian) * self.hessian,
            weight: f64::from(weight) * self.weight,
        }
    }
}

/// Sixteen sums that one vector instruction updates.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub(crate) struct Lanes(pub [i32; 16]);

impl Lanes {
    #[inline(always)]
    fn absorb<S: Simd>(&mut self, term: i32x16<S>) {
        (i32x16::from_slice(term.simd, &self.0) + term).store_slice(&mut self.0);
    }
}

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, term)| *sum = sum.wrapping_add(term));
    }
}

/// A histogram indexed by a byte, so that no update needs a bounds check.
pub(crate) type ByByte = [Lanes; 256];
pub(crate) const EMPTY: ByByte = [Lanes([0; 16]); 256];

/// A row's hessian in the lanes whose bit is set.
#[inline(always)]
fn hessian_lanes<S: Simd>(simd: S, bits: u16, stats: &RowStats) -> i32x16<S> {
    mask32x16::from_bitmask(simd, bits.into()).select(i32x16::splat(simd, stats[1]), i32x16::splat(simd, 0))
}

/// Gives each bin four copies where they fit, used in turn: consecutive updates of one place stall.
#[derive(Clone, Copy)]
struct Copies {
    count: usize,
    n_bins: usize,
}

impl Copies {
    fn new(n_bins: usize) -> Self {
        Self { count: if n_bins <= 64 { 4 } else { 1 }, n_bins }
    }

    /// Calls `visit` with each row and the place that it updates.
    #[inline(always)]
    fn each_place(self, rows: &[u32], bins: &[u8], mut visit: impl FnMut(usize, usize)) {
        let (fours, rest) = if self.count == 4 { rows.as_chunks::<4>() } else { (&[][..], rows) };
        for four in fours {
            for (copy, &row) in four.iter().enumerate() {
                visit(row as usize, usize::from(bins[row as usize] << 2) + copy);
            }
        }
        for &row in rest {
            visit(row as usize, usize::from(bins[row as usize].wrapping_mul(self.count as u8)));
        }
    }

    #[inline(always)]
    fn merged<T: Copy + AddAssign>(self, histogram: &[T]) -> Vec<T> {
        let mut merged = Vec::with_capacity(self.n_bins);
        for copies in histogram.chunks_exact(self.count).take(self.n_bins) {
            let mut sum = copies[0];
            copies[1..].iter().for_each(|&copy| sum += copy);
            merged.push(sum);
        }
        merged
    }
}

/// The totals of `rows` in each of `n_bins` bins.
pub(crate) fn totals_by_bin(
    rows: &[u32],
    bins: &[u8],
    n_bins: usize,
    stats: &[RowStats],
    units: &Units,
) -> Vec<Totals> {
    let copies = Copies::new(n_bins);
    vectorized!(simd => {
        let stats = &stats[..bins.len()];
        let mut histogram = [i32x4::splat(simd, 0); 256];
        copies.each_place(rows, bins, #[inline(always)] |row, place| histogram[place] += i32x4::from_slice(simd, &stats[row]));
        copies.merged(&histogram).into_iter().map(|sum| units.restore(sum.into())).collect()
    })
}

/// The last two sets of a first block hold every row, and their lanes carry the weight and the
/// gradient in place of a hessian. One update per row then serves everything.
pub(crate) const TOTALS_BITS: u16 = 0xC000;

/// Renews the `stale` entries of `by_block`, which ascend: per bin, the hessian of `rows` in each of the
/// block's sets. Set 0 of the first block holds every row.
pub(crate) fn set_hessians_by_bin(
    rows: &[u32],
    bins: &[u8],
    n_bins: usize,
    blocks: &[Vec<u16>],
    stale: &[usize],
    stats: &[RowStats],
    by_block: &mut [Vec<Lanes>],
) {
    // Two blocks a pass share the loads of each row, and still fit the first cache.
    let (pairs, odd) = stale.as_chunks::<2>();
    for &[a, b] in pairs {
        [by_block[a], by_block[b]] =
            block_histograms(rows, bins, n_bins, [&blocks[a], &blocks[b]], stats, a == 0);
    }
    for &last in odd {
        [by_block[last]] = block_histograms(rows, bins, n_bins, [&blocks[last]], stats, last == 0);
    }
}

/// The totals of each bin, read from its lanes in the first block.
pub(crate) fn totals_in_lanes(first_block: &[Lanes], units: &Units) -> Vec<Totals> {
    first_block.iter().map(|Lanes(sums)| units.restore([sums[15], sums[0], sums[14], 0])).collect()
}

fn block_histograms<const BLOCKS: usize>(
    rows: &[u32],
    bins: &[u8],
    n_bins: usize,
    blocks: [&[u16]; BLOCKS],
    stats: &[RowStats],
    first: bool,
) -> [Vec<Lanes>; BLOCKS] {
    let copies = Copies::new(n_bins);
    vectorized!(simd => {
        let (bins, stats) = (bins, &stats[..bins.len()]);
        let blocks: [&[u16]; BLOCKS] = lanewise(|block| &blocks[block][..bins.len()]);
        let (zero, totals_lanes) = (i32x16::splat(simd, 0), mask64x8::from_bitmask(simd, u64::from(first) << 7));
        let mut histograms = [EMPTY; BLOCKS];
        copies.each_place(rows, bins, #[inline(always)] |row, place| {
            let [_, hessian, weight, gradient] = stats[row];
            let hessians = i32x16::splat(simd, hessian);
            let with_totals = totals_lanes.select(pairs(simd, weight, gradient), hessians.bitcast()).bitcast();
            for block in 0..BLOCKS {
                let members = mask32x16::from_bitmask(simd, blocks[block][row].into());
                histograms[block][place].absorb(members.select(if block == 0 { with_totals } else { hessians }, zero));
            }
        });
        let mut merged = [const { Vec::new() }; BLOCKS];
        for (merged, histogram) in merged.iter_mut().zip(&histograms) {
            *merged = copies.merged(histogram);
        }
        merged
    })
}

/// `low` and `high` in alternate lanes. Neighbours in memory load as one.
#[inline(always)]
fn pairs<S: Simd>(simd: S, low: i32, high: i32) -> i64x8<S> {
    i64x8::splat(simd, i64::from(low as u32) | i64::from(high) << 32)
}

/// The hessian that each of the 16 sets in `first` shares with each of the 16 in `second`.
pub(crate) fn shared_hessians(first: &[u16], second: &[u16], stats: &[RowStats]) -> [Lanes; 16] {
    vectorized!(simd => {
        let mut histograms = [EMPTY; 2];
        for ((key, &bits), stats) in first.iter().zip(second).zip(stats) {
            let lanes = hessian_lanes(simd, bits, stats);
            histograms[0][usize::from(key & 255)].absorb(lanes);
            histograms[1][usize::from(key >> 8)].absorb(lanes);
        }
        let mut shared = [Lanes::default(); 16];
        sum_by_bit(&mut histograms[0], &mut shared[..8]);
        sum_by_bit(&mut histograms[1], &mut shared[8..]);
        shared
    })
}

/// Adds to `sums[bit]` the entries whose index has that bit set, using up `histogram`.
#[inline(always)]
pub(crate) fn sum_by_bit<T: Copy + AddAssign>(histogram: &mut [T; 256], sums: &mut [T]) {
    for bit in (0..8).rev() {
        let (clear, set) = histogram[..2 << bit].split_at_mut(1 << bit);
        let mut sum = sums[bit];
        for (clear, set) in clear.iter_mut().zip(set) {
            sum += *set;
            *clear += *set;
        }
        sums[bit] = sum;
    }
}

/// For each byte column and value, the gradient and hessian (in alternate lanes) of the rows in each of
/// the 8 sets that the byte of `bits` at `shift` marks.
pub(crate) fn set_pairs_by_byte<const COLUMNS: usize>(
    columns: [&[u8]; COLUMNS],
    bits: &[u16],
    shift: usize,
    stats: &[RowStats],
    histograms: &mut [ByByte; 2],
) {
    vectorized!(simd => {
        let columns: [&[u8]; COLUMNS] = lanewise(|column| &columns[column][..stats.len()]);
        let (bits, shift, zero) = (&bits[..stats.len()], shift, i64x8::splat(simd, 0));
        histograms[..COLUMNS].fill(EMPTY);
        for row in 0..stats.len() {
            let members = mask64x8::from_bitmask(simd, (bits[row] >> shift).into());
            let lanes: i32x16<_> = members.select(pairs(simd, stats[row][0], stats[row][1]), zero).bitcast();
            for column in 0..COLUMNS {
                histograms[column][usize::from(columns[column][row])].absorb(lanes);
            }
        }
    });
}

#[cfg(test)]
mod tests;
