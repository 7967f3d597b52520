//! Average marginal effects, as a target.

use ci_linalg::Columns;
use ci_linalg::vector::{add_scaled, dot};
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
            before.iter().zip(after).zip(&shares).map(|((b, a), share)| (a - b) * share).sum()
        };
        let columns = (0..before.x.columns()).into_par_iter();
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
    fn predictors(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut eta = self.x.times(coefficients);
        add_scaled(&mut eta, 1.0, &self.offset);
        eta
    }

    fn means(&self, loss: &dyn SmoothLoss, coefficients: &[f64]) -> Vec<f64> {
        // Under a canonical link the mean is the gradient at a response of zero, which vectorises.
        let mut means = self.predictors(coefficients);
        loss.gradient(&vec![0.0; means.len()], &mut means);
        means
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
            .zip(self.means(loss, solution.values()))
            .map(limit)
            .collect()
    }
}

impl Target for AverageEffect<'_> {
    fn value(&self, coefficients: &[f64]) -> f64 {
        match self.loss {
            Some(loss) => {
                let [before, mut after] =
                    self.states.each_ref().map(|state| state.means(loss, coefficients));
                add_scaled(&mut after, -1.0, &before);
                dot(&after, &self.shares)
            }
            None => dot(&self.linear.0, coefficients) + self.linear.1,
        }
    }

    fn gradient(&self, coefficients: &[f64]) -> Vec<f64> {
        let Some(loss) = self.loss else { return self.linear.0.clone() };
        let [before, mut after] = self.states.each_ref().map(|state| {
            let mut slopes = state.predictors(coefficients);
            loss.curvature(&vec![0.0; slopes.len()], &mut slopes);
            slopes.iter_mut().zip(&self.shares).for_each(|(slope, share)| *slope *= share);
            state.x.transpose_times(&slopes)
        });
        add_scaled(&mut after, -1.0, &before);
        after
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
