//! Weighted Gram matrices.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatRef, Par};
use pulp::{Simd, WithSimd};

use crate::BLOCK_ROWS;
use crate::ahead::Ahead;
use crate::arch::arch;
use crate::vector::{update, vectorized};

/// Up to this many columns, inner products beat faer's product, which packs its operands first.
const NARROW: usize = 128;

/// A weighted Gram matrix, added up a block of rows at a time.
#[derive(Debug)]
pub struct Gram {
    lower: Mat<f64>,
    weighted: Vec<f64>,
}

impl Gram {
    /// An empty sum for rows of `columns` entries.
    pub fn new(columns: usize) -> Self {
        Self { lower: Mat::zeros(columns, columns), weighted: Vec::new() }
    }

    /// Adds `block' diag(weights) block`, for a block stored by column.
    pub fn add(&mut self, block: MatRef<'_, f64>, weights: &[f64]) {
        self.add_fetching(block, weights, Ahead::of(block).from(block.nrows()));
    }

    pub(crate) fn add_fetching(&mut self, block: MatRef<'_, f64>, weights: &[f64], ahead: Ahead) {
        let (rows, columns) = block.shape();
        debug_assert!(rows <= BLOCK_ROWS);
        if rows == 0 {
            return;
        }
        if columns <= NARROW {
            return arch().dispatch(Narrow { block, weights, ahead, lower: &mut self.lower });
        }
        self.weighted.resize(rows * columns, 0.0);
        for (j, out) in self.weighted.chunks_exact_mut(rows).enumerate() {
            vectorized(
                #[inline(always)]
                || weigh(out, column(block, j), weights),
            );
        }
        triangular::matmul(
            self.lower.as_mut(),
            BlockStructure::TriangularLower,
            Accum::Add,
            block.transpose(),
            BlockStructure::Rectangular,
            MatRef::from_column_major_slice(&self.weighted, rows, columns),
            BlockStructure::Rectangular,
            1.0,
            Par::Seq,
        );
    }

    /// The sum of two partial sums.
    pub fn merge(mut self, other: Self) -> Self {
        for j in 0..self.lower.ncols() {
            update(self.lower.col_as_slice_mut(j), other.lower.col_as_slice(j), |a, b| a + b);
        }
        self
    }

    /// The whole symmetric matrix.
    pub fn finish(self) -> Mat<f64> {
        let mut gram = self.lower;
        for j in 0..gram.ncols() {
            for i in 0..j {
                gram[(i, j)] = gram[(j, i)];
            }
        }
        gram
    }
}

#[inline(always)]
fn column(block: MatRef<'_, f64>, j: usize) -> &[f64] {
    block.col(j).try_as_col_major().expect("blocks are stored by column").as_slice()
}

#[inline(always)]
fn weigh(out: &mut [f64], column: &[f64], weights: &[f64]) {
    for ((out, z), w) in out.iter_mut().zip(column).zip(weights) {
        *out = z * w;
    }
}

struct Narrow<'a> {
    block: MatRef<'a, f64>,
    weights: &'a [f64],
    ahead: Ahead,
    lower: &'a mut Mat<f64>,
}

/// Three weighted columns, which stay in the first cache and straddle none of its lines.
#[repr(align(64))]
struct Strip([[f64; BLOCK_ROWS]; 3]);

impl WithSimd for Narrow<'_> {
    type Output = ();

    /// Covers the lower triangle with tiles of 4 by 3 sums, which stay in registers.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let ((rows, size), lower) = (self.block.shape(), self.lower);
        let (mut strip, mut fetched) = (Strip([[0.0; BLOCK_ROWS]; 3]), 0);
        for first in (0..size).step_by(3) {
            for (j, out) in strip.0.iter_mut().enumerate() {
                weigh(out, column(self.block, (first + j).min(size - 1)), self.weights);
            }
            let right: [_; 3] = std::array::from_fn(|j| S::as_simd_f64s(&strip.0[j][..rows]));
            for top in (first..size).step_by(4) {
                let left: [_; 4] = std::array::from_fn(|i| {
                    S::as_simd_f64s(column(self.block, (top + i).min(size - 1)))
                });
                let length = right[0].0.len();
                let (a, b) = (left.map(|v| &v.0[..length]), right.map(|v| &v.0[..length]));
                let mut sums = [[simd.splat_f64s(0.0); 3]; 4];
                let fetches = [fetched, fetched + 1].map(|j| self.ahead.column(j));
                fetched += 2;
                for k in 0..length {
                    fetches.iter().for_each(|fetch| fetch(k * S::F64_LANES));
                    for (sums, a) in sums.iter_mut().zip(a) {
                        for (sum, b) in sums.iter_mut().zip(b) {
                            *sum = simd.mul_add_e_f64s(a[k], b[k], *sum);
                        }
                    }
                }
                for i in 0..4 {
                    for j in 0..3 {
                        let rest = left[i].1.iter().zip(right[j].1);
                        let sum =
                            rest.fold(simd.reduce_sum_f64s(sums[i][j]), |sum, (a, b)| sum + a * b);
                        if top + i < size && first + j < size {
                            lower[(top + i, first + j)] += sum;
                        }
                    }
                }
            }
        }
    }
}
