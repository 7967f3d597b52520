use ci_linalg::vector::{update, update_single};

use super::{Loss, SmoothLoss};

/// Least squares: the loss `(y - η)²`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Linear;

impl Loss for Linear {
    fn value(&self, y: &[f64], eta: &mut [f64]) {
        update(eta, y, |eta, y| (eta - y) * (eta - y));
    }

    fn gradient(&self, y: &[f64], eta: &mut [f64]) {
        update(eta, y, |eta, y| 2.0 * (eta - y));
    }

    fn curvature(&self, _y: &[f64], eta: &mut [f64]) {
        eta.fill(2.0);
    }
}

impl SmoothLoss for Linear {
    fn gradient_change(&self, gradients: &[f32], curvatures: &[f32], moves: &mut [f32]) {
        update_single(moves, gradients, curvatures, |step, _, curvature| curvature * step);
    }

    fn link(&self, mean: f64) -> f64 {
        mean
    }

    fn mean(&self, eta: f64) -> f64 {
        eta
    }

    fn dispersion(&self, objective: f64, degrees_of_freedom: f64) -> Option<f64> {
        Some(2.0 * objective / degrees_of_freedom)
    }

    fn is_least_squares(&self) -> bool {
        true
    }
}
