//! Average marginal effects, as a target.

use ci_linalg::Columns;
use ci_linalg::vector::{add_scaled, dot};
use ci_models::{Estimate, SmoothLoss, Solution};

use crate::Target;

/// A linear predictor this far out gives the limit of the mean, to rounding.
const FAR: f64 = 700.0;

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
        let gradient =
            (0..before.x.columns()).map(|j| change(before.x.column(j), after.x.column(j)));
        let linear = (gradient.collect(), change(&before.offset, &after.offset));
        Self {
            loss: loss.filter(|loss| !loss.is_least_squares()),
            states: [before, after],
            shares,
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

    fn average(&self, loss: &dyn SmoothLoss, predictor: impl Fn(&Columns) -> Vec<f64>) -> f64 {
        let [before, after] = self.states.each_ref().map(|state| {
            let mut eta = predictor(&state.x);
            add_scaled(&mut eta, 1.0, &state.offset);
            // Under a canonical link the mean is the gradient at a response of zero, which vectorises.
            loss.gradient(&vec![0.0; eta.len()], &mut eta);
            eta
        });
        after.iter().zip(before).zip(&self.shares).map(|((a, b), share)| (a - b) * share).sum()
    }
}

impl Target for AverageEffect<'_> {
    fn value(&self, coefficients: &[f64]) -> f64 {
        match self.loss {
            Some(loss) => self.average(loss, |x| x.times(coefficients)),
            None => dot(&self.linear.0, coefficients) + self.linear.1,
        }
    }

    fn gradient(&self, coefficients: &[f64]) -> Vec<f64> {
        let Some(loss) = self.loss else { return self.linear.0.clone() };
        let [before, mut after] = self.states.each_ref().map(|state| {
            let mut slopes = state.x.times(coefficients);
            add_scaled(&mut slopes, 1.0, &state.offset);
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
                let limit = |(estimate, value): (Estimate, f64)| {
                    estimate.limit().unwrap_or(value).clamp(-FAR, FAR)
                };
                let limits = |x: &Columns| {
                    solution
                        .estimates(x.view())
                        .into_iter()
                        .zip(x.times(values))
                        .map(limit)
                        .collect()
                };
                self.average(loss, limits).into()
            }
            _ => self.value(values).into(),
        }
    }
}
