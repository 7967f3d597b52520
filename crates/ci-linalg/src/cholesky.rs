//! Cholesky factorisation with diagonal pivoting, for Gram matrices that may be singular.

use faer::MatRef;

use crate::Columns;
use crate::vector::{add_scaled, dot, orthonormal};

/// In whitened coordinates, a pivot this far below the largest is rounding error.
const SINGULAR: f64 = 1e-11;

/// `A = L L'` for a positive semi-definite `A`, stopped at its rank.
///
/// Solving with a singular matrix uses a generalised inverse, which gives the right value for
/// every combination of unknowns that the matrix determines.
#[derive(Clone, Debug)]
pub struct Cholesky {
    /// `L`, with its rows in the order of `A`; column `k` is zero in the rows `order[..k]`.
    factor: Columns,
    order: Vec<usize>,
    rank: usize,
    largest: f64,
}

impl Cholesky {
    /// Factors a matrix whose columns are on one scale, and finds its rank.
    pub fn revealing_rank(a: MatRef<'_, f64>) -> Self {
        Self::factor(a, a.ncols(), |pivot, largest| (pivot > SINGULAR * largest).then_some(pivot))
    }

    /// Factors a matrix of known rank. Pivots lost to rounding are raised to the rounding level,
    /// so that the inverse is huge, not zero, in directions that are nearly flat.
    pub fn with_rank(a: MatRef<'_, f64>, rank: usize) -> Self {
        Self::factor(a, rank, |pivot, largest| Some(pivot.max(1e-15 * largest).max(1e-300)))
    }

    fn factor(a: MatRef<'_, f64>, most: usize, accept: impl Fn(f64, f64) -> Option<f64>) -> Self {
        let size = a.ncols();
        let mut left: Vec<f64> = (0..size).map(|j| a[(j, j)]).collect();
        let largest = left.iter().copied().fold(0.0, f64::max);
        let mut order: Vec<usize> = (0..size).collect();
        let mut factor = Columns::zeros(size, size);
        let (mut row, mut column) = (vec![0.0; size], vec![0.0; size]);
        let mut rank = 0;
        // Rows are kept in the order of their pivots, so that each step reads only those still open.
        while rank < most {
            let best = (rank..size).max_by(|&i, &j| left[i].total_cmp(&left[j]));
            let best = best.expect("the rank is at most the size");
            let Some(pivot) = accept(left[best], largest) else { break };
            order.swap(rank, best);
            left.swap(rank, best);
            for (out, column) in row.iter_mut().zip(factor.columns_mut().take(rank)) {
                column.swap(rank, best);
                *out = column[rank];
            }
            // Starting on a cache line costs less than the few rows that it repeats.
            let first = rank / 8 * 8;
            factor.times_into(first, &row[..rank], &mut column[first..]);
            let (root, out) = (pivot.sqrt(), factor.column_mut(rank));
            out[rank] = root;
            for i in rank + 1..size {
                out[i] = (a[(order[i], order[rank])] - column[i]) / root;
                left[i] -= out[i] * out[i];
            }
            rank += 1;
        }
        for out in factor.columns_mut().take(rank) {
            column.copy_from_slice(out);
            order.iter().zip(&column).for_each(|(&i, &value)| out[i] = value);
        }
        Self { factor, order, rank, largest }
    }

    /// The number of independent columns.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// A matrix `L` with `L L' = A`.
    pub fn root(&self) -> &Columns {
        &self.factor
    }

    fn diagonal(&self, k: usize) -> f64 {
        self.factor.column(k)[self.order[k]]
    }

    /// The smallest pivot, which is about the smallest eigenvalue that is not zero.
    pub fn smallest_pivot(&self) -> f64 {
        self.rank.checked_sub(1).map_or(0.0, |last| self.diagonal(last).powi(2))
    }

    /// The smallest pivot over the largest: about the inverse of the condition number.
    pub fn conditioning(&self) -> f64 {
        if self.largest > 0.0 { self.smallest_pivot() / self.largest } else { 0.0 }
    }

    /// The logarithm of the product of the pivots.
    pub fn log_determinant(&self) -> f64 {
        (0..self.rank).map(|k| 2.0 * self.diagonal(k).ln()).sum()
    }

    /// Completes `x` so that `L' x = b`.
    fn back_substitute(&self, b: &[f64], mut x: Vec<f64>) -> Vec<f64> {
        for (k, b) in b.iter().enumerate().rev() {
            x[self.order[k]] = (b - dot(self.factor.column(k), &x)) / self.diagonal(k);
        }
        x
    }

    /// A solution of `A x = b`.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut rest = b.to_vec();
        let forward = (0..self.rank).map(|k| {
            let value = rest[self.order[k]] / self.diagonal(k);
            add_scaled(&mut rest, -value, self.factor.column(k));
            value
        });
        self.back_substitute(&forward.collect::<Vec<_>>(), vec![0.0; b.len()])
    }

    /// A matrix `S` of `rank` columns with `S' A S = I`, so that `S S'` inverts `A`.
    pub fn inverse_root(&self) -> Columns {
        let size = self.order.len();
        let mut root = Columns::zeros(size, self.rank);
        for k in 0..self.rank {
            let mut unit = vec![0.0; k + 1];
            unit[k] = 1.0;
            root.column_mut(k).copy_from_slice(&self.back_substitute(&unit, vec![0.0; size]));
        }
        root
    }

    /// An orthonormal basis of the vectors that `A` sends to zero.
    pub fn null_space(&self) -> Vec<Vec<f64>> {
        orthonormal(self.order[self.rank..].iter().map(|&free| {
            let mut x = vec![0.0; self.order.len()];
            x[free] = 1.0;
            self.back_substitute(&vec![0.0; self.rank], x)
        }))
    }
}
