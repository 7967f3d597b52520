//! Firth's penalty for logistic regression.

use std::sync::Arc;

use ci_linalg::Cholesky;

use super::Fit;
use super::objective::{Expansion, Objective};
use crate::linearization::leverages;
use crate::{Dataset, Logistic, Model, Result};

/// Logistic regression that maximises the likelihood times `sqrt(det(X'WX))` (Firth 1993).
///
/// The estimates have less bias than the plain ones, and are finite even under separation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Firth;

impl Model for Firth {
    type Fit = Fit;

    fn fit_to(&self, data: &Arc<Dataset>) -> Result<Fit> {
        Fit::new(data, Logistic, true)
    }
}

pub(super) fn penalty(objective: &Objective<'_>, point: &[f64]) -> f64 {
    -0.5 * objective.expand_loss(point).hessian.log_determinant()
}

/// The penalised gradient, with a Hessian that bounds the true one from above: that of data in
/// which each row's leverage is added to its weight.
pub(super) fn expand(objective: &Objective<'_>, point: &[f64]) -> Expansion {
    let z = objective.data.z();
    let eta = objective.predictors(point);
    let (mut scores, mut curvatures) = (objective.scores(&eta), objective.curvatures(&eta));
    let information = Cholesky::with_rank(z.weighted_gram(&curvatures).as_ref(), objective.rank);
    for (i, leverage) in leverages(z, &information.inverse_root(), &curvatures).iter().enumerate() {
        let mean = objective.loss.mean(eta[i]);
        scores[i] += leverage * (mean - 0.5);
        curvatures[i] += leverage * mean * (1.0 - mean);
    }
    Expansion::new(z.transpose_times(&scores), &z.weighted_gram(&curvatures), objective.rank)
}
