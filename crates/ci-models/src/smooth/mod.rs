//! Fits of smooth losses.

mod batch;
mod firth;
mod gradients;
mod newton;
mod objective;
mod optimum;
mod pockets;
mod screen;
mod separation;

use std::sync::{Arc, OnceLock};

use ci_linalg::Cholesky;
use ci_linalg::vector::{add_scaled, dot, first};

pub use self::firth::Firth;
use self::gradients::Baseline;
use self::newton::{Search, minimize};
use self::objective::Objective;
pub(crate) use self::optimum::restore;
use crate::dataset::size_of_rows;
use crate::{
    Dataset, Error, Estimator, Input, Linearization, Model, Multipliers, Result, SmoothLoss,
    Solution,
};

/// A fitted linear, logistic, Poisson or other smooth model.
///
/// Separation is found exactly. The terms that it touches are marked in the
/// [`solution`](Self::solution), and the others are estimated from the rows that overlap.
#[derive(Clone, Debug)]
pub struct Fit {
    loss: Arc<dyn SmoothLoss>,
    firth: bool,
    point: Vec<f64>,
    solution: Solution,
    /// The weights without the separated rows, if there are any, and the rank of the rest.
    overlap: Option<Vec<f64>>,
    rank: usize,
    objective: f64,
    hessian: Cholesky,
    linearization: Linearization,
    baseline: OnceLock<Baseline>,
}

/// The best fit with one combination of the coefficients held fixed; see [`Fit::profile`].
#[derive(Clone, Debug)]
pub struct ProfilePoint {
    point: Vec<f64>,
    /// How much higher the objective, with any penalty, is than at the optimum.
    pub excess: f64,
}

impl<L: SmoothLoss + Clone + 'static> Model for L {
    type Fit = Fit;

    fn fit_to(&self, data: &Arc<Dataset>) -> Result<Fit> {
        Fit::new(data, self.clone(), false)
    }
}

impl Fit {
    fn new(data: &Arc<Dataset>, loss: impl SmoothLoss + 'static, firth: bool) -> Result<Self> {
        let events = check_response(data, &loss)?;
        let all =
            Objective { data, loss: &loss, weights: data.weights(), rank: data.rank(), firth };
        let optimum::Optimum { point, mut solution, overlap, rank } = optimum::cold(&all)?;
        if loss.is_least_squares() {
            optimum::polish(data, &mut solution);
        }
        let kept = Objective { weights: overlap.as_deref().unwrap_or(all.weights), rank, ..all };
        let (mut linearization, hessian, objective) = kept.linearize(data, &point);
        linearization.events = events;

        Ok(Self {
            loss: Arc::new(loss),
            firth,
            point,
            solution,
            overlap,
            rank,
            objective,
            hessian,
            linearization,
            baseline: OnceLock::new(),
        })
    }

    /// The coefficients.
    pub fn solution(&self) -> &Solution {
        &self.solution
    }

    /// The minimised sum of the loss, without any penalty.
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// The loss that was minimised.
    pub fn loss(&self) -> &Arc<dyn SmoothLoss> {
        &self.loss
    }

    /// Whether the loss had Firth's penalty.
    pub fn is_penalized(&self) -> bool {
        self.firth
    }

    /// The data that were fitted.
    pub fn data(&self) -> &Arc<Dataset> {
        self.linearization.data()
    }

    /// The per-row scores and inverse Hessian.
    pub fn linearized(&self) -> &Linearization {
        &self.linearization
    }

    /// The factor from the inverse Hessian to the covariance, if the model estimates one.
    pub fn dispersion(&self) -> Option<f64> {
        self.loss.dispersion(self.objective, self.linearization.residual_degrees_of_freedom())
    }

    /// A refit with each row's weight multiplied by `kept`, and its own scores and Hessian.
    pub fn with_rows(&self, kept: &[f64]) -> Result<(Solution, Linearization)> {
        let weights = self.data().reweighted(kept)?;
        let all = Objective { weights: &weights, ..self.objective_on_all_rows() };
        let found = match optimum::ordinary(&all, &self.point) {
            Some(found) => found,
            None => optimum::degenerate(&all, &self.point)?,
        };
        let weights = found.overlap.as_deref().unwrap_or(&weights);
        let kept = Objective { weights, rank: found.rank, ..all };
        Ok((found.solution, kept.linearize(self.data(), &found.point).0))
    }

    /// Minimises the objective among coefficients `β` with `gradient · β = value`, starting from a
    /// `near` point of the same profile if one is known.
    pub fn profile(
        &self,
        gradient: &[f64],
        value: f64,
        near: Option<&ProfilePoint>,
    ) -> Result<ProfilePoint> {
        let objective = self.objective_on_all_rows();
        let held = self.data().whiten_gradient(gradient);
        let mut start = near.map_or(&self.point, |near| &near.point).clone();
        // The inverse Hessian says how the other coefficients follow, unless some are separated.
        let along = if self.overlap.is_none() { self.hessian.solve(&held) } else { held.clone() };
        let gap = (value - dot(&held, &start)) / dot(&held, &along);
        add_scaled(&mut start, gap, &along);
        let point =
            minimize(&objective, start, Search::Holding(&held)).ok_or(Error::NotConverged)?;
        let least = if self.firth { objective.value(&self.point) } else { self.objective };
        Ok(ProfilePoint { excess: (objective.value(&point) - least).max(0.0), point })
    }

    fn objective_on_all_rows(&self) -> Objective<'_> {
        let (data, loss) = (self.data(), &*self.loss);
        Objective { data, loss, weights: data.weights(), rank: data.rank(), firth: self.firth }
    }

    /// `None` if replicates must each be fitted from scratch.
    fn baseline(&self) -> Option<&Baseline> {
        // Built outside the lock: a thread that waits for its parallel parts may come back here.
        let build = || {
            let built = Baseline::of(self);
            self.baseline.get_or_init(|| built)
        };
        (!self.firth && self.rank > 0).then(|| self.baseline.get().unwrap_or_else(build))
    }

    fn overlap_weights(&self) -> &[f64] {
        self.overlap.as_deref().unwrap_or(self.data().weights())
    }
}

/// Checks that the loss allows the response, and counts the events if it has such.
fn check_response(data: &Dataset, loss: &impl SmoothLoss) -> Result<Option<f64>> {
    let (y, weights) = (data.y(), data.weights());
    if let Some((row, expected)) = loss.first_rejected(y) {
        return Err(Error::Value { input: Input::Response, row, value: y[row], expected });
    }
    if loss.is_least_squares() {
        return Ok(None);
    }
    let off_side = |side: f64| {
        size_of_rows(weights, data.counts(), y.iter().map(move |&y| loss.escape(y) != side))
    };
    let rarer = off_side(1.0).min(off_side(-1.0));
    if rarer == 0.0 {
        return Err(Error::OneClass(y[first(weights, |w| w > 0.0).expect("some row has weight")]));
    }
    Ok((rarer < data.size()).then_some(rarer))
}

impl Estimator for Fit {
    type Fitted = Solution;

    fn rows(&self) -> usize {
        self.data().rows()
    }

    fn refit(&self, weights: &[f64]) -> Result<Solution> {
        let weights = self.data().reweighted(weights)?;
        Ok(optimum::cold(&Objective { weights: &weights, ..self.objective_on_all_rows() })?
            .solution)
    }

    fn estimate(&self) -> Result<Solution> {
        Ok(self.solution.clone())
    }

    fn prepare_batches(&self) {
        self.baseline();
    }

    /// Terms that are separated in the full fit may keep its verdict; all others are refitted.
    fn refit_batch(&self, batch: &[Multipliers]) -> Vec<Result<Solution>> {
        match self.baseline() {
            Some(baseline) => batch::refit(self, baseline, batch),
            None => batch.iter().map(|weights| self.refit(&weights.to_vec())).collect(),
        }
    }

    fn linearization(&self) -> Option<&Linearization> {
        Some(&self.linearization)
    }
}
