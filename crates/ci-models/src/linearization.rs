//! A fit to first order: what each row contributes to it.

use std::ops::Range;
use std::sync::Arc;

use ci_linalg::faer::linalg::matmul::matmul;
use ci_linalg::faer::{Accum, Par};
use ci_linalg::vector::{dot, norm, update};
use ci_linalg::{BLOCK_ROWS, Cholesky, Columns, blocks, fill_rows, multiply};

use crate::{Dataset, Multipliers};

/// The per-row scores and the inverse Hessian of a fit: all that inference asks of a model.
///
/// With `z` a row of [`Dataset::z`], the objective has gradient `Σ score · z` and Hessian
/// `H = Σ curvature · z z'`. A quantile fit has no curvature, so it gives the weights instead,
/// which is right up to a factor when the noise is alike in all rows.
#[derive(Clone, Debug)]
pub struct Linearization {
    data: Arc<Dataset>,
    /// The scores, then the curvatures.
    derivatives: Columns,
    pub(crate) root: Columns,
    pub(crate) quantile: Option<f64>,
    pub(crate) events: Option<f64>,
    pub(crate) resolution: f64,
    pub(crate) least_squares: bool,
}

impl Linearization {
    pub(crate) fn new(data: &Arc<Dataset>, derivatives: Columns, hessian: &Cholesky) -> Self {
        let root = hessian.inverse_root();
        let (quantile, events, resolution, least_squares) = (None, None, 0.0, false);
        Self { data: data.clone(), derivatives, root, quantile, events, resolution, least_squares }
    }

    /// The same scores and facts with other curvatures.
    pub(crate) fn with_curvatures(&self, curvatures: Vec<f64>) -> Self {
        let gram = self.data.z().weighted_gram(&curvatures);
        let root = Cholesky::with_rank(gram.as_ref(), self.data.rank()).inverse_root();
        let mut derivatives = self.derivatives.clone();
        derivatives.column_mut(1).copy_from_slice(&curvatures);
        Self { data: self.data.clone(), derivatives, root, ..*self }
    }

    /// Whether the objective is a sum of squares, so that the first order is exact.
    pub fn is_least_squares(&self) -> bool {
        self.least_squares
    }

    /// For least squares, the linearization of one replicate at its own optimum. Scores are scaled
    /// by the root of their multiplier, so that their squares add up as those of copied rows do.
    pub fn of_replicate(&self, multipliers: &Multipliers) -> Self {
        let z = self.data.z();
        let mut replicate = self.with_curvatures(multipliers.times(self.curvatures()));
        let gradient = z.transpose_times(&multipliers.times(self.scores()));
        let falls = z.times(&replicate.root.times(&replicate.root.transpose_times(&gradient)));
        for (i, score) in replicate.derivatives.column_mut(0).iter_mut().enumerate() {
            *score = (*score - self.curvatures()[i] * falls[i]) * multipliers.get(i).sqrt();
        }
        replicate
    }

    /// Fitted quantiles closer than this are tied. It is zero for other models.
    pub fn resolution(&self) -> f64 {
        self.resolution
    }

    /// The data that were fitted.
    pub fn data(&self) -> &Arc<Dataset> {
        &self.data
    }

    /// For each row, the derivative of its weighted loss in its linear predictor.
    pub fn scores(&self) -> &[f64] {
        self.derivatives.column(0)
    }

    /// For each row, the second derivative of its weighted loss.
    pub fn curvatures(&self) -> &[f64] {
        self.derivatives.column(1)
    }

    /// The quantile, for a quantile fit.
    pub fn quantile(&self) -> Option<f64> {
        self.quantile
    }

    /// The rows in the rarer class, or with a count above zero, for models that have such.
    pub fn events(&self) -> Option<f64> {
        self.events
    }

    /// The sample size less the number of coefficients that were estimated.
    pub fn residual_degrees_of_freedom(&self) -> f64 {
        self.data.size() - self.data.rank() as f64
    }

    /// A matrix `S` with `S S' = H⁻¹`, in whitened coordinates.
    pub fn inverse_root(&self) -> &Columns {
        &self.root
    }

    /// `H⁻¹ c` in whitened coordinates, for the gradient `c` of some function of the coefficients.
    /// Its product with a row of `Z` says how far that row's score moves the function.
    pub fn reach(&self, gradient: &[f64]) -> Vec<f64> {
        self.root.times(&self.root.transpose_times(&self.data.whiten_gradient(gradient)))
    }

    /// `c' H⁻¹ c`.
    pub fn inverse_form(&self, gradient: &[f64]) -> f64 {
        let half = self.root.transpose_times(&self.data.whiten_gradient(gradient));
        dot(&half, &half)
    }

    /// The diagonal of the hat matrix. A counted row gets the sum over its copies.
    pub fn leverages(&self) -> Vec<f64> {
        fill_rows(self.data.rows(), |rows, out| self.write_leverages(&rows, out))
    }

    /// Writes the [`leverages`](Self::leverages) of some rows.
    pub fn write_leverages(&self, rows: &Range<usize>, out: &mut [f64]) {
        let Some(scale) = even_scale(&self.root) else {
            return write_leverages((self.data.z(), &self.root, self.curvatures()), rows, out);
        };
        out.copy_from_slice(&self.data.whitened.squared_norms()[rows.clone()]);
        update(out, &self.curvatures()[rows.clone()], |norm, h| (scale * norm) * (scale * h));
    }

    /// The gradient of each replicate's objective at the full fit, one a column.
    pub(crate) fn replicate_gradients(&self, batch: &[Multipliers]) -> Columns {
        let z = self.data.z();
        let mut sums = Columns::zeros(z.columns(), batch.len());
        let mut scores = Columns::zeros(BLOCK_ROWS.min(z.rows()), batch.len());
        for rows in blocks(0..z.rows()) {
            for (k, multipliers) in batch.iter().enumerate() {
                let column = &mut scores.column_mut(k)[..rows.len()];
                column.copy_from_slice(&self.scores()[rows.clone()]);
                multipliers.scale(rows.clone(), column);
            }
            let scores = scores.block(&(0..rows.len()));
            matmul(sums.view_mut(), Accum::Add, z.block(&rows).transpose(), scores, 1.0, Par::Seq);
        }
        sums
    }
}

/// The `s` for which `root` is `s` times a permutation, to within rounding. Whitening makes it so
/// for linear and quantile fits.
fn even_scale(root: &Columns) -> Option<f64> {
    let scale = (root.columns() == root.rows()).then(|| norm(root.column(0)))?;
    let is_one_entry = |column: &[f64]| {
        let sizes = [norm(column), column.iter().map(|value| value.abs()).sum()];
        sizes.iter().all(|size| (size - scale).abs() <= 1e-12 * scale)
    };
    (0..root.columns()).all(|j| is_one_entry(root.column(j))).then_some(scale)
}

pub(crate) fn leverages(z: &Columns, root: &Columns, curvatures: &[f64]) -> Vec<f64> {
    fill_rows(z.rows(), |rows, out| write_leverages((z, root, curvatures), &rows, out))
}

fn write_leverages(
    (z, root, curvatures): (&Columns, &Columns, &[f64]),
    rows: &Range<usize>,
    out: &mut [f64],
) {
    let scaled = multiply(z.block(rows), root.view());
    out.fill(0.0);
    for k in 0..scaled.columns() {
        update(out, scaled.column(k), |sum, v| sum + v * v);
    }
    update(out, &curvatures[rows.clone()], |sum, curvature| sum * curvature);
}
