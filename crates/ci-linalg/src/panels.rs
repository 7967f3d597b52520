//! A single-precision copy of a tall matrix, laid out for products with several vectors at a time.

use std::ops::Range;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use crate::ahead::{LINE, fetch};
use crate::arch::arch;
use crate::{Aligned, Columns, multiply};

/// The vectors that a [`Panel`] multiplies at once.
pub const GROUP: usize = 8;
const HALF: usize = GROUP / 2;

/// Rows are stored in tiles of two of the widest registers. The last is padded with zeros.
const TILE_ROWS: usize = 32;
const PANEL_ROWS: usize = 16 * TILE_ROWS;

/// Consecutive rows of a matrix in `f32`, small enough to stay in cache. Each tile of rows is stored
/// by column, so that a product reads straight through it.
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
            let mut values =
                Aligned::zeros(rows.len().next_multiple_of(TILE_ROWS) * right.columns());
            for j in 0..right.columns() {
                let outs = values
                    .as_chunks_mut::<TILE_ROWS>()
                    .0
                    .iter_mut()
                    .skip(j)
                    .step_by(right.columns());
                for (out, tile) in outs.zip(product.column(j).chunks(TILE_ROWS)) {
                    out.iter_mut().zip(tile).for_each(|(out, &v)| *out = v as f32);
                }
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
        self.rows.len().next_multiple_of(TILE_ROWS)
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
    /// The products with `V` vectors and two registers of rows at a time.
    #[inline(always)]
    fn tiles<S: Simd, const V: usize>(self, simd: S) {
        let values = S::as_simd_f32s(self.values).0.as_chunks::<2>().0;
        let out = S::as_mut_simd_f32s(self.out).0.as_chunks_mut::<2>().0;
        let (height, parts) = (out.len() / GROUP, TILE_ROWS / (2 * S::F32_LANES));
        for (t, tile) in values.chunks_exact(parts * self.factors.len()).enumerate() {
            for part in 0..parts {
                for first in (0..GROUP).step_by(V) {
                    let mut sums = [[simd.splat_f32s(0.0); 2]; V];
                    for (column, factors) in tile.chunks_exact(parts).zip(self.factors) {
                        for (sums, &factor) in sums.iter_mut().zip(&factors[first..first + V]) {
                            for (sum, z) in sums.iter_mut().zip(column[part]) {
                                *sum = simd.mul_add_e_f32s(z, simd.splat_f32s(factor), *sum);
                            }
                        }
                    }
                    for (k, sums) in sums.into_iter().enumerate() {
                        out[(first + k) * height + t * parts + part] = sums;
                    }
                }
            }
        }
    }
}

impl WithSimd for Times<'_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if is_roomy::<S>() { self.tiles::<S, GROUP>(simd) } else { self.tiles::<S, HALF>(simd) }
    }
}

struct Cross<'a> {
    values: &'a [f32],
    vectors: &'a [f32],
    sums: &'a mut [[f64; GROUP]],
}

impl Cross<'_> {
    /// Adds the inner products of `N` columns with half the vectors, all held in registers.
    #[inline(always)]
    fn tile<S: Simd, const N: usize>(&mut self, simd: S, left: usize, first: usize) {
        let (values, vectors) = (S::as_simd_f32s(self.values).0, S::as_simd_f32s(self.vectors).0);
        let (height, parts) = (vectors.len() / GROUP, TILE_ROWS / S::F32_LANES);
        let mut sums = [[simd.splat_f32s(0.0); HALF]; N];
        for (t, tile) in values.chunks_exact(parts * self.sums.len()).enumerate() {
            let columns = &tile[left * parts..][..N * parts];
            let vectors: [_; HALF] =
                std::array::from_fn(|k| &vectors[(first + k) * height + t * parts..][..parts]);
            // The tile's next columns follow. Each half of the vectors fetches half of their lines.
            let next = columns.as_ptr_range().end.cast::<[f64; LINE]>();
            (0..N).for_each(|line| fetch(next.wrapping_add(first / HALF * N + line)));
            for i in 0..parts {
                for (k, vector) in vectors.iter().enumerate() {
                    for (j, sums) in sums.iter_mut().enumerate() {
                        sums[k] = simd.mul_add_e_f32s(columns[j * parts + i], vector[i], sums[k]);
                    }
                }
            }
        }
        for (out, sums) in self.sums[left..left + N].iter_mut().zip(sums) {
            for (out, sum) in out[first..first + HALF].iter_mut().zip(sums) {
                *out += f64::from(simd.reduce_sum_f32s(sum));
            }
        }
    }
}

impl WithSimd for Cross<'_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        for left in (0..self.sums.len()).step_by(3) {
            for first in [0, HALF] {
                match self.sums.len() - left {
                    1 => self.tile::<S, 1>(simd, left, first),
                    2 => self.tile::<S, 2>(simd, left, first),
                    _ => self.tile::<S, 3>(simd, left, first),
                }
            }
        }
    }
}
