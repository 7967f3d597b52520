//! The weighted sum of a loss over the rows: the one place where a loss meets the design.

use std::ops::Range;
use std::sync::Arc;

use ci_linalg::faer::Mat;
use ci_linalg::vector::{add, dot, update};
use ci_linalg::{
    BLOCK_ROWS, Cholesky, Columns, Gram, blocks, fill_rows, sum_over_rows, task_rows,
    write_stretches,
};

use super::firth;
use crate::{Dataset, Linearization, SmoothLoss};

/// A function of whitened coefficients to minimise.
#[derive(Clone, Copy)]
pub(super) struct Objective<'a> {
    pub data: &'a Dataset,
    pub loss: &'a dyn SmoothLoss,
    pub weights: &'a [f64],
    /// The rank of the rows that have weight.
    pub rank: usize,
    pub firth: bool,
}

/// An objective to second order at one point.
pub(super) struct Expansion {
    pub gradient: Vec<f64>,
    pub hessian: Cholesky,
    /// The mean of the Hessian's diagonal.
    pub information: f64,
}

impl Expansion {
    pub fn new(gradient: Vec<f64>, hessian: &Mat<f64>, rank: usize) -> Self {
        let information = hessian.diagonal().column_vector().sum() / gradient.len() as f64;
        Self { gradient, hessian: Cholesky::with_rank(hessian.as_ref(), rank), information }
    }
}

impl Objective<'_> {
    /// The loss without any penalty.
    pub fn loss_value(&self, point: &[f64]) -> f64 {
        let part = |rows| {
            let mut scratch = [0.0; BLOCK_ROWS];
            let block_value = |rows: Range<usize>| {
                let eta = &mut scratch[..rows.len()];
                self.data.predictor(point, &rows, eta);
                self.loss.value(&self.data.y()[rows.clone()], eta);
                dot(eta, &self.weights[rows])
            };
            blocks(rows).map(block_value).sum::<f64>()
        };
        sum_over_rows(self.data.rows(), part, |a, b| a + b)
    }

    pub fn value(&self, point: &[f64]) -> f64 {
        self.loss_value(point) + if self.firth { firth::penalty(self, point) } else { 0.0 }
    }

    /// The expansion of the loss without any penalty, in one pass over the rows.
    pub fn expand_loss(&self, point: &[f64]) -> Expansion {
        let (z, known) = (self.data.z(), self.known_hessian());
        let part = |rows| {
            let (mut gradient, mut gram) = (vec![0.0; z.columns()], Gram::new(z.columns()));
            let mut scratch = [[0.0; BLOCK_ROWS]; 3];
            for rows in blocks(rows) {
                let [eta, scores, curvatures] =
                    scratch.each_mut().map(|values| &mut values[..rows.len()]);
                self.data.predictor(point, &rows, eta);
                self.derivatives(&rows, eta, scores, curvatures);
                z.add_rows(rows.start, scores, &mut gradient);
                if known.is_none() {
                    gram.add(z.block(&rows), curvatures);
                }
            }
            (gradient, gram)
        };
        let (gradient, gram) =
            sum_over_rows(z.rows(), part, |a, b| (add(a.0, b.0), a.1.merge(b.1)));
        Expansion::new(gradient, &known.unwrap_or_else(|| gram.finish()), self.rank)
    }

    /// Whitening has already made it diagonal for least squares with the data's own weights.
    fn known_hessian(&self) -> Option<Mat<f64>> {
        let Self { data, loss, weights, .. } = self;
        let is_known = loss.is_least_squares()
            && std::ptr::eq(*weights, data.weights())
            && data.whitened.is_exact();
        is_known.then(|| {
            let mut curvature = [0.0];
            loss.curvature(&[0.0], &mut curvature);
            data.gram() * curvature[0]
        })
    }

    pub fn expand(&self, point: &[f64]) -> Expansion {
        if self.firth { firth::expand(self, point) } else { self.expand_loss(point) }
    }

    /// Each row's weighted derivative, given the linear predictors.
    pub fn scores(&self, eta: &[f64]) -> Vec<f64> {
        self.per_row(eta, |y, eta| self.loss.gradient(y, eta))
    }

    /// Each row's weighted second derivative, given the linear predictors.
    pub fn curvatures(&self, eta: &[f64]) -> Vec<f64> {
        self.per_row(eta, |y, eta| self.loss.curvature(y, eta))
    }

    /// The scores, Hessian and loss at `point`, in one pass over the rows. `data` is this
    /// objective's own, for the result to share.
    pub fn linearize(&self, data: &Arc<Dataset>, point: &[f64]) -> (Linearization, Cholesky, f64) {
        let (z, mut derivatives) = (data.z(), Columns::zeros(data.rows(), 2));
        let known = self.known_hessian();
        let parts =
            write_stretches(derivatives.columns_mut(), task_rows(data.rows()), |rows, out| {
                let [scores, curvatures] = out else { unreachable!("there are two columns") };
                let (mut gram, mut loss, mut values) =
                    (Gram::new(z.columns()), 0.0, [0.0; BLOCK_ROWS]);
                let outs = scores.chunks_mut(BLOCK_ROWS).zip(curvatures.chunks_mut(BLOCK_ROWS));
                for (rows, (scores, curvatures)) in blocks(rows).zip(outs) {
                    let values = &mut values[..rows.len()];
                    data.predictor(point, &rows, values);
                    self.derivatives(&rows, values, scores, curvatures);
                    self.loss.value(&data.y()[rows.clone()], values);
                    loss += dot(values, &self.weights[rows.clone()]);
                    if known.is_none() {
                        gram.add(z.block(&rows), curvatures);
                    }
                }
                (gram, loss)
            });
        let (gram, loss) =
            parts.into_iter().reduce(|a, b| (a.0.merge(b.0), a.1 + b.1)).expect("there are rows");
        let hessian =
            Cholesky::with_rank(known.unwrap_or_else(|| gram.finish()).as_ref(), self.rank);
        let mut linearization = Linearization::new(data, derivatives, &hessian);
        linearization.least_squares = self.loss.is_least_squares();
        (linearization, hessian, loss)
    }

    /// Writes the weighted derivatives of `rows`, whose linear predictors are `eta`.
    fn derivatives(
        &self,
        rows: &Range<usize>,
        eta: &[f64],
        scores: &mut [f64],
        curvatures: &mut [f64],
    ) {
        let (y, weights) = (&self.data.y()[rows.clone()], &self.weights[rows.clone()]);
        scores.copy_from_slice(eta);
        curvatures.copy_from_slice(eta);
        self.loss.gradient(y, scores);
        self.loss.curvature(y, curvatures);
        update(scores, weights, |score, w| score * w);
        update(curvatures, weights, |curvature, w| curvature * w);
    }

    pub fn predictors(&self, point: &[f64]) -> Vec<f64> {
        fill_rows(self.data.rows(), |rows, eta| self.data.predictor(point, &rows, eta))
    }

    fn per_row(&self, eta: &[f64], apply: impl Fn(&[f64], &mut [f64]) + Sync) -> Vec<f64> {
        fill_rows(eta.len(), |rows, out| {
            out.copy_from_slice(&eta[rows.clone()]);
            apply(&self.data.y()[rows.clone()], out);
            update(out, &self.weights[rows], |value, w| value * w);
        })
    }
}
