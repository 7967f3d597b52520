//! A single-precision copy of a tall matrix, laid out for products with several vectors at a time.

use std::ops::Range;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use crate::arch::arch;
use crate::{Aligned, Columns, multiply};

/// The vectors that a [`Panel`] multiplies at once.
pub const GROUP: usize = 8;
const HALF: usize = GROUP / 2;

const PANEL_ROWS: usize = 512;
/// Panels are padded with zeros to two of the widest registers.
const PADDING: usize = 32;

/// Consecutive rows of a matrix in `f32`, stored by column and small enough to stay in cache.
///
/// These products skip the packing that a general matrix product repeats on every call, and that
/// costs as much as the arithmetic when there are few columns.
#[derive(Clone, Debug)]
pub struct Panel {
    rows: Range<usize>,
    values: Aligned,
}

impl Panel {
    /// The product of `left` and `right`, cut into panels.
    pub fn of_product(left: &Columns, right: &Columns) -> Vec<Self> {
        let panel = |start: usize| {
            let rows = start..left.rows().min(start + PANEL_ROWS);
            let product = multiply(left.block(&rows), right.view());
            let height = rows.len().next_multiple_of(PADDING);
            let mut values = Aligned::zeros(height * right.columns());
            for (j, column) in values.chunks_exact_mut(height).enumerate() {
                column.iter_mut().zip(product.column(j)).for_each(|(out, &v)| *out = v as f32);
            }
            Self { rows, values }
        };
        (0..left.rows()).into_par_iter().step_by(PANEL_ROWS).map(panel).collect()
    }

    /// Its rows in the whole matrix.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// Its number of rows with the padding.
    pub fn height(&self) -> usize {
        self.rows.len().next_multiple_of(PADDING)
    }

    /// Writes its product with each of [`GROUP`] vectors to `out`, one after another. `factors` has
    /// their entries for each column.
    pub fn times(&self, factors: &[[f32; GROUP]], out: &mut [f32]) {
        assert!(
            out.len() == GROUP * self.height()
                && factors.len() * self.height() == self.values.len()
        );
        arch().dispatch(Times { values: &self.values, factors, out });
    }

    /// Adds to `sums` each column's inner products with the [`GROUP`] vectors in `vectors`.
    pub fn add_cross(&self, vectors: &[f32], sums: &mut [[f64; GROUP]]) {
        assert!(
            vectors.len() == GROUP * self.height()
                && sums.len() * self.height() == self.values.len()
        );
        arch().dispatch(Cross { values: &self.values, vectors, sums });
    }
}

/// Whether the sums for a whole group fit in registers.
const fn is_roomy<S: Simd>() -> bool {
    S::REGISTER_COUNT >= 32
}

struct Times<'a> {
    values: &'a [f32],
    factors: &'a [[f32; GROUP]],
    out: &'a mut [f32],
}

impl Times<'_> {
    /// The products with the `V` vectors from `first` on, two registers of rows at a time.
    #[inline(always)]
    fn tiles<S: Simd, const V: usize>(&mut self, simd: S, first: usize) {
        let values = S::as_simd_f32s(self.values).0.as_chunks::<2>().0;
        let out = S::as_mut_simd_f32s(self.out).0.as_chunks_mut::<2>().0;
        let height = out.len() / GROUP;
        for i in 0..height {
            let mut sums = [[simd.splat_f32s(0.0); 2]; V];
            let mut at = i;
            for factors in self.factors {
                let z = values[at];
                at += height;
                for (sums, &factor) in sums.iter_mut().zip(&factors[first..first + V]) {
                    let factor = simd.splat_f32s(factor);
                    sums[0] = simd.mul_add_e_f32s(z[0], factor, sums[0]);
                    sums[1] = simd.mul_add_e_f32s(z[1], factor, sums[1]);
                }
            }
            for (k, sums) in sums.into_iter().enumerate() {
                out[(first + k) * height + i] = sums;
            }
        }
    }
}

impl WithSimd for Times<'_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        if is_roomy::<S>() {
            self.tiles::<S, GROUP>(simd, 0);
        } else {
            self.tiles::<S, HALF>(simd, 0);
            self.tiles::<S, HALF>(simd, HALF);
        }
    }
}

struct Cross<'a> {
    values: &'a [f32],
    vectors: &'a [f32],
    sums: &'a mut [[f64; GROUP]],
}

/// The inner products of `N` columns with the `V` vectors from `first` on, all held in registers.
#[inline(always)]
fn cross_tile<S: Simd, const N: usize, const V: usize>(
    simd: S,
    columns: &[S::f32s],
    (vectors, first): (&[S::f32s], usize),
    out: &mut [[f64; GROUP]],
) {
    let height = vectors.len() / GROUP;
    let columns: [&[S::f32s]; N] = std::array::from_fn(|j| &columns[j * height..][..height]);
    let vectors: [&[S::f32s]; V] =
        std::array::from_fn(|k| &vectors[(first + k) * height..][..height]);
    let mut sums = [[simd.splat_f32s(0.0); V]; N];
    for i in 0..height {
        for (k, vector) in vectors.iter().enumerate() {
            for (sums, column) in sums.iter_mut().zip(columns) {
                sums[k] = simd.mul_add_e_f32s(column[i], vector[i], sums[k]);
            }
        }
    }
    for j in 0..N {
        for k in 0..V {
            out[j][first + k] += f64::from(simd.reduce_sum_f32s(sums[j][k]));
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
            for first in [0, HALF] {
                match out.len() {
                    3 => cross_tile::<S, 3, HALF>(simd, columns, (vectors, first), out),
                    2 => cross_tile::<S, 2, HALF>(simd, columns, (vectors, first), out),
                    _ => cross_tile::<S, 1, HALF>(simd, columns, (vectors, first), out),
                }
            }
        }
    }
}
