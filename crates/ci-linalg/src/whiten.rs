//! Whitening: the change of coordinates that makes a design's columns orthogonal.

use std::fmt;
use std::ops::Range;

use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{ColRef, Mat, MatRef, Par, Side};

use crate::ahead::Ahead;
use crate::substitution::Substitution;
use crate::vector::{first, norm, normalize, orthogonalize, range, sum, update};
use crate::{
    BLOCK_ROWS, Columns, Gram, Storage, blocks, sum_over_rows, task_rows, write_stretches,
};

/// A column is aliased if earlier ones explain all but this share of its spread, as in R.
const ALIASED: f64 = 1e-7;
/// It is also aliased if what they leave is only the rounding of its values.
const ROUNDING: f64 = 1e-14;
/// The Gram matrix is trusted while each column keeps this share of its squared length.
const WELL_CONDITIONED: f64 = 1e-6;
/// Rounding errors in the Gram matrix may grow by this factor in `Z` and still not matter.
const HARMLESS_INFLATION: f64 = 30.0;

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
    squared_norms: Storage,
    longest_row: f64,
    is_exact: bool,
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
        let z = Columns::zeros(x.nrows(), kept.len());
        Ok(Self::divide(z, Some(x), (&kept, r), (centred.constant, &centred.centres)))
    }

    /// As [`new`](Self::new), but in the memory of `x`, since a second copy costs more than a pass.
    pub fn in_place(mut x: Columns, weights: &[f64]) -> Result<Self, NonFinite> {
        let centred = Centred::new(x.view(), weights);
        let ((kept, r), Centred { constant, centres, .. }) = (centred.factor(weights)?, centred);
        x.keep_columns(&kept);
        Ok(Self::divide(x, None, (&kept, r), (constant, &centres)))
    }

    /// Makes `Z R` the centred `X`, whose `kept` columns are in `source` or else already in `z`.
    fn divide(
        mut z: Columns,
        source: Option<MatRef<'_, f64>>,
        (kept, r): (&[usize], Mat<f64>),
        (constant, centres): (Option<(usize, f64)>, &[f64]),
    ) -> Self {
        let substitution =
            Substitution::new(r.as_ref(), kept.iter().map(|&j| centres[j]).collect());
        let (mut squared_norms, step) = (Storage::zeros(z.rows()), task_rows(z.rows()));
        let whole = Ahead::of(source.unwrap_or(z.view()));
        let columns = std::iter::once(&mut *squared_norms).chain(z.columns_mut());
        let longest = write_stretches(columns, step, |stretch, columns| {
            let (norms, columns) = columns.split_first_mut().expect("the norms come first");
            for (rows, norms) in blocks(stretch.clone()).zip(norms.chunks_mut(BLOCK_ROWS)) {
                let first = rows.start - stretch.start;
                if let Some(x) = source.map(|x| x.subrows(rows.start, rows.len())) {
                    for (out, &j) in columns.iter_mut().zip(kept) {
                        copy_less(&mut out[first..][..rows.len()], x.col(j), 0.0);
                    }
                }
                substitution.apply(columns, first, norms, whole.from(rows.end));
            }
            range(norms).1.sqrt()
        });

        let mut inverse = Mat::identity(kept.len(), kept.len());
        solve_upper_triangular_in_place(r.as_ref(), inverse.as_mut(), Par::Seq);
        let mut transform = Columns::zeros(centres.len(), kept.len());
        let (mut aliased, mut inflations) = (vec![true; centres.len()], vec![0.0; kept.len()]);
        for (k, &j) in kept.iter().enumerate() {
            aliased[j] = false;
            // With columns of length 1, the inverse says how much rounding is magnified.
            let length = r.col(k).norm_l2();
            for column in k..kept.len() {
                let (out, value) = (transform.column_mut(column), inverse[(k, column)]);
                out[j] += value;
                inflations[column] += (value * length).powi(2);
                if let Some((constant, size)) = constant {
                    out[constant] -= value * (centres[j] / size);
                }
            }
        }
        Self {
            constant: constant.filter(|&(j, _)| !aliased[j]),
            is_exact: inflations.iter().all(|&inflation| inflation <= HARMLESS_INFLATION),
            longest_row: range(&longest).1,
            z,
            transform,
            aliased,
            squared_norms,
        }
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

    /// The length of the longest row of `Z`.
    pub fn longest_row(&self) -> f64 {
        self.longest_row
    }

    /// Whether `Z` is orthogonal to within a few roundings. The closer the columns of `X` are to
    /// being aliased, the less so it is.
    pub fn is_exact(&self) -> bool {
        self.is_exact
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
        let is_constant = |&(j, value): &(usize, f64)| match x.col(j).try_as_col_major() {
            Some(column) => {
                column.as_slice().chunks(BLOCK_ROWS).all(|run| first(run, |v| v != value).is_none())
            }
            None => x.col(j).iter().all(|&v| v == value),
        };
        let constant =
            (0..x.ncols()).map(|j| (j, x[(0, j)])).filter(|top| top.1 != 0.0).find(is_constant);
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

    /// The columns to keep, and the `R` that leaves them with a mean square of 1.
    fn factor(&self, weights: &[f64]) -> Result<(Vec<usize>, Mat<f64>), NonFinite> {
        let total = sum(weights.iter().copied());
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
                let x = self.x.subrows(block.start, block.len());
                for ((out, x), &centre) in
                    scratch.columns_mut().zip(x.col_iter()).zip(&self.centres)
                {
                    copy_less(&mut out[..block.len()], x, centre);
                }
                let ahead = Ahead::of(self.x).from(block.end);
                gram.add_fetching(scratch.block(&(0..block.len())), &weights[block], ahead);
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

fn copy_less(out: &mut [f64], x: ColRef<'_, f64>, centre: f64) {
    match x.try_as_col_major() {
        Some(x) => update(out, x.as_slice(), move |_, x| x - centre),
        None => out.iter_mut().zip(x.iter()).for_each(|(out, x)| *out = x - centre),
    }
}
