//! A single-precision copy of a tall matrix, laid out for products with four vectors at a time.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::{Columns, multiply};

/// The vectors that a [`Panel`] multiplies at once.
pub const GROUP: usize = 4;

/// Panels are padded with zeros to two of the widest registers.
const PADDING: usize = 32;

/// Consecutive rows of a matrix in `f32`, stored by column and small enough to stay in cache.
///
/// These products skip the packing that a general matrix product repeats on every call, and that
/// costs as much as the arithmetic when there are few columns.
#[derive(Clone, Debug)]
pub struct Panel {
    rows: Range<usize>,
    values: Vec<f32>,
}

impl Panel {
    /// The product of `left` and `right`, cut into panels.
    pub fn of_product(left: &Columns, right: &Columns) -> Vec<Self> {
        let step = if right.columns() <= 64 { 512 } else { 256 };
        let panel = |start: usize| {
            let rows = start..left.rows().min(start + step);
            let product = multiply(left.block(&rows), right.view());
            let height = rows.len().next_multiple_of(PADDING);
            let mut values = vec![0.0; height * right.columns()];
            for (j, column) in values.chunks_exact_mut(height).enumerate() {
                column.iter_mut().zip(product.column(j)).for_each(|(out, &v)| *out = v as f32);
            }
            Self { rows, values }
        };
        (0..left.rows()).into_par_iter().step_by(step).map(panel).collect()
    }

    /// Its rows in the whole matrix.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// Its number of rows with the padding.
    pub fn height(&self) -> usize {
        self.rows.len().next_multiple_of(PADDING)
    }

    /// Writes its product with each of four vectors to `out`, one after another. `factors` has
    /// their entries for each column.
    pub fn times(&self, factors: &[[f32; GROUP]], out: &mut [f32]) {
        assert!(
            out.len() == GROUP * self.height()
                && factors.len() * self.height() == self.values.len()
        );
        Arch::new().dispatch(Times { values: &self.values, factors, out });
    }

    /// Adds to `sums` each column's inner products with the four vectors in `vectors`.
    pub fn add_cross(&self, vectors: &[f32], sums: &mut [[f64; GROUP]]) {
        assert!(
            vectors.len() == GROUP * self.height()
                && sums.len() * self.height() == self.values.len()
        );
        Arch::new().dispatch(Cross { values: &self.values, vectors, sums });
    }
}

struct Times<'a> {
    values: &'a [f32],
    factors: &'a [[f32; GROUP]],
    out: &'a mut [f32],
}

impl WithSimd for Times<'_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let values = S::as_simd_f32s(self.values).0.as_chunks::<2>().0;
        let out = S::as_mut_simd_f32s(self.out).0.as_chunks_mut::<2>().0;
        let height = out.len() / GROUP;
        for i in 0..height {
            let mut sums = [[simd.splat_f32s(0.0); 2]; GROUP];
            let mut at = i;
            for factors in self.factors {
                let z = values[at];
                at += height;
                for (sums, &factor) in sums.iter_mut().zip(factors) {
                    let factor = simd.splat_f32s(factor);
                    sums[0] = simd.mul_add_e_f32s(z[0], factor, sums[0]);
                    sums[1] = simd.mul_add_e_f32s(z[1], factor, sums[1]);
                }
            }
            for (k, sums) in sums.into_iter().enumerate() {
                out[k * height + i] = sums;
            }
        }
    }
}

struct Cross<'a> {
    values: &'a [f32],
    vectors: &'a [f32],
    sums: &'a mut [[f64; GROUP]],
}

/// The inner products of `N` columns with the four vectors, all held in registers.
#[inline(always)]
fn cross_tile<S: Simd, const N: usize>(
    simd: S,
    columns: &[S::f32s],
    vectors: &[S::f32s],
    out: &mut [[f64; GROUP]],
) {
    let height = vectors.len() / GROUP;
    let columns: [&[S::f32s]; N] = std::array::from_fn(|j| &columns[j * height..][..height]);
    let vectors: [&[S::f32s]; GROUP] = std::array::from_fn(|k| &vectors[k * height..][..height]);
    let mut sums = [[simd.splat_f32s(0.0); GROUP]; N];
    for i in 0..height {
        for (k, vector) in vectors.iter().enumerate() {
            for (sums, column) in sums.iter_mut().zip(columns) {
                sums[k] = simd.mul_add_e_f32s(column[i], vector[i], sums[k]);
            }
        }
    }
    for j in 0..N {
        for k in 0..GROUP {
            out[j][k] += f64::from(simd.reduce_sum_f32s(sums[j][k]));
        }
    }
}

impl WithSimd for Cross<'_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (values, vectors) = (S::as_simd_f32s(self.values).0, S::as_simd_f32s(self.vectors).0);
        for (columns, out) in values.chunks(3 * vectors.len() / GROUP).zip(self.sums.chunks_mut(3))
        {
            match out.len() {
                3 => cross_tile::<S, 3>(simd, columns, vectors, out),
                2 => cross_tile::<S, 2>(simd, columns, vectors, out),
                _ => cross_tile::<S, 1>(simd, columns, vectors, out),
            }
        }
    }
}
