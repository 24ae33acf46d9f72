//! Run-time choice of vector instructions, and the arithmetic that the kernels share.
//!
//! Kernels use fixed lane counts and no fused multiply-add, so every level gives the same bits.

use std::sync::LazyLock;

use fearless_simd::Level;

pub(crate) static LEVEL: LazyLock<Level> =
    LazyLock::new(|| match std::env::var("BETTERTREES_SIMD").as_deref() {
        Ok("portable") => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => Level::new().as_avx2().map_or(Level::baseline(), Level::Avx2),
        _ => Level::new(),
    });

/// Compiles the expression once per instruction set and runs the best one. Whatever it calls must
/// be `#[inline(always)]` to benefit.
macro_rules! vectorized {
    ($simd:ident => $body:expr) => { fearless_simd::dispatch!(*$crate::simd::LEVEL, $simd => $body) };
    ($body:expr) => { $crate::simd::vectorized!(_simd => $body) };
}
pub(crate) use vectorized;

/// Like `array::from_fn`, but always inlined, so that the loop gets the caller's instruction set.
#[inline(always)]
pub(crate) fn lanewise<T: Copy + Default, const N: usize>(lane: impl Fn(usize) -> T) -> [T; N] {
    let mut lanes = [T::default(); N];
    for (index, out) in lanes.iter_mut().enumerate() {
        *out = lane(index);
    }
    lanes
}

/// `later` if `moves`, else `place`, which is less; both are below 2^31.
///
/// A choice between a new value and the old one compiles to a masked store, which AMD's processors run
/// many times slower. The compiler does not see such a choice in a signed maximum.
#[inline(always)]
pub(crate) fn moved_on(place: u32, moves: bool, later: u32) -> u32 {
    (place as i32).max(std::hint::select_unpredictable(moves, later as i32, 0)) as u32
}

/// Adding this rounds a double below 2^51 to a whole number, which then fills its low bits.
const ROUND: f64 = 1.5 * (1u64 << 52) as f64;

/// The nearest integer, wrapping. Unlike a cast, which saturates, this vectorises.
#[inline(always)]
pub(crate) fn round_to_integer(value: f64) -> i32 {
    (value + ROUND).to_bits() as i32
}

/// `exp(x)` for `x <= 0`, within two ulps, without branches or calls so that loops vectorise.
#[inline(always)]
pub(crate) fn exp_of_negative(x: f64) -> f64 {
    const LN_2_HIGH: f64 = 6.931_471_803_691_238e-1;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    const TAYLOR: [f64; 14] = {
        let mut terms = [1.0; 14];
        let mut order = 1;
        while order < 14 {
            terms[order] = terms[order - 1] / order as f64;
            order += 1;
        }
        terms
    };
    let x = if x < -750.0 { -750.0 } else { x };
    let shifted = x * std::f64::consts::LOG2_E + ROUND;
    let power = shifted - ROUND;
    let r = x - power * LN_2_HIGH - power * LN_2_LOW;
    let square = r * r;
    let fourth = square * square;
    // Estrin's scheme: the groups of terms do not wait for each other.
    let four_terms = |first: usize| {
        (TAYLOR[first] + TAYLOR[first + 1] * r) + square * (TAYLOR[first + 2] + TAYLOR[first + 3] * r)
    };
    let tail = (four_terms(2) + fourth * four_terms(6)) + (fourth * fourth) * four_terms(10);
    let series = 1.0 + (r + square * tail);
    // The second factor takes the scale into the subnormal range, which these bits cannot reach.
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023 + 64) << 52);
    series * (scale * (0.5 / (1u64 << 63) as f64))
}

/// `(1 - p, p)` for `p = 1 / (1 + exp(-margin))`, each accurate even when tiny.
#[inline(always)]
pub(crate) fn logistic_pair(margin: f64) -> (f64, f64) {
    let odds = exp_of_negative(-margin.abs());
    let likelier = 1.0 / (1.0 + odds);
    // The odds are at most 1, so this picks them or 1 without a branch, which one row could not predict.
    let share = |is_likelier: bool| {
        let least = f64::from(u8::from(is_likelier));
        likelier * if odds > least { odds } else { least }
    };
    (share(margin <= 0.0), share(margin > 0.0))
}

/// The dot product over the shorter slice, summed in eight lanes.
#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<8>(), b[..length].as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    let mut total =
        ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
    for (a, b) in a_rest.iter().zip(b_rest) {
        total += a * b;
    }
    total
}

pub(crate) fn largest_magnitude(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| value.abs().max(most))
}

/// `sum += scale * term`.
#[inline(always)]
pub(crate) fn add_scaled(sum: &mut [f64], scale: f64, term: &[f64]) {
    for (sum, term) in sum.iter_mut().zip(term) {
        *sum += scale * term;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_matches_the_standard_library() {
        for step in 0..80_000 {
            let x = -f64::from(step) * 0.009_91;
            let error = exp_of_negative(x).to_bits().abs_diff(x.exp().to_bits());
            assert!(error <= 2, "exp({x}) is {error} ulps off");
        }
        assert_eq!(exp_of_negative(f64::NEG_INFINITY), 0.0);
    }
}
