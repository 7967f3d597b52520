use ci_linalg::vector::update;

use super::Loss;
use crate::{Error, Result};

/// Regression of the quantile τ: the pinball loss `τ r` for a residual `r = y - η` above zero, and
/// `(τ - 1) r` below (Koenker and Bassett 1978).
///
/// As a [`Model`](crate::Model) it is solved exactly. As a [`Loss`] it can train any other learner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantile(f64);

impl Quantile {
    /// The model of the quantile `tau`, strictly between 0 and 1.
    pub fn new(tau: f64) -> Result<Self> {
        if tau > 0.0 && tau < 1.0 { Ok(Self(tau)) } else { Err(Error::Quantile(tau)) }
    }

    /// τ.
    pub fn tau(self) -> f64 {
        self.0
    }

    /// The derivative of the loss in the linear predictor, at this residual.
    #[inline(always)]
    pub(crate) fn slope(self, residual: f64) -> f64 {
        if residual < 0.0 { 1.0 - self.0 } else { -self.0 }
    }
}

impl Loss for Quantile {
    fn value(&self, y: &[f64], eta: &mut [f64]) {
        update(eta, y, |eta, y| (eta - y) * self.slope(y - eta));
    }

    fn gradient(&self, y: &[f64], eta: &mut [f64]) {
        update(eta, y, |eta, y| self.slope(y - eta));
    }

    fn curvature(&self, _y: &[f64], eta: &mut [f64]) {
        eta.fill(0.0);
    }
}
