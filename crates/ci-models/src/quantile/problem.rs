//! The whole quantile problem: its starting point, and the proof that a vertex is optimal.

use std::ops::Range;

use ci_linalg::vector::{add, add_scaled, dot, norm, sum, vectorized};
use ci_linalg::{BLOCK_ROWS, Cholesky, Columns, blocks, fill_and_sum};

use super::basis::Basis;
use super::local::{Local, TINY};
use super::{descent, simplex};
use crate::{Error, Quantile, Result};

/// Residuals are perturbed by this share of their typical size, to break ties.
const PERTURBATION: f64 = 1e-9;
/// A residual under this share of the terms that make it up is a tie.
const ROUNDING: f64 = 1e-14;

#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub loss: Quantile,
    pub z: &'a Columns,
    pub squared_norms: &'a [f64],
    pub targets: &'a [f64],
    pub weights: &'a [f64],
}

/// A point, with the objective there and the view from it.
pub(super) struct Station<'a> {
    pub point: Vec<f64>,
    pub basis: Basis,
    pub local: Local<'a>,
    pub objective: f64,
}

/// A fixed number in [-0.5, 0.5) for each row, with no pattern that a design could share.
#[inline(always)]
fn scatter(row: usize) -> f64 {
    let mut bits = (row as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    bits = (bits ^ (bits >> 31)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    f64::from_bits((bits ^ (bits >> 29)) >> 12 | 1.0_f64.to_bits()) - 1.5
}

impl<'a> Problem<'a> {
    /// The optimum. A small problem goes from a rough `start` such as least squares, and a large one
    /// from the optimum for a sample.
    pub fn solve_cold(self, start: impl FnOnce() -> Vec<f64>) -> Result<Station<'a>> {
        let (rows, terms, tau) = (self.z.rows() as f64, self.z.columns(), self.loss.tau());
        // A fit to m rows misses by spread / sqrt(m) in probability; this m makes the least work.
        let spread = (tau * (1.0 - tau) * terms as f64).sqrt();
        let sample =
            (3.0 * rows * spread).powf(2.0 / 3.0).max(10.0 * terms as f64 / tau.min(1.0 - tau));
        let near = 8.0 * rows * spread / sample.sqrt();
        if sample + near > 0.4 * rows {
            return self.solve(start(), Basis::empty(terms), self.z.rows());
        }
        let start = self.solve_sample(sample)?;
        self.solve(start, Basis::empty(terms), near as usize)
    }

    /// The optimum for about `size` rows, drawn in proportion to leverage to keep rare levels.
    fn solve_sample(self, size: f64) -> Result<Vec<f64>> {
        let rate = size / dot(self.weights, self.squared_norms);
        let chance = |i: usize| (rate * self.weights[i] * self.squared_norms[i]).min(1.0);
        let rows: Vec<usize> =
            (0..self.z.rows()).filter(|&i| scatter(i) + 0.5 < chance(i)).collect();
        let pick =
            |value: &dyn Fn(usize) -> f64| rows.iter().map(|&i| value(i)).collect::<Vec<_>>();
        let sample = Problem {
            loss: self.loss,
            z: &self.z.gather(&rows),
            squared_norms: &pick(&|i| self.squared_norms[i]),
            targets: &pick(&|i| self.targets[i]),
            weights: &pick(&|i| self.weights[i] / chance(i)),
        };
        let weighted: Vec<f64> =
            sample.weights.iter().zip(sample.targets).map(|(w, y)| w * y).collect();
        let gram = Cholesky::revealing_rank(sample.z.weighted_gram(sample.weights).as_ref());
        let (start, terms) = (gram.solve(&sample.z.transpose_times(&weighted)), self.z.columns());
        Ok(sample.solve(start, Basis::empty(terms), rows.len())?.point)
    }

    /// The optimum, given that about `count` rows lie between it and `point`.
    pub fn solve(self, point: Vec<f64>, basis: Basis, mut count: usize) -> Result<Station<'a>> {
        let mut rounding = ROUNDING;
        let mut here = self.station(point, basis, rounding);
        for _ in 0..40 {
            if here.is_optimal() {
                return Ok(here);
            }
            let step = if count < self.z.rows() / 2 {
                let (near, _) = here.local.nearest(count, f64::sqrt);
                let step = descent::solve(here.local.collapsed(&near));
                step.map(|step| (step.change, step.basis.within(&near.rows)))
            } else {
                let (residuals, gradient) =
                    (here.local.residuals.clone(), here.local.gradient.clone());
                let step = descent::solve(Local { residuals, gradient, ..here.local });
                step.map(|step| (step.change, step.basis))
            };
            count = count.saturating_mul(2);
            let Some((mut point, basis)) = step else { continue };
            add_scaled(&mut point, 1.0, &here.point);
            // If ties keep the proof from closing, rounding must have hidden some of them.
            rounding = (4.0 * rounding).min(PERTURBATION);
            let next = self.station(point, basis, rounding);
            if next.objective <= here.objective * (1.0 + 1e-7) || count >= self.z.rows() {
                here = next;
            }
        }
        Err(Error::NotConverged)
    }

    /// Measures everything afresh at the vertex of `basis` nearest to `point`.
    ///
    /// Each residual is perturbed as if the targets had been, but keeps its true side if it has
    /// one. So a vertex that is optimal for these residuals is optimal for the true ones.
    fn station(self, mut point: Vec<f64>, basis: Basis, rounding: f64) -> Station<'a> {
        let mut tilt = vec![0.0; point.len()];
        for _ in 0..2 {
            basis.interpolate(self.z, |i| self.targets[i], &mut point);
            basis.interpolate(self.z, scatter, &mut tilt);
        }
        let size = norm(&point) + typical_size(self.weights, |i| self.targets[i]);
        let untied = |fitted: f64, target: f64, squared_norm: f64| {
            let least = rounding * (target.abs() + size * squared_norm.sqrt());
            if (target - fitted).abs() <= least { 0.0 } else { target - fitted }
        };
        let nudge = PERTURBATION
            * typical_size(self.weights, |i| {
                let fitted = self.z.row(i).zip(&point).map(|(z, p)| z * p).sum();
                untied(fitted, self.targets[i], self.squared_norms[i])
            });
        let part = |rows: Range<usize>, residuals: &mut [f64]| {
            let (mut gradient, mut objective) = (vec![0.0; point.len()], 0.0);
            let mut scratch = [[0.0; BLOCK_ROWS]; 2];
            for (rows, residuals) in blocks(rows).zip(residuals.chunks_mut(BLOCK_ROWS)) {
                let [exact, scores] = scratch.each_mut().map(|values| &mut values[..rows.len()]);
                let [targets, norms, weights] = [self.targets, self.squared_norms, self.weights]
                    .map(|values| &values[rows.clone()]);
                self.z.times_into(rows.start, &point, exact);
                self.z.times_into(rows.start, &tilt, residuals);
                vectorized(
                    #[inline(always)]
                    || {
                        for k in 0..exact.len() {
                            exact[k] = untied(exact[k], targets[k], norms[k]);
                            let shift = nudge * (scatter(rows.start + k) - residuals[k]);
                            let residual = on_its_side(exact[k], shift);
                            residuals[k] = if weights[k] > 0.0 { residual } else { f64::INFINITY };
                            scores[k] = weights[k] * self.loss.slope(residual);
                        }
                    },
                );
                self.z.add_rows(rows.start, scores, &mut gradient);
                objective -= dot(scores, exact);
            }
            (gradient, objective)
        };
        let (residuals, (gradient, objective)) =
            fill_and_sum(self.z.rows(), part, |a, b| (add(a.0, b.0), a.1 + b.1));
        let Self { loss, z, squared_norms, weights, .. } = self;
        let flat = 1e-12 * sum(weights.iter().copied());
        let local = Local { loss, z, weights, squared_norms, residuals, gradient, flat };
        Station { point, basis, local, objective: objective + 0.0 }
    }
}

impl Station<'_> {
    fn is_optimal(&self) -> bool {
        simplex::is_optimal(&self.local, &self.basis)
            && self.basis.free_directions().iter().all(|d| simplex::moves_no_row(&self.local, d))
    }
}

/// `residual + shift`, unless that is across zero from `residual`. It is never zero.
#[inline(always)]
fn on_its_side(residual: f64, shift: f64) -> f64 {
    let shifted = residual + shift;
    let keeps_side = (shifted * 1.0_f64.copysign(residual) > 0.0) | (residual == 0.0);
    let sided = if keeps_side { shifted } else { residual };
    if sided.abs() > TINY { sided } else { TINY }
}

/// The median size of some of the rows' values that are not zero, or 1 if all are.
pub(super) fn typical_size(weights: &[f64], value: impl Fn(usize) -> f64) -> f64 {
    let stride = weights.len().div_ceil(101).max(1);
    let first_in = |start: usize| {
        let rows = (start..weights.len().min(start + stride)).filter(|&i| weights[i] > 0.0);
        rows.map(|i| value(i).abs()).find(|&size| size != 0.0)
    };
    let mut sizes: Vec<f64> = (0..weights.len()).step_by(stride).filter_map(first_in).collect();
    let middle = sizes.len() / 2;
    if sizes.is_empty() { 1.0 } else { *sizes.select_nth_unstable_by(middle, f64::total_cmp).1 }
}
