//! Problems too large for the simplex alone: get close with a smoothed loss, solve exactly among
//! the nearest rows, and check that no other row has changed side.

use ci_linalg::Cholesky;
use ci_linalg::vector::{add_scaled, dot, vectorized};

use super::basis::Basis;
use super::local::Local;
use super::simplex::{self, Step};

/// The rows that the simplex is given once the smoothed loss has come close. With many terms its
/// steps are dear, so it gets fewer rows for each.
pub(super) fn simplex_rows(terms: usize) -> usize {
    (24 * terms + 40).min(4 * terms + 440)
}

/// Whether a problem is small enough to give to the simplex whole.
pub(super) fn is_small(rows: usize, terms: usize) -> bool {
    rows <= 3 * simplex_rows(terms)
}

/// Minimises exactly. `None` means that the objective has no minimum.
pub(super) fn solve(mut local: Local<'_>) -> Option<Step> {
    let (rows, terms) = (local.z.rows(), local.z.columns());
    let mut change = vec![0.0; terms];
    let mut count = simplex_rows(terms);
    if !is_small(rows, terms) {
        for _ in 0..30 {
            if smoothed_step(&mut local, count, &mut change)? <= count / 6 {
                break;
            }
        }
        let mut basis = Basis::empty(terms);
        while 2 * count < rows {
            if solve_nearest(&mut local, count, &mut change, &mut basis) {
                return Some(Step { change, basis });
            }
            count += count / 2;
        }
    }
    let step = simplex::solve(local, Basis::empty(terms))?;
    add_scaled(&mut change, 1.0, &step.change);
    Some(Step { change, basis: step.basis })
}

/// Solves among about `count` rows, from `basis`, and says whether that solves the whole. If it
/// nearly does, it still moves there, so that the next try has few steps left to take.
///
/// Distance is in units of leverage, which gives each level of a factor its own nearest rows.
fn solve_nearest(
    local: &mut Local<'_>,
    count: usize,
    change: &mut [f64],
    basis: &mut Basis,
) -> bool {
    let (near, _) = local.nearest(count, |leverage| leverage);
    let start = basis.clone().among(&near.rows);
    let Some(step) = simplex::solve(local.collapsed(&near), start) else { return false };
    let rises = local.z.times(&step.change);
    let crossed = local.crossing(&rises, 1.0);
    let strays = crossed.iter().filter(|row| near.rows.binary_search(row).is_err()).count();
    if strays > count / 2 {
        return false;
    }
    add_scaled(change, 1.0, &step.change);
    local.advance(&rises, 1.0, &crossed);
    *basis = step.basis.within(&near.rows);
    strays == 0 && basis.free_directions().iter().all(|d| simplex::moves_no_row(local, d))
}

/// One Newton step on the loss with its kink rounded off in about `count` rows. Returns how many
/// rows changed side.
fn smoothed_step(local: &mut Local<'_>, count: usize, change: &mut [f64]) -> Option<usize> {
    let (near, limit) = local.nearest(count, |leverage| leverage);
    let (mut curvatures, mut corrections) = (Vec::new(), Vec::new());
    for ((residual, weight), leverage) in
        near.residuals.iter().zip(&near.weights).zip(&near.squared_norms)
    {
        let curvature = 0.5 / (limit * leverage);
        curvatures.push(weight * curvature);
        corrections.push(weight * (0.5_f64.copysign(*residual) - residual * curvature));
    }
    let mut gradient = local.gradient.clone();
    near.z.add_rows(0, &corrections, &mut gradient);
    let mut hessian = near.z.weighted_gram(&curvatures);
    // A level with no row near the fit would have no curvature, and an endless step.
    let ridge = 0.02 * hessian.diagonal().column_vector().sum() / change.len() as f64;
    (0..change.len()).for_each(|j| hessian[(j, j)] += ridge);
    let uphill = Cholesky::with_rank(hessian.as_ref(), change.len()).solve(&gradient);
    let direction: Vec<f64> = uphill.iter().map(|d| -d).collect();
    let start = dot(&gradient, &direction);
    if !(start < 0.0 && start.is_finite()) {
        return Some(0);
    }

    let rises = local.z.times(&direction);
    let exact = dot(&local.gradient, &direction);
    let length = line_search(start, |length| exact + extra_slope(local, &rises, length, limit))?;
    let crossed = local.crossing(&rises, length);
    local.advance(&rises, length, &crossed);
    add_scaled(change, length, &direction);
    Some(crossed.len())
}

/// What smoothing, and a step of `length`, add to the slope along `rises`.
fn extra_slope(local: &Local<'_>, rises: &[f64], length: f64, limit: f64) -> f64 {
    let mut shares = [0.0; ci_linalg::BLOCK_ROWS];
    let block_slope = |rows: std::ops::Range<usize>| {
        let (shares, rises) = (&mut shares[..rows.len()], &rises[rows.clone()]);
        let (residuals, norms) =
            (&local.residuals[rows.clone()], &local.squared_norms[rows.clone()]);
        let weights = &local.weights[rows];
        vectorized(
            #[inline(always)]
            || {
                for i in 0..shares.len() {
                    let place = (residuals[i] - length * rises[i]) / (2.0 * limit * norms[i]);
                    shares[i] =
                        weights[i] * (0.5_f64.copysign(residuals[i]) - place.clamp(-0.5, 0.5));
                }
            },
        );
        dot(shares, rises)
    };
    ci_linalg::blocks(0..rises.len()).map(block_slope).sum()
}

/// A length at which a rising `slope`, negative at the `start`, has lost most of its size.
fn line_search(start: f64, slope: impl Fn(f64) -> f64) -> Option<f64> {
    let (mut low, mut high) = ((0.0, start), None);
    let mut length = 1.0;
    for _ in 0..40 {
        let here = slope(length);
        if here.abs() <= -0.25 * start {
            return Some(length);
        }
        if here < 0.0 {
            low = (length, here);
        } else {
            high = Some((length, here));
        }
        length = high.map_or(4.0 * length, |(end, rise)| {
            low.0 + (end - low.0) * (low.1 / (low.1 - rise)).clamp(0.1, 0.9)
        });
    }
    high.map(|_| length)
}
