//! The textbook prediction interval.

use ci_linalg::faer::MatRef;
use ci_models::{Fit, Predict, Solution};
use serde::{Deserialize, Serialize};

use super::Bounds;
use crate::stored::Covariance;
use crate::{Error, Hessian, Level, Result};

/// `prediction ± t · sqrt(its variance + the noise's)`, as from R's `predict.lm`. It assumes normal
/// noise of one variance. With weights, a new row has the average variance of the fitted rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NormalBand {
    solution: Solution,
    covariance: Covariance,
    noise: f64,
}

impl NormalBand {
    /// The band of a linear fit.
    pub fn of(fit: &Fit) -> Result<Self> {
        let unsuited = Error::Unsuited("the normal band is for linear models");
        let covariance =
            Hessian::of(fit).kept().filter(|_| fit.loss().is_least_squares()).ok_or(unsuited)?;
        let variance = fit.objective() / fit.linearized().residual_degrees_of_freedom();
        let (data, copies) = (fit.data(), |i: usize| fit.data().counts().map_or(1.0, |k| k[i]));
        let rows = (0..data.rows()).filter(|&i| data.weights()[i] > 0.0);
        let variances: f64 = rows.map(|i| copies(i).powi(2) / data.weights()[i]).sum();
        Ok(Self {
            solution: fit.solution().clone(),
            covariance,
            noise: variance * variances / data.size(),
        })
    }

    /// The band for each row of `x`.
    pub fn bounds(&self, x: MatRef<'_, f64>, level: Level) -> Vec<Bounds> {
        let margins = self.covariance.margins(x, self.noise, level);
        self.solution
            .predict(x)
            .iter()
            .zip(margins)
            .map(|(at, margin)| (at - margin, at + margin))
            .collect()
    }

    /// Whether the parts fit `terms` coefficients. Check this after deserialising.
    pub fn is_consistent(&self, terms: usize) -> bool {
        self.solution.is_consistent(terms)
            && self.covariance.is_consistent(terms)
            && self.noise >= 0.0
    }
}
