use ci_linalg::vector::{Growth, exp_fraction, ln_1p_fraction, update};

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
        Growth::update(moves, gradients, curvatures, |growth, gradient, curvature| {
            // The gradient's size is the chance of the wrong class, and its sign says which that is.
            let right = if gradient.is_sign_negative() { growth.above } else { growth.below };
            curvature * (growth.excess / gradient.algebraic_mul(growth.excess).algebraic_add(right))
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
