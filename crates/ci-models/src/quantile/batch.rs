//! Many quantile refits at once, each started from the full fit.

use ci_linalg::vector::{add_scaled, norm};

use super::basis::Basis;
use super::local::{Local, Subset};
use super::problem::Problem;
use super::simplex::{self, Step};
use super::{QuantileFit, descent};
use crate::{Multipliers, Result, Solution};

/// The rows that a replicate is likely to move across.
#[derive(Clone, Debug)]
pub(super) struct Neighbourhood {
    near: Subset,
    /// No other row changes side within this distance of the full fit.
    radius: f64,
}

impl Neighbourhood {
    /// `None` if nearly every row is near.
    fn of(fit: &QuantileFit) -> Option<Self> {
        let (rows, terms) = (fit.data().rows(), fit.data().rank() as f64);
        let tau = fit.loss.tau();
        // A replicate moves sqrt(terms) standard errors, give or take 0.7.
        let count = 2.0 * (tau * (1.0 - tau) * terms * rows as f64).sqrt() * (terms.sqrt() + 2.0);
        let count = (count as usize).max(descent::simplex_rows(terms as usize));
        let full = fit.local(fit.data().weights(), vec![0.0; terms as usize]);
        (2 * count < rows)
            .then(|| full.nearest(count, f64::sqrt))
            .map(|(near, radius)| Self { near, radius })
    }

    fn solve(
        &self,
        fit: &QuantileFit,
        multipliers: &Multipliers,
        gradient: Vec<f64>,
    ) -> Option<Step> {
        let near = &self.near;
        let weights: Vec<f64> =
            near.rows.iter().zip(&near.weights).map(|(&i, w)| w * multipliers.get(i)).collect();
        let step = descent::solve(Local {
            loss: fit.loss,
            z: &near.z,
            squared_norms: &near.squared_norms,
            residuals: weighted_only(&near.residuals, &weights),
            weights: &weights,
            gradient,
            flat: fit.flat,
        })?;
        Some(Step { basis: step.basis.within(&near.rows), ..step })
    }
}

/// The residuals, with rows that have no weight put out of reach.
pub(super) fn weighted_only(residuals: &[f64], weights: &[f64]) -> Vec<f64> {
    residuals.iter().zip(weights).map(|(&r, &w)| if w > 0.0 { r } else { f64::INFINITY }).collect()
}

pub(super) fn refit(fit: &QuantileFit, batch: &[Multipliers]) -> Vec<Result<Solution>> {
    let gradients = fit.linearization.replicate_gradients(batch);
    let neighbourhood = fit.neighbourhood.get_or_init(|| Neighbourhood::of(fit)).as_ref();
    let one = |(k, multipliers)| refit_one(fit, neighbourhood, multipliers, gradients.column(k));
    batch.iter().enumerate().map(one).collect()
}

fn refit_one(
    fit: &QuantileFit,
    neighbourhood: Option<&Neighbourhood>,
    multipliers: &Multipliers,
    gradient: &[f64],
) -> Result<Solution> {
    let data = fit.data();
    let (step, is_proved) = if let Some(neighbourhood) = neighbourhood {
        let step = neighbourhood.solve(fit, multipliers, gradient.to_vec());
        let inside = |step: &Step| {
            norm(&step.change) <= neighbourhood.radius && !step.basis.rows.contains(&None)
        };
        let is_proved = step.as_ref().is_some_and(inside);
        (step, is_proved)
    } else {
        let weights = multipliers.times(data.weights());
        let local = fit.local(&weights, gradient.to_vec());
        let step = match descent::is_small(data.rows(), data.rank()) {
            true => simplex::solve(local, fit.basis.clone()),
            false => descent::solve(local),
        };
        let is_proved = step.is_some();
        (step, is_proved)
    };

    let mut point = fit.point.clone();
    let Step { change, basis } = step.unwrap_or_else(|| Step {
        change: vec![0.0; point.len()],
        basis: Basis::empty(point.len()),
    });
    add_scaled(&mut point, 1.0, &change);
    if is_proved {
        basis.interpolate(data.z(), |i| fit.targets[i], &mut point);
        return Ok(fit.solution_at(&point, &basis));
    }
    let weights = multipliers.times(data.weights());
    let count = neighbourhood.map_or(data.rows(), |known| 2 * known.near.rows.len());
    let found = Problem { weights: &weights, ..fit.problem() }.solve(point, basis, count)?;
    Ok(fit.solution_at(&found.point, &found.basis))
}
