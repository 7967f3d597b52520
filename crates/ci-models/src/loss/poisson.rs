use ci_linalg::vector::{Growth, exp_fraction, update};
use statrs::function::factorial::ln_factorial;

use super::{Loss, SmoothLoss};

/// Poisson regression of counts: the loss `exp(η) - y η + log(y!)`.
///
/// For rates, give the logarithm of the exposure as an [offset](crate::Observations::offset).
#[derive(Clone, Copy, Debug, Default)]
pub struct Poisson;

#[inline(always)]
fn exp(eta: f64) -> f64 {
    let (numerator, denominator) = exp_fraction(eta);
    numerator / denominator
}

impl Loss for Poisson {
    fn value(&self, y: &[f64], eta: &mut [f64]) {
        update(eta, y, |eta, y| exp(eta) - y * eta + ln_factorial(y as u64));
    }

    fn gradient(&self, y: &[f64], eta: &mut [f64]) {
        update(eta, y, |eta, y| exp(eta) - y);
    }

    fn curvature(&self, y: &[f64], eta: &mut [f64]) {
        update(eta, y, |eta, _| exp(eta));
    }
}

impl SmoothLoss for Poisson {
    fn gradient_change(&self, gradients: &[f32], curvatures: &[f32], moves: &mut [f32]) {
        Growth::update(moves, gradients, curvatures, |growth, _, mean| {
            mean * (growth.excess / growth.below)
        });
    }

    fn link(&self, mean: f64) -> f64 {
        mean.ln()
    }

    fn mean(&self, eta: f64) -> f64 {
        eta.exp()
    }

    fn rejects(&self, y: f64) -> Option<&'static str> {
        let count = (0.0..=1e15).contains(&y) && y.fract() == 0.0;
        (!count).then_some("a whole number, not negative nor over 1e15, in a Poisson model")
    }

    fn escape(&self, y: f64) -> f64 {
        if y == 0.0 { -1.0 } else { 0.0 }
    }
}
