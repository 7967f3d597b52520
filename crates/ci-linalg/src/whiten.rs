//! Whitening: the change of coordinates that makes a design's columns orthogonal.

use std::fmt;
use std::ops::Range;

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Mat, MatMut, MatRef, Par, Side};
use rayon::prelude::*;

use crate::blocks::task_rows;
use crate::vector::{norm, normalize, orthogonalize, update};
use crate::{BLOCK_ROWS, Columns, Gram, blocks, sum_over_rows};

/// A column is aliased if earlier ones explain all but this share of its spread, as in R.
const ALIASED: f64 = 1e-7;
/// It is also aliased if what they leave is only the rounding of its values.
const ROUNDING: f64 = 1e-14;
/// The Gram matrix is trusted while each column keeps this share of its squared length.
const WELL_CONDITIONED: f64 = 1e-6;

/// A design matrix holds NaN or an infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NonFinite {
    /// The row, counted from 0.
    pub row: usize,
    /// The column, counted from 0.
    pub column: usize,
}

impl fmt::Display for NonFinite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "x[{}, {}] is not a finite number; drop or mend that row", self.row, self.column)
    }
}

impl std::error::Error for NonFinite {}

/// A design `X` as `Z = X T`, where the columns of `Z` are orthogonal with mean square 1 under
/// the row weights.
///
/// Columns that earlier ones explain are left out, so later columns go first, as in R. All
/// thresholds are relative, so units do not matter.
#[derive(Clone, Debug)]
pub struct Whitened {
    z: Columns,
    transform: Columns,
    aliased: Vec<bool>,
    squared_norms: Vec<f64>,
    constant: Option<(usize, f64)>,
}

impl Whitened {
    /// Whitens a copy of `x`.
    ///
    /// # Panics
    /// Unless there is one weight for each row, and the weights have a positive sum.
    pub fn new(x: MatRef<'_, f64>, weights: &[f64]) -> Result<Self, NonFinite> {
        let centred = Centred::new(x, weights);
        let (kept, r) = centred.factor(weights)?;
        let mut z = Columns::zeros(x.nrows(), kept.len());
        let norms = divide(&mut z, r.as_ref(), |rows, out| centred.copy(rows, &kept, out));
        Ok(Self::assemble((z, norms), &kept, r, (centred.constant, &centred.centres)))
    }

    /// As [`new`](Self::new), but in the memory of `x`, since a second copy costs more than a pass.
    pub fn in_place(mut x: Columns, weights: &[f64]) -> Result<Self, NonFinite> {
        let centred = Centred::new(x.view(), weights);
        let ((kept, r), Centred { constant, centres, .. }) = (centred.factor(weights)?, centred);
        x.keep_columns(&kept);
        let norms = divide(&mut x, r.as_ref(), |_, mut out| {
            for (k, &j) in kept.iter().enumerate() {
                column_of(&mut out, k).iter_mut().for_each(|value| *value -= centres[j]);
            }
        });
        Ok(Self::assemble((x, norms), &kept, r, (constant, &centres)))
    }

    fn assemble(
        (z, squared_norms): (Columns, Vec<f64>),
        kept: &[usize],
        r: Mat<f64>,
        (constant, centres): (Option<(usize, f64)>, &[f64]),
    ) -> Self {
        let mut inverse = Mat::identity(kept.len(), kept.len());
        solve_upper_triangular_in_place(r.as_ref(), inverse.as_mut(), Par::Seq);
        let mut transform = Columns::zeros(centres.len(), kept.len());
        let mut aliased = vec![true; centres.len()];
        for (k, &j) in kept.iter().enumerate() {
            aliased[j] = false;
            for column in k..kept.len() {
                let (out, value) = (transform.column_mut(column), inverse[(k, column)]);
                out[j] += value;
                if let Some((constant, size)) = constant {
                    out[constant] -= value * (centres[j] / size);
                }
            }
        }
        let constant = constant.filter(|&(j, _)| !aliased[j]);
        Self { z, transform, aliased, squared_norms, constant }
    }

    /// `Z`, with one column for each column of `X` that is not aliased.
    pub fn z(&self) -> &Columns {
        &self.z
    }

    /// `T`, which takes coefficients of `Z` to coefficients of `X`. Aliased columns get zero.
    pub fn transform(&self) -> &Columns {
        &self.transform
    }

    /// For each column of `X`, whether it is a combination of earlier ones.
    pub fn aliased(&self) -> &[bool] {
        &self.aliased
    }

    /// The position and value of the intercept's column, if there is one.
    pub fn constant(&self) -> Option<(usize, f64)> {
        self.constant
    }

    /// The squared length of each row of `Z`.
    pub fn squared_norms(&self) -> &[f64] {
        &self.squared_norms
    }
}

/// A design with a typical value taken from each column that follows a constant one.
struct Centred<'a> {
    x: MatRef<'a, f64>,
    constant: Option<(usize, f64)>,
    centres: Vec<f64>,
}

impl<'a> Centred<'a> {
    fn new(x: MatRef<'a, f64>, weights: &[f64]) -> Self {
        let constant = (0..x.ncols())
            .map(|j| (j, x[(0, j)]))
            .find(|&(j, first)| first != 0.0 && x.col(j).iter().all(|&v| v == first));
        // A sample's median is near enough, saves a pass and leaves whole numbers whole.
        let step = x.nrows().div_ceil(63);
        let sample: Vec<usize> = (0..x.nrows())
            .step_by(step)
            .filter_map(|start| (start..x.nrows().min(start + step)).find(|&i| weights[i] > 0.0))
            .collect();
        let centre = |j| {
            let mut values: Vec<f64> = sample.iter().map(|&i| x[(i, j)]).collect();
            *values.select_nth_unstable_by(sample.len() / 2, f64::total_cmp).1
        };
        let follows = |j| constant.is_some_and(|(constant, _)| j > constant);
        let centres = (0..x.ncols()).map(|j| if follows(j) { centre(j) } else { 0.0 }).collect();
        Self { x, constant, centres }
    }

    fn copy(&self, rows: &Range<usize>, columns: &[usize], mut out: MatMut<'_, f64>) {
        for (k, &j) in columns.iter().enumerate() {
            let (from, centre) = (self.x.col(j).subrows(rows.start, rows.len()), self.centres[j]);
            let out = column_of(&mut out, k);
            match from.try_as_col_major() {
                Some(from) => update(out, from.as_slice(), move |_, x| x - centre),
                None => out.iter_mut().zip(from.iter()).for_each(|(out, x)| *out = x - centre),
            }
        }
    }

    /// The columns to keep, and the `R` that leaves them with a mean square of 1.
    fn factor(&self, weights: &[f64]) -> Result<(Vec<usize>, Mat<f64>), NonFinite> {
        let total: f64 = weights.iter().sum();
        assert!(weights.len() == self.x.nrows() && total > 0.0);
        let (kept, r) = match self.factor_by_gram(weights, total) {
            Some(r) => ((0..self.x.ncols()).collect(), r),
            None => self.factor_by_qr(weights, total)?,
        };
        Ok((kept, r / total.sqrt()))
    }

    /// `R` from the Gram matrix, unless that is too ill-conditioned to trust.
    fn factor_by_gram(&self, weights: &[f64], total: f64) -> Option<Mat<f64>> {
        let all: Vec<usize> = (0..self.x.ncols()).collect();
        let part = |rows: Range<usize>| {
            let mut gram = Gram::new(all.len());
            let mut scratch = Columns::zeros(BLOCK_ROWS.min(rows.len()), all.len());
            for block in blocks(rows) {
                self.copy(&block, &all, scratch.view_mut().subrows_mut(0, block.len()));
                gram.add(scratch.block(&(0..block.len())), &weights[block]);
            }
            gram
        };
        let gram = sum_over_rows(self.x.nrows(), part, Gram::merge).finish();
        let lower = gram.llt(Side::Lower).ok()?.L().to_owned();
        let sound = |j: usize| {
            let (length, left) = (gram[(j, j)], lower[(j, j)].powi(2));
            (1e-200..1e200).contains(&length)
                && left > WELL_CONDITIONED * length
                && left > total * (ROUNDING * self.centres[j]).powi(2)
        };
        all.into_iter().all(sound).then(|| lower.transpose().to_owned())
    }

    /// The columns to keep and their `R`, by Householder QR of one stretch of rows after another.
    fn factor_by_qr(
        &self,
        weights: &[f64],
        total: f64,
    ) -> Result<(Vec<usize>, Mat<f64>), NonFinite> {
        let all: Vec<usize> = (0..self.x.ncols()).collect();
        let scales = all.iter().map(|&j| self.scale(j)).collect::<Result<Vec<_>, _>>()?;
        let reduce = |top: Mat<f64>, bottom: Mat<f64>| {
            let split = top.nrows();
            let entry = |i, j| if i < split { top[(i, j)] } else { bottom[(i - split, j)] };
            Mat::from_fn(split + bottom.nrows(), all.len(), entry).qr().thin_R().to_owned()
        };
        let part = |rows: Range<usize>| {
            let step = (4 * BLOCK_ROWS).max(2 * all.len());
            rows.clone().step_by(step).fold(Mat::zeros(0, all.len()), |r, start| {
                let entry = |i: usize, j: usize| {
                    let centred = self.x[(start + i, j)] - self.centres[j];
                    centred / scales[j] * (weights[start + i] / total).sqrt()
                };
                reduce(r, Mat::from_fn(step.min(rows.end - start), all.len(), entry))
            })
        };
        let full = sum_over_rows(self.x.nrows(), part, reduce);

        let (mut kept, mut basis, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        for j in all {
            let mut v = full.col_as_slice(j).to_vec();
            let least = (ALIASED * norm(&v)).max(ROUNDING * (self.centres[j] / scales[j]).abs());
            let mut column = orthogonalize(&mut v, &basis);
            let left = normalize(&mut v);
            if left > least {
                column.push(left);
                kept.push(j);
                basis.push(v);
                columns.push(column);
            }
        }
        let entry = |i: usize, k: usize| {
            columns[k].get(i).map_or(0.0, |r| r * total.sqrt() * scales[kept[k]])
        };
        let r = Mat::from_fn(kept.len(), kept.len(), entry);
        Ok((kept, r))
    }

    /// The largest size in a centred column, or 1 if it is all zero.
    fn scale(&self, column: usize) -> Result<f64, NonFinite> {
        let values = self.x.col(column);
        if let Some(row) = values.iter().position(|v| !v.is_finite()) {
            return Err(NonFinite { row, column });
        }
        let most =
            values.iter().fold(0.0_f64, |most, v| most.max((v - self.centres[column]).abs()));
        Ok(if most > 0.0 { most } else { 1.0 })
    }
}

/// Makes `z` such that `Z R = X`, where `centre` leaves a block of the centred `X` in its place.
/// Returns the squared lengths of its rows.
fn divide(
    z: &mut Columns,
    r: MatRef<'_, f64>,
    centre: impl Fn(&Range<usize>, MatMut<'_, f64>) + Sync,
) -> Vec<f64> {
    let (step, mut norms) = (task_rows(z.rows()), vec![0.0; z.rows()]);
    let mut rest = z.view_mut();
    let mut tasks = Vec::new();
    for (task, norms) in norms.chunks_mut(step).enumerate() {
        let (out, below) = rest.split_at_row_mut(norms.len());
        tasks.push((task * step, out, norms));
        rest = below;
    }
    tasks.into_par_iter().for_each(|(start, mut out, norms)| {
        for block in blocks(0..norms.len()) {
            let mut out = out.as_mut().subrows_mut(block.start, block.len());
            centre(&(start + block.start..start + block.end), out.as_mut());
            solve_lower_triangular_in_place(r.transpose(), out.as_mut().transpose_mut(), Par::Seq);
            for k in 0..r.ncols() {
                update(&mut norms[block.clone()], column_of(&mut out, k), |sum, z| sum + z * z);
            }
        }
    });
    norms
}

fn column_of<'a>(matrix: &'a mut MatMut<'_, f64>, j: usize) -> &'a mut [f64] {
    matrix.as_mut().col_mut(j).try_as_col_major_mut().expect("stored by column").as_slice_mut()
}
