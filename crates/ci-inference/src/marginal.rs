//! Average marginal effects, as a target.

use std::ops::Range;

use ci_linalg::vector::{add, add_scaled, dot, sum, update};
use ci_linalg::{BLOCK_ROWS, Columns, blocks, fill_rows, sum_over_rows, task_columns};
use ci_models::{Estimate, SmoothLoss, Solution};
use rayon::prelude::*;

use crate::Target;

/// The rows of a design in one state of a predictor.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// The design matrix.
    pub x: Columns,
    /// Each row's offset.
    pub offset: Vec<f64>,
}

/// `Σ share · (mean after - mean before)` over the rows, for a model with a canonical link.
///
/// With shares of `1 / n` it is the average effect of a change of level. With a small step in a
/// number, and shares of `1 / (n · step)`, it is the average derivative.
#[derive(Clone, Debug)]
pub struct AverageEffect<'a> {
    /// The model's loss, or `None` if the mean is the linear predictor.
    loss: Option<&'a dyn SmoothLoss>,
    states: [Scenario; 2],
    shares: Vec<f64>,
    is_derivative: bool,
    /// The effect on the linear predictor, as a gradient and a constant.
    linear: (Vec<f64>, f64),
}

impl<'a> AverageEffect<'a> {
    /// The effect under `loss`, or on the linear predictor if that is `None`.
    pub fn new(
        loss: Option<&'a dyn SmoothLoss>,
        before: Scenario,
        after: Scenario,
        shares: Vec<f64>,
    ) -> Self {
        let change = |before: &[f64], after: &[f64]| {
            sum(before.iter().zip(after).zip(&shares).map(|((b, a), share)| (a - b) * share))
        };
        let columns =
            (0..before.x.columns()).into_par_iter().with_min_len(task_columns(shares.len()));
        let gradient = columns.map(|j| change(before.x.column(j), after.x.column(j)));
        let linear = (gradient.collect(), change(&before.offset, &after.offset));
        Self {
            loss: loss.filter(|loss| !loss.is_least_squares()),
            states: [before, after],
            shares,
            is_derivative: false,
            linear,
        }
    }

    /// Whether `solution` pins down the change itself, and if not, why.
    pub fn open_in(&self, solution: &Solution) -> Option<Estimate> {
        match solution.function(0.0, &self.linear.0) {
            Estimate::Finite(_) => None,
            open if open.is_separated() && self.loss.is_some() => Some(Estimate::Unsigned),
            open => Some(open),
        }
    }

    /// Says that the two states are a small step apart.
    pub fn derivative(self, is_derivative: bool) -> Self {
        Self { is_derivative, ..self }
    }
}

impl Scenario {
    /// Writes `of(y, linear predictor)` for `rows`, at a response of zero. Under a canonical link the
    /// loss's gradient there is the mean, and its curvature is the mean's slope.
    fn write(
        &self,
        coefficients: &[f64],
        rows: &Range<usize>,
        of: impl Fn(&[f64], &mut [f64]),
        out: &mut [f64],
    ) {
        self.x.times_into(rows.start, coefficients, out);
        add_scaled(out, 1.0, &self.offset[rows.clone()]);
        of(&[0.0; BLOCK_ROWS][..out.len()], out);
    }

    fn write_means(
        &self,
        loss: &dyn SmoothLoss,
        coefficients: &[f64],
        rows: &Range<usize>,
        out: &mut [f64],
    ) {
        self.write(coefficients, rows, |y, eta| loss.gradient(y, eta), out);
    }

    /// Each row's mean, and whether it is a limit under separation.
    fn limits(&self, loss: &dyn SmoothLoss, solution: &Solution) -> Vec<(f64, bool)> {
        let limit = |(estimate, mean): (Estimate, f64)| {
            (
                estimate.limit().filter(|eta| eta.is_infinite()).map_or(mean, |eta| loss.mean(eta)),
                estimate.is_separated(),
            )
        };
        solution
            .estimates(self.x.view())
            .into_iter()
            .zip(fill_rows(self.x.rows(), |rows, out| {
                self.write_means(loss, solution.values(), &rows, out)
            }))
            .map(limit)
            .collect()
    }
}

impl Target for AverageEffect<'_> {
    fn value(&self, coefficients: &[f64]) -> f64 {
        let Some(loss) = self.loss else {
            return dot(&self.linear.0, coefficients) + self.linear.1;
        };
        let part = |rows| {
            let mut scratch = [[0.0; BLOCK_ROWS]; 2];
            let of_block = |rows: Range<usize>| {
                let [before, after] = scratch.each_mut().map(|means| &mut means[..rows.len()]);
                self.states[0].write_means(loss, coefficients, &rows, before);
                self.states[1].write_means(loss, coefficients, &rows, after);
                add_scaled(after, -1.0, before);
                dot(after, &self.shares[rows])
            };
            blocks(rows).map(of_block).sum::<f64>()
        };
        sum_over_rows(self.shares.len(), part, |a, b| a + b)
    }

    fn gradient(&self, coefficients: &[f64]) -> Vec<f64> {
        let Some(loss) = self.loss else { return self.linear.0.clone() };
        let part = |rows| {
            let (mut gradient, mut slopes) = (vec![0.0; coefficients.len()], [0.0; BLOCK_ROWS]);
            for rows in blocks(rows) {
                let slopes = &mut slopes[..rows.len()];
                for (state, sign) in self.states.iter().zip([-1.0, 1.0]) {
                    state.write(coefficients, &rows, |y, eta| loss.curvature(y, eta), slopes);
                    update(slopes, &self.shares[rows.clone()], |slope, share| sign * slope * share);
                    state.x.add_rows(rows.start, slopes, &mut gradient);
                }
            }
            gradient
        };
        sum_over_rows(self.shares.len(), part, add)
    }

    fn is_linear(&self) -> bool {
        self.loss.is_none()
    }

    /// Separated rows count at the limit of their mean, so that they leave other effects finite.
    fn estimate(&self, solution: &Solution) -> Estimate {
        let values = solution.values();
        match (self.open_in(solution), self.loss) {
            (Some(open), loss) if loss.is_none() || !open.is_separated() => open,
            (_, Some(loss)) if !solution.is_determined() => {
                let [before, after] =
                    self.states.each_ref().map(|state| state.limits(loss, solution));
                // A separated row's mean is flat, though a step may carry it across the divide.
                let is_flat = |i: usize| self.is_derivative && (before[i].1 || after[i].1);
                let changes = (0..before.len())
                    .filter(|&i| !is_flat(i))
                    .map(|i| self.shares[i] * (after[i].0 - before[i].0));
                changes.sum::<f64>().into()
            }
            _ => self.value(values).into(),
        }
    }
}
