//! Many refits at once: BFGS from the full fit, sharing each pass over the rows.

use ci_linalg::vector::{add, add_scaled, dot, norm};

use super::gradients::Baseline;
use super::objective::Objective;
use super::pockets::{Pocket, Pockets};
use super::screen::keeps_every_term;
use super::{Fit, optimum};
use crate::{Multipliers, Result, Solution};

/// The error left in a replicate, as a share of its distance from the full fit. That distance is
/// about one standard error in each term.
const TOLERANCE: f64 = 1e-6;
/// A search whose gradient shrinks by less than this a pass is better left to Newton's method.
const SLOWEST_RATE: f64 = 0.65;
/// A linear predictor that has moved this far may be on its way to infinity.
const FAR: f64 = 8.0;
/// A row this far on the right side adds nothing to the gradient.
const BEYOND_DOUBT: f64 = 20.0;
/// Gradients outside this range would not keep their digits in single precision.
const SINGLE_RANGE: std::ops::Range<f64> = 1e-25..1e25;

pub(super) fn refit(
    fit: &Fit,
    baseline: &Baseline,
    batch: &[Multipliers],
) -> Vec<Result<Solution>> {
    let whole = keeps_every_term(fit, baseline, batch);
    let mut solutions = converge(fit, baseline, batch, &whole);
    let finish = |(k, multipliers): (usize, &Multipliers)| {
        if let Some(solution) = solutions[k].take() {
            return Ok(solution);
        }
        let weights = multipliers.times(fit.data().weights());
        let objective = Objective { weights: &weights, ..fit.objective_on_all_rows() };
        let ordinary = whole[k].then(|| optimum::ordinary(&objective, &fit.point)).flatten();
        ordinary.map_or_else(|| optimum::degenerate(&objective, &fit.point), Ok).map(|o| o.solution)
    };
    batch.iter().enumerate().map(finish).collect()
}

/// The solution of each chosen replicate for which BFGS reaches one.
fn converge(
    fit: &Fit,
    baseline: &Baseline,
    batch: &[Multipliers],
    chosen: &[bool],
) -> Vec<Option<Solution>> {
    let mut found = vec![None; batch.len()];
    let replicates: Vec<usize> = (0..batch.len()).filter(|&k| chosen[k]).collect();
    let starts = baseline.gradients(&replicates.iter().map(|&k| &batch[k]).collect::<Vec<_>>());
    let mut searches: Vec<Search> = replicates.into_iter().zip(starts).map(Search::new).collect();
    let mut changes = vec![vec![0.0; fit.rank]; searches.len()];
    while !searches.is_empty() {
        let mut change = changes.into_iter();
        searches.retain_mut(|search| {
            let (mut change, multipliers) =
                (change.next().expect("there is one for each search"), &batch[search.replicate]);
            if let Some(pockets) = &baseline.pockets {
                let Some(gradient) = search.settle(fit, baseline, pockets, multipliers) else {
                    return false;
                };
                add_scaled(&mut change, 1.0, &baseline.mean(&gradient));
            }
            let progress = search.advance(change);
            if progress == Progress::Converged {
                found[search.replicate] = search.solution(fit, baseline, multipliers);
            }
            progress == Progress::Going
        });
        let multipliers: Vec<&Multipliers> = searches.iter().map(|s| &batch[s.replicate]).collect();
        let positions: Vec<&[f64]> = searches.iter().map(|s| &s.position[..]).collect();
        changes = baseline.changes(&*fit.loss, &multipliers, &positions);
    }
    found
}

/// Whether a small gradient can be believed. Under separation it also gets small, but only once
/// some row has moved far without being well beyond doubt both before and after.
fn stays_finite(fit: &Fit, baseline: &Baseline, change: &[f64]) -> bool {
    let data = fit.data();
    if fit.loss.is_least_squares() || data.whitened.longest_row() * norm(change) <= FAR {
        return true;
    }
    let moves = data.z().times(change);
    let is_in_pocket =
        |i| baseline.pockets.as_ref().is_some_and(|pockets| pockets.rows.binary_search(&i).is_ok());
    let is_beyond_doubt = |i: usize| {
        let mut eta = [0.0];
        data.predictor(&fit.point, &(i..i + 1), &mut eta);
        let side = fit.loss.escape(data.y()[i]);
        (side * eta[0]).min(side * (eta[0] + moves[i])) > BEYOND_DOUBT
    };
    (0..data.rows())
        .filter(|&i| moves[i].abs() > FAR && fit.overlap_weights()[i] > 0.0 && !is_in_pocket(i))
        .all(is_beyond_doubt)
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Going,
    Converged,
    Stalled,
}

/// One replicate's BFGS search, in coordinates where the full fit is zero with Hessian `I`.
struct Search {
    replicate: usize,
    /// The gradient at the full fit.
    start: Vec<f64>,
    position: Vec<f64>,
    gradient: Vec<f64>,
    step: Vec<f64>,
    /// Each past step, the change in the gradient over it, and their inner product.
    history: Vec<(Vec<f64>, Vec<f64>, f64)>,
    /// The most that the gradient has kept of its length in one pass.
    rate: f64,
    pocket: Option<Pocket>,
}

impl Search {
    fn new((replicate, start): (usize, Vec<f64>)) -> Self {
        let (position, gradient, step) = (vec![0.0; start.len()], Vec::new(), Vec::new());
        Self {
            replicate,
            start,
            position,
            gradient,
            step,
            history: Vec::new(),
            rate: 0.0,
            pocket: None,
        }
    }

    /// The gradient of the rows in pockets, at their optimum for the current position.
    fn settle(
        &mut self,
        fit: &Fit,
        baseline: &Baseline,
        pockets: &Pockets,
        multipliers: &Multipliers,
    ) -> Option<Vec<f64>> {
        if self.pocket.is_none() {
            self.pocket = pockets.open(fit, multipliers);
        }
        pockets.settle(fit, self.pocket.as_mut()?, &baseline.root.times(&self.position))
    }

    fn solution(
        &mut self,
        fit: &Fit,
        baseline: &Baseline,
        multipliers: &Multipliers,
    ) -> Option<Solution> {
        let change = baseline.root.times(&self.position);
        let point = stays_finite(fit, baseline, &change).then(|| add(change, fit.point.clone()))?;
        let Some(pockets) = &baseline.pockets else {
            return Some(Solution::at(fit.data(), &point).open_like(&fit.solution));
        };
        self.settle(fit, baseline, pockets, multipliers)?;
        Some(pockets.solution(fit, multipliers, self.pocket.as_ref()?, point))
    }

    /// Takes the gradient's change from the full fit to the current position, and moves on.
    fn advance(&mut self, mut gradient: Vec<f64>) -> Progress {
        add_scaled(&mut gradient, 1.0, &self.start);
        let (first, size) = (norm(&self.start), norm(&gradient));
        if !SINGLE_RANGE.contains(&first) {
            return Progress::Stalled;
        }
        if !self.step.is_empty() {
            let change: Vec<f64> =
                gradient.iter().zip(&self.gradient).map(|(a, b)| a - b).collect();
            let curvature = dot(&change, &self.step);
            self.rate = self.rate.max(size / norm(&self.gradient));
            self.history.push((std::mem::take(&mut self.step), change, curvature));
            if curvature.is_nan() || curvature <= 0.0 {
                return Progress::Stalled;
            }
        }
        self.gradient = gradient;
        self.step = self.direction();
        add_scaled(&mut self.position, 1.0, &self.step);

        // Under separation the gradient shrinks but the steps do not.
        let (passes, distance) = (self.history.len(), size.max(norm(&self.step)));
        let rate = if passes < 2 { 1.0 } else { self.rate.min(1.0) };
        if rate * distance <= TOLERANCE * first {
            Progress::Converged
        } else if distance <= 4.0 * first * SLOWEST_RATE.powi(passes as i32) {
            Progress::Going
        } else {
            Progress::Stalled
        }
    }

    /// The two-loop recursion (Nocedal 1980).
    fn direction(&self) -> Vec<f64> {
        let mut direction: Vec<f64> = self.gradient.iter().map(|g| -g).collect();
        let mut shares = Vec::with_capacity(self.history.len());
        for (step, change, curvature) in self.history.iter().rev() {
            let share = dot(step, &direction) / curvature;
            add_scaled(&mut direction, -share, change);
            shares.push(share);
        }
        for ((step, change, curvature), share) in self.history.iter().zip(shares.iter().rev()) {
            let back = dot(change, &direction) / curvature;
            add_scaled(&mut direction, share - back, step);
        }
        direction
    }
}
