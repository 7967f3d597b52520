//! Arithmetic on slices, compiled for several instruction sets and chosen at run time.

use pulp::{Simd, WithSimd};

use crate::ahead::{LINE, fetch};
use crate::arch::arch;

/// Runs `work` with the machine's widest vector instructions enabled.
///
/// Only inlined code benefits, so mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    arch().dispatch(work)
}

/// The inner product of two slices of one length.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    dot_fetching::<0>(a, b)
}

/// As [`dot`], while asking for the values `AHEAD` places on from `a`, if that is not zero.
#[inline]
pub(crate) fn dot_fetching<const AHEAD: usize>(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a, const AHEAD: usize>(&'a [f64], &'a [f64]);
    impl<const AHEAD: usize> WithSimd for Dot<'_, AHEAD> {
        type Output = f64;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let ((a, a_rest), (b, b_rest)) = (S::as_simd_f64s(self.0), S::as_simd_f64s(self.1));
            let ((a_fours, a), (b_fours, b)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
            let mut sums = [simd.splat_f64s(0.0); 4];
            for (a, b) in a_fours.iter().zip(b_fours) {
                for place in (0..if AHEAD > 0 { 4 * S::F64_LANES } else { 0 }).step_by(LINE) {
                    fetch(a.as_ptr().cast::<f64>().wrapping_add(AHEAD + place));
                }
                for k in 0..4 {
                    sums[k] = simd.mul_add_e_f64s(a[k], b[k], sums[k]);
                }
            }
            let mut sum =
                simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
            for (&a, &b) in a.iter().zip(b) {
                sum = simd.mul_add_e_f64s(a, b, sum);
            }
            a_rest.iter().zip(b_rest).fold(simd.reduce_sum_f64s(sum), |sum, (a, b)| sum + a * b)
        }
    }
    assert_eq!(a.len(), b.len());
    if a.len() < 8 {
        return a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b);
    }
    arch().dispatch(Dot::<AHEAD>(a, b))
}

/// The sum of the `terms`, in whichever order is quickest on this machine.
#[inline(always)]
pub fn sum(terms: impl Iterator<Item = f64>) -> f64 {
    vectorized(
        #[inline(always)]
        || {
            let mut sum = 0.0_f64;
            for term in terms {
                sum = sum.algebraic_add(term);
            }
            sum
        },
    )
}

/// The Euclidean length.
pub fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// Replaces each `out[i]` by `f(out[i], with[i])`.
#[inline(always)]
pub fn update<T: Copy>(out: &mut [f64], with: &[T], f: impl Fn(f64, T) -> f64) {
    assert_eq!(out.len(), with.len());
    vectorized(
        #[inline(always)]
        || {
            for (out, &with) in out.iter_mut().zip(with) {
                *out = f(*out, with);
            }
        },
    );
}

/// Adds `factor * a` to `out`.
pub fn add_scaled(out: &mut [f64], factor: f64, a: &[f64]) {
    if out.len() < 8 {
        return out.iter_mut().zip(a).for_each(|(out, a)| *out += factor * a);
    }
    update(out, a, move |out, a| out + factor * a);
}

/// The sum of two vectors, in the storage of the first.
pub fn add(mut a: Vec<f64>, b: Vec<f64>) -> Vec<f64> {
    add_scaled(&mut a, 1.0, &b);
    a
}

/// The position of the first value that `is_wanted`. It is quick when there is none.
#[inline(always)]
pub fn first(values: &[f64], is_wanted: impl Fn(f64) -> bool) -> Option<usize> {
    let count = vectorized(
        #[inline(always)]
        || {
            let mut count = 0_usize;
            for &value in values {
                count += usize::from(is_wanted(value));
            }
            count
        },
    );
    if count == 0 { None } else { values.iter().position(|&value| is_wanted(value)) }
}

/// The least and the greatest value. Both are NaN if any value is.
pub fn range(values: &[f64]) -> (f64, f64) {
    struct Range<'a>(&'a [f64]);
    impl WithSimd for Range<'_> {
        type Output = (f64, f64);
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> (f64, f64) {
            let (head, rest) = S::as_simd_f64s(self.0);
            let [mut low, mut high, mut sizes] =
                [f64::INFINITY, f64::NEG_INFINITY, 0.0].map(|start| simd.splat_f64s(start));
            for &lanes in head {
                (low, high) = (simd.min_f64s(low, lanes), simd.max_f64s(high, lanes));
                sizes = simd.add_f64s(sizes, simd.abs_f64s(lanes));
            }
            if simd.reduce_sum_f64s(sizes).is_nan() || rest.iter().any(|value| value.is_nan()) {
                return (f64::NAN, f64::NAN);
            }
            let ends = (simd.reduce_min_f64s(low), simd.reduce_max_f64s(high));
            rest.iter().fold(ends, |(low, high), &value| (low.min(value), high.max(value)))
        }
    }
    arch().dispatch(Range(values))
}

/// The position of the largest value, if that is above zero. No value may be NaN.
pub fn largest_positive(values: &[f64]) -> Option<usize> {
    struct Largest<'a>(&'a [f64]);
    impl WithSimd for Largest<'_> {
        type Output = Option<usize>;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> Option<usize> {
            let (head, rest) = S::as_simd_f64s(self.0);
            let (pairs, odd) = head.as_chunks::<2>();
            let mut most = [simd.splat_f64s(0.0); 2];
            for pair in pairs {
                most = [simd.max_f64s(most[0], pair[0]), simd.max_f64s(most[1], pair[1])];
            }
            for &lanes in odd {
                most[0] = simd.max_f64s(most[0], lanes);
            }
            let most = simd.reduce_max_f64s(simd.max_f64s(most[0], most[1]));
            let most = rest.iter().fold(most, |most, &v| if v > most { v } else { most });
            if most <= 0.0 {
                return None;
            }
            // A sum has no branch to mispredict, and is the position unless the largest is tied.
            let mut sum = 0_usize;
            for (i, &v) in self.0.iter().enumerate() {
                sum += if v == most { i } else { 0 };
            }
            if self.0.get(sum) == Some(&most) {
                return Some(sum);
            }
            self.0.iter().position(|&v| v == most)
        }
    }
    arch().dispatch(Largest(values))
}

/// `exp(x)` as a fraction `(numerator, denominator)`, for `x` held within ±700.
///
/// This is the (5, 5) Padé approximant after range reduction, with a relative error under 2e-15.
/// It has no branch, so loops over it vectorise, and callers that divide anyway pay for one
/// division, not two.
#[inline(always)]
pub fn exp_fraction(x: f64) -> (f64, f64) {
    // Adding this rounds to a whole number, and leaves its biased exponent in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0 + 1023.0;
    const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    let x = x.clamp(-700.0, 700.0);
    let rounded = x * std::f64::consts::LOG2_E + ROUNDER;
    let whole = rounded - ROUNDER;
    let r = (x - whole * LN_2_HIGH) - whole * LN_2_LOW;
    let square = r * r;
    let even = 1.0 + square * (1.0 / 9.0 + square * (1.0 / 1008.0));
    let odd = r * (0.5 + square * (1.0 / 72.0 + square * (1.0 / 30240.0)));
    (f64::from_bits(rounded.to_bits() << 52) * (even + odd), even - odd)
}

/// `ln(1 + numerator / denominator)` for a fraction from 0 to 1, without a branch. It is the series
/// for `2 atanh(s)`, where `s` is at most a third.
#[inline(always)]
pub fn ln_1p_fraction((numerator, denominator): (f64, f64)) -> f64 {
    let s = numerator / (numerator + 2.0 * denominator);
    let mut sum = 0.0;
    for k in (0..16).rev() {
        sum = sum * (s * s) + 2.0 / f64::from(2 * k + 1);
    }
    s * sum
}

/// `exp(x)` as `above / below`, in single precision; see [`exp_fraction`].
#[derive(Clone, Copy, Debug)]
pub struct Growth {
    /// The numerator.
    pub above: f32,
    /// The denominator.
    pub below: f32,
    /// `above - below`, which keeps its relative accuracy when `x` is near zero.
    pub excess: f32,
}

impl Growth {
    /// Up to this size, the (3, 3) Padé approximant needs no range reduction.
    const SMALL: f32 = 0.45;

    #[inline(always)]
    fn of_small(x: f32) -> Self {
        let square = x * x;
        let even = square.algebraic_mul(0.1).algebraic_add(1.0);
        let excess = x * square.algebraic_mul(1.0 / 60.0).algebraic_add(1.0);
        let [above, below] = [0.5, -0.5].map(|half| excess.algebraic_mul(half).algebraic_add(even));
        Self { above, below, excess }
    }

    #[inline(always)]
    fn of(x: f32) -> Self {
        const ROUNDER: f32 = 12_582_912.0 + 127.0;
        let x = x.clamp(-60.0, 60.0);
        let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
        let power = f32::from_bits(rounded.to_bits() << 23);
        let Self { above, below, excess } =
            Self::of_small(x - (rounded - ROUNDER) * std::f32::consts::LN_2);
        Self { above: power * above, below, excess: (power - 1.0) * above + excess }
    }

    /// Replaces each `out[i]` by `f(its growth, a[i], b[i])`. It is held within ±60 first.
    #[inline(always)]
    pub fn update(out: &mut [f32], a: &[f32], b: &[f32], f: impl Fn(Self, f32, f32) -> f32) {
        let largest = vectorized(
            #[inline(always)]
            || {
                let mut largest = 0;
                for x in &*out {
                    largest = x.abs().to_bits().max(largest);
                }
                f32::from_bits(largest)
            },
        );
        if largest <= Self::SMALL {
            update_single(
                out,
                a,
                b,
                #[inline(always)]
                |x, a, b| f(Self::of_small(x), a, b),
            );
        } else {
            update_single(
                out,
                a,
                b,
                #[inline(always)]
                |x, a, b| f(Self::of(x), a, b),
            );
        }
    }
}

/// `exp(x) - 1` as a fraction, in single precision, for `x` held within ±60.
#[inline(always)]
pub fn exp_m1_fraction(x: f32) -> (f32, f32) {
    let Growth { below, excess, .. } = Growth::of(x);
    (excess, below)
}

/// Replaces each `out[i]` by `f(out[i], a[i], b[i])`, in single precision.
#[inline(always)]
pub fn update_single(out: &mut [f32], a: &[f32], b: &[f32], f: impl Fn(f32, f32, f32) -> f32) {
    assert!(out.len() == a.len() && out.len() == b.len());
    vectorized(
        #[inline(always)]
        || {
            for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
                *out = f(*out, a, b);
            }
        },
    );
}

/// `y - Σ factor · column` with the rounding error of twice the precision (Ogita, Rump and Oishi's
/// Dot2).
pub fn exact_residuals<'a>(y: &[f64], terms: impl Iterator<Item = (f64, &'a [f64])>) -> Vec<f64> {
    let (mut sums, mut lost) = (y.to_vec(), vec![0.0; y.len()]);
    for (factor, column) in terms {
        vectorized(
            #[inline(always)]
            || {
                for ((sum, lost), x) in sums.iter_mut().zip(&mut lost).zip(column) {
                    let product = -x * factor;
                    let next = *sum + product;
                    let kept = next - *sum;
                    *lost += (-x).mul_add(factor, -product)
                        + ((*sum - (next - kept)) + (product - kept));
                    *sum = next;
                }
            },
        );
    }
    add(sums, lost)
}

/// Takes out of `v` its parts along the orthonormal `basis`, and returns their sizes.
pub fn orthogonalize(v: &mut [f64], basis: &[Vec<f64>]) -> Vec<f64> {
    let mut parts = vec![0.0; basis.len()];
    // One sweep leaves an error in proportion to what it cancelled; a second removes that.
    for _ in 0..2 {
        for (part, q) in parts.iter_mut().zip(basis) {
            let along = dot(q, v);
            add_scaled(v, -along, q);
            *part += along;
        }
    }
    parts
}

/// Scales `v` to length 1, unless it is zero, and returns the length that it had.
pub fn normalize(v: &mut [f64]) -> f64 {
    let length = norm(v);
    if length > 0.0 {
        v.iter_mut().for_each(|v| *v /= length);
    }
    length
}

/// An orthonormal basis for the span of independent `vectors`.
pub fn orthonormal(vectors: impl IntoIterator<Item = Vec<f64>>) -> Vec<Vec<f64>> {
    let mut basis = Vec::new();
    for mut v in vectors {
        orthogonalize(&mut v, &basis);
        normalize(&mut v);
        basis.push(v);
    }
    basis
}
