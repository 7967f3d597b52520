//! The optimum for any weights, including those that lose or separate some terms.

use ci_linalg::BLOCK_ROWS;
use ci_linalg::vector::{add_scaled, dot, exact_residuals};

use super::newton::{Search, minimize};
use super::objective::Objective;
use super::separation::{remove_separated, signed_rays};
use crate::dataset::weighted_mean;
use crate::{Dataset, Error, Observations, Result, Solution};

/// A sample has one row in this many, in runs, and at least so many for each term.
const SAMPLED: usize = 16;
const RUN: usize = 16;
const SAMPLE_PER_TERM: usize = 100;

pub(super) struct Optimum {
    /// The whitened coefficients that are best for the rows that are not separated.
    pub point: Vec<f64>,
    pub solution: Solution,
    /// The weights with the separated rows at zero, if any direction is undetermined.
    pub overlap: Option<Vec<f64>>,
    pub rank: usize,
}

/// Minimises from a start that uses only rows with weight, so that a left-out row cannot leak in.
pub(super) fn cold(objective: &Objective<'_>) -> Result<Optimum> {
    let from_guess = || degenerate(objective, &guess(objective));
    if objective.loss.is_least_squares() {
        // One step solves it from anywhere, so a guess would only cost a pass.
        return ordinary(objective, &vec![0.0; objective.data.rank()]).map_or_else(from_guess, Ok);
    }
    let sampled = optimum_of_sample(objective).and_then(|start| ordinary(objective, &start));
    sampled.or_else(|| ordinary(objective, &guess(objective))).map_or_else(from_guess, Ok)
}

/// If rows are many, the optimum for a few of them, which spares two or three steps on them all.
fn optimum_of_sample(objective: &Objective<'_>) -> Option<Vec<f64>> {
    let Objective { data, weights, rank, .. } = *objective;
    if data.rows() < SAMPLED * (SAMPLE_PER_TERM * rank).max(BLOCK_ROWS) {
        return None;
    }
    // Short runs are read as quickly as one long one, and still cover sorted rows.
    let runs = (0..data.rows()).step_by(SAMPLED * RUN);
    let rows: Vec<usize> = runs.flat_map(|first| first..data.rows().min(first + RUN)).collect();
    let pick = |values: &[f64]| rows.iter().map(|&i| values[i]).collect::<Vec<_>>();
    let (y, weights, offset) = (pick(data.y()), pick(weights), data.offset.as_deref().map(pick));
    let sample = Observations::owning(data.z().gather(&rows), &y).weights(&weights[..]);
    let data = &sample.offset(offset.as_deref()).prepare().ok().filter(|d| d.rank() == rank)?;
    let part = Objective { data, weights: data.weights(), firth: false, ..*objective };
    let start = optimum_of_sample(&part).unwrap_or_else(|| guess(&part));
    Some(ordinary(&part, &start)?.solution.values().to_vec())
}

fn guess(&Objective { data, loss, weights, .. }: &Objective<'_>) -> Vec<f64> {
    let mean = weighted_mean(data.y(), weights);
    data.regress(|i| {
        let blend = if weights[i] > 0.0 { 0.25 * data.y()[i] + 0.75 * mean } else { mean };
        let eta = loss.link(blend) - data.offset_at(i);
        if eta.is_finite() { eta } else { 0.0 }
    })
}

/// The optimum, if every term has a finite one.
pub(super) fn ordinary(objective: &Objective<'_>, start: &[f64]) -> Option<Optimum> {
    let point = minimize(objective, start.to_vec(), Search::Wary)?;
    let solution = Solution::at(objective.data, &point);
    Some(Optimum { point, solution, overlap: None, rank: objective.rank })
}

/// The optimum when terms may be lost or separated. Undetermined directions stay as in `start`.
pub(super) fn degenerate(objective: &Objective<'_>, start: &[f64]) -> Result<Optimum> {
    let Objective { data, loss, weights, firth, .. } = *objective;
    let mut overlap = weights.to_vec();
    let solve = |overlap: &[f64], search| {
        let null = data.null_space(|i| overlap[i] > 0.0);
        let reduced = Objective { weights: overlap, rank: data.rank() - null.len(), ..*objective };
        minimize(&reduced, start.to_vec(), search).map(|point| (point, null))
    };
    let mut found = None;
    if !firth {
        for pinned in [1.0, -1.0] {
            remove_separated(data, loss, &mut overlap, pinned);
        }
        found = solve(&overlap, Search::Wary);
        if found.is_none() {
            remove_separated(data, loss, &mut overlap, 0.0);
        }
    }
    let (mut point, null) =
        found.or_else(|| solve(&overlap, Search::Assured)).ok_or(Error::NotConverged)?;
    restore(&mut point, start, &null);

    let separated: Vec<usize> = (0..data.rows()).filter(|&i| overlap[i] != weights[i]).collect();
    let (_, rays) = signed_rays(data, loss, &separated, &null);
    let solution = Solution::at(data, &point).open_along(data, &null, &rays);
    let rank = data.rank() - null.len();
    Ok(Optimum { point, solution, overlap: (!null.is_empty()).then_some(overlap), rank })
}

/// Moves `point` along the orthonormal directions `null` to where `start` is.
pub(crate) fn restore(point: &mut [f64], start: &[f64], null: &[Vec<f64>]) {
    for direction in null {
        let gap = dot(direction, start) - dot(direction, point);
        add_scaled(point, gap, direction);
    }
}

/// Wins back the digits that whitening an ill-conditioned design costs least squares, by fitting
/// the residuals from the original design, taken in double the precision.
pub(super) fn polish(data: &Dataset, solution: &mut Solution) {
    let Some(x) = &data.original else { return };
    for _ in 0..if data.whitened.is_exact() { 1 } else { 2 } {
        let terms =
            solution.values().iter().enumerate().map(|(j, &value)| (value, x.col_as_slice(j)));
        let offset = data.offset.as_deref().map(|offset| (1.0, offset));
        let residuals = exact_residuals(data.y(), terms.chain(offset));
        let correction = data.regress(|i| residuals[i]);
        add_scaled(solution.values_mut(), 1.0, &data.transform().times(&correction));
    }
}
