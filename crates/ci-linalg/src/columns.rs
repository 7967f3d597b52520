//! A tall matrix stored by column, and its products.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use pulp::{Simd, WithSimd};

use crate::arch::arch;
use crate::storage::Storage;
use crate::vector::{add, dot_fetching};
use crate::{BLOCK_ROWS, Gram, blocks, fill_rows, sum_over_rows};

/// A matrix whose columns are consecutive slices of one allocation.
///
/// Unlike [`faer::Mat`], its pages are first touched by whichever thread fills them, and its
/// products with a vector cost next to nothing to start, which small simplex steps need.
#[derive(Clone, Debug)]
pub struct Columns {
    values: Storage,
    rows: usize,
    columns: usize,
}

impl Columns {
    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { values: Storage::zeros(rows * columns), rows, columns }
    }

    /// The matrix with `entry(row, column)` in each place.
    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for (j, column) in matrix.columns_mut().enumerate() {
            column.iter_mut().enumerate().for_each(|(i, out)| *out = entry(i, j));
        }
        matrix
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Column `j`.
    #[inline]
    pub fn column(&self, j: usize) -> &[f64] {
        &self.values[j * self.rows..][..self.rows]
    }

    /// Column `j`, to write to.
    #[inline]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.values[j * self.rows..][..self.rows]
    }

    /// Every column, to write to.
    pub fn columns_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        self.values.chunks_mut(self.rows.max(1)).take(self.columns)
    }

    /// Drops all but the `kept` columns, which are listed in order.
    pub(crate) fn keep_columns(&mut self, kept: &[usize]) {
        for (k, &j) in kept.iter().enumerate().filter(|&(k, &j)| k != j) {
            self.values.copy_within(j * self.rows..(j + 1) * self.rows, k * self.rows);
        }
        self.columns = kept.len();
    }

    /// The entries of row `i`.
    #[inline]
    pub fn row(&self, i: usize) -> impl Iterator<Item = f64> {
        let values = &*self.values;
        (0..self.columns).map(move |j| values[j * self.rows + i])
    }

    /// Adds `factor` times row `i` to `out`.
    #[inline]
    pub fn add_row(&self, i: usize, factor: f64, out: &mut [f64]) {
        out.iter_mut().zip(self.row(i)).for_each(|(out, z)| *out += factor * z);
    }

    /// The matrix as faer sees it.
    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(
            &self.values[..self.rows * self.columns],
            self.rows,
            self.columns,
        )
    }

    /// The matrix as faer sees it, to write to.
    pub fn view_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_mut(
            &mut self.values[..self.rows * self.columns],
            self.rows,
            self.columns,
        )
    }

    /// Some consecutive rows, as faer sees them.
    pub fn block(&self, rows: &Range<usize>) -> MatRef<'_, f64> {
        self.view().subrows(rows.start, rows.len())
    }

    /// A copy of the listed rows.
    pub fn gather(&self, rows: &[usize]) -> Self {
        let mut copy = Self::zeros(rows.len(), self.columns);
        for (j, out) in copy.columns_mut().enumerate() {
            let column = self.column(j);
            out.iter_mut().zip(rows).for_each(|(out, &i)| *out = column[i]);
        }
        copy
    }

    /// Writes rows `first..first + out.len()` of the product with `v` to `out`. A short `v` is
    /// taken to end in zeros.
    pub fn times_into(&self, first: usize, v: &[f64], out: &mut [f64]) {
        assert!(v.len() <= self.columns && first + out.len() <= self.rows);
        arch().dispatch(Times { matrix: self, first, v, out });
    }

    /// The product with `v`.
    pub fn times(&self, v: &[f64]) -> Vec<f64> {
        assert_eq!(v.len(), self.columns);
        fill_rows(self.rows, |block, out| self.times_into(block.start, v, out))
    }

    /// Adds to `out` the rows from `first` on, each multiplied by its entry of `factors`.
    pub fn add_rows(&self, first: usize, factors: &[f64], out: &mut [f64]) {
        for (j, out) in out.iter_mut().enumerate() {
            *out += dot_fetching::<BLOCK_ROWS>(&self.column(j)[first..][..factors.len()], factors);
        }
    }

    /// The product of the transpose with `v`.
    pub fn transpose_times(&self, v: &[f64]) -> Vec<f64> {
        let part = |rows: Range<usize>| {
            let mut sum = vec![0.0; self.columns];
            self.add_rows(rows.start, &v[rows], &mut sum);
            sum
        };
        sum_over_rows(self.rows, part, add)
    }

    /// Subtracts the outer product of `left` and `right`.
    pub fn subtract_outer(&mut self, left: &[f64], right: &[f64]) {
        assert!(left.len() == self.rows && right.len() == self.columns);
        arch().dispatch(SubtractOuter { values: &mut self.values, left, right });
    }

    /// `Z' diag(weights) Z`.
    pub fn weighted_gram(&self, weights: &[f64]) -> Mat<f64> {
        let part = |rows| {
            let mut gram = Gram::new(self.columns);
            blocks(rows).for_each(|block| gram.add(self.block(&block), &weights[block]));
            gram
        };
        sum_over_rows(self.rows, part, Gram::merge).finish()
    }
}

struct Times<'a> {
    matrix: &'a Columns,
    first: usize,
    v: &'a [f64],
    out: &'a mut [f64],
}

impl Times<'_> {
    /// Fills `out` in tiles of `N` registers, and returns what is left of it.
    #[inline(always)]
    fn tiles<'o, S: Simd, const N: usize>(
        simd: S,
        (matrix, v): (&Columns, &[f64]),
        row: &mut usize,
        out: &'o mut [S::f64s],
    ) -> &'o mut [S::f64s] {
        let width = N * size_of::<S::f64s>() / size_of::<f64>();
        let (values, (tiles, rest)) = (&*matrix.values, out.as_chunks_mut::<N>());
        for tile in tiles {
            let mut sums = [simd.splat_f64s(0.0); N];
            for (j, &factor) in v.iter().enumerate() {
                // Whitening is triangular, so a coefficient's direction is half zeros.
                if factor == 0.0 {
                    continue;
                }
                let z = S::as_simd_f64s(&values[j * matrix.rows + *row..][..width]).0;
                for k in 0..N {
                    sums[k] = simd.mul_add_e_f64s(z[k], simd.splat_f64s(factor), sums[k]);
                }
            }
            *tile = sums;
            *row += width;
        }
        rest
    }
}

impl WithSimd for Times<'_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { matrix, mut first, v, out } = self;
        let (head, tail) = S::as_mut_simd_f64s(out);
        let head = Self::tiles::<S, 8>(simd, (matrix, v), &mut first, head);
        let head = Self::tiles::<S, 3>(simd, (matrix, v), &mut first, head);
        Self::tiles::<S, 1>(simd, (matrix, v), &mut first, head);
        for (i, out) in tail.iter_mut().enumerate() {
            *out = matrix.row(first + i).zip(v).fold(0.0, |sum, (z, v)| sum + z * v);
        }
    }
}

struct SubtractOuter<'a> {
    values: &'a mut [f64],
    left: &'a [f64],
    right: &'a [f64],
}

impl WithSimd for SubtractOuter<'_> {
    type Output = ();
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (left, left_rest) = S::as_simd_f64s(self.left);
        for (column, &factor) in self.values.chunks_exact_mut(self.left.len()).zip(self.right) {
            let (column, rest) = S::as_mut_simd_f64s(column);
            for (out, &left) in column.iter_mut().zip(left) {
                *out = simd.mul_add_e_f64s(left, simd.splat_f64s(-factor), *out);
            }
            rest.iter_mut().zip(left_rest).for_each(|(out, left)| *out -= left * factor);
        }
    }
}

/// `left * right`, on the calling thread.
pub fn multiply(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Columns {
    let mut product = Columns::zeros(left.nrows(), right.ncols());
    matmul(product.view_mut(), Accum::Replace, left, right, 1.0, Par::Seq);
    product
}
