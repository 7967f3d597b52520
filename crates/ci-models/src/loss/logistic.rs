use ci_linalg::vector::{exp_fraction, exp_m1_fraction, ln_1p_fraction, update, update_single};

use super::{Loss, SmoothLoss};

/// Logistic regression of a 0/1 response: the loss `log(1 + exp(η)) - y η`.
///
/// The fit has no penalty, like R's `glm` and unlike scikit-learn's default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Logistic;

impl Loss for Logistic {
    fn value(&self, y: &[f64], eta: &mut [f64]) {
        update(eta, y, |eta, y| {
            (eta.max(0.0) - y * eta) + ln_1p_fraction(exp_fraction(-eta.abs()))
        });
    }

    fn gradient(&self, y: &[f64], eta: &mut [f64]) {
        update(eta, y, |eta, y| {
            // Unlike `mean - y`, this keeps its digits when the mean is close to 1.
            let (event, other) = exp_fraction(eta);
            (if y > 0.0 { -other } else { event }) / (event + other)
        });
    }

    fn curvature(&self, y: &[f64], eta: &mut [f64]) {
        update(eta, y, |eta, _| {
            let (rarer, commoner) = exp_fraction(-eta.abs());
            rarer * commoner / ((rarer + commoner) * (rarer + commoner))
        });
    }
}

impl SmoothLoss for Logistic {
    fn gradient_change(&self, gradients: &[f32], curvatures: &[f32], moves: &mut [f32]) {
        update_single(moves, gradients, curvatures, |step, gradient, curvature| {
            // The gradient's size is the chance of the wrong class, whose odds grow by exp(side · step).
            let side = 1.0_f32.copysign(gradient);
            let (growth, unit) = exp_m1_fraction(side * step);
            side * curvature * (growth / (unit + gradient.abs() * growth))
        });
    }

    fn link(&self, mean: f64) -> f64 {
        (mean / (1.0 - mean)).ln()
    }

    fn mean(&self, eta: f64) -> f64 {
        1.0 / (1.0 + (-eta).exp())
    }

    fn rejects(&self, y: f64) -> Option<&'static str> {
        (y != 0.0 && y != 1.0).then_some("0 or 1 in a logistic model")
    }

    fn escape(&self, y: f64) -> f64 {
        2.0 * y - 1.0
    }
}
