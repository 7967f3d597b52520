//! Newton's method with a line search.

use ci_linalg::vector::{add_scaled, dot, norm};

use super::objective::{Expansion, Objective};

/// Steps after which an unfinished search is checked for separation.
const PATIENCE: usize = 12;
const MOST_STEPS: usize = 500;

/// What the caller knows, or wants held.
#[derive(Clone, Copy)]
pub(super) enum Search<'a> {
    /// There may be no minimum. Give up as soon as that looks likely.
    Wary,
    /// There is a minimum.
    Assured,
    /// Find the least value among points with the start's inner product with this vector.
    Holding(&'a [f64]),
}

/// The minimiser of `objective`, or `None` if the search gave up.
///
/// A wary search that succeeds has also proved that no row is separated. A Newton step that
/// moves no linear predictor by as much as 1 turns the scores into positive row weights under
/// which the signed rows sum to zero, and by Stiemke's lemma no direction then separates them.
pub(super) fn minimize(
    objective: &Objective<'_>,
    mut point: Vec<f64>,
    search: Search<'_>,
) -> Option<Vec<f64>> {
    if objective.rank == 0 {
        return Some(point);
    }
    let wary = matches!(search, Search::Wary);
    let mut here = objective.expand(&point);
    let mut last_decrement = f64::INFINITY;
    for _ in 0..if wary { PATIENCE } else { MOST_STEPS } {
        if wary && here.hessian.conditioning() < 1e-9 {
            return None;
        }
        let step = newton_step(&here, search);
        let decrement = -dot(&here.gradient, &step);
        let movement = objective.data.whitened.longest_row() * norm(&step);
        if !movement.is_finite() {
            return None;
        }
        // The squared decrement over the information is the mean squared change in the predictor.
        let change = decrement / here.information;
        let settled = change <= 1e-20
            || (change <= 1e-12 && movement <= 1e-5 && !objective.firth)
            || (change <= 1e-14 && decrement > 0.9 * last_decrement)
            || decrement <= 1e-24 * objective.data.total_weight;
        if objective.loss.is_least_squares() || (settled && movement < 0.5) {
            add_scaled(&mut point, 1.0, &step);
            return Some(point);
        }
        if settled {
            return (!wary).then_some(point);
        }
        last_decrement = decrement;
        (point, here) = line_search(objective, &point, &step, movement);
    }
    None
}

fn newton_step(here: &Expansion, search: Search<'_>) -> Vec<f64> {
    let mut step = here.hessian.solve(&here.gradient);
    if let Search::Holding(held) = search {
        let along = here.hessian.solve(held);
        let multiplier = dot(held, &step) / dot(held, &along);
        add_scaled(&mut step, -multiplier, &along);
        // Near a flat direction those two terms are huge, and what they leave must not drift.
        let drift = dot(held, &step) / dot(held, held);
        add_scaled(&mut step, -drift, held);
    }
    step.iter().map(|s| -s).collect()
}

/// Shortens `step` until the objective falls. Values cost logarithms, so they are compared only
/// when neither the step's length nor the slope at its end already proves the fall.
fn line_search(
    objective: &Objective<'_>,
    point: &[f64],
    step: &[f64],
    movement: f64,
) -> (Vec<f64>, Expansion) {
    let along = |length: f64| point.iter().zip(step).map(|(p, s)| p + length * s).collect();
    let mut next: Vec<f64> = along(1.0);
    let there = objective.expand(&next);
    if movement <= 1.0 || (!objective.firth && dot(&there.gradient, step) <= 0.0) {
        return (next, there);
    }
    let start = objective.value(point);
    let mut length = 1.0;
    while length * movement > 1.0
        && objective.value(&next).partial_cmp(&start).is_none_or(|o| o.is_gt())
    {
        length *= 0.25;
        next = along(length);
    }
    let there = if length == 1.0 { there } else { objective.expand(&next) };
    (next, there)
}
