//! Exact quantile regression.

mod basis;
mod batch;
mod descent;
mod local;
mod problem;
mod simplex;

use std::cell::LazyCell;
use std::sync::{Arc, OnceLock};

use ci_linalg::vector::update;
use ci_linalg::{Cholesky, Columns, Storage};

use self::basis::Basis;
use self::batch::{Neighbourhood, weighted_only};
use self::local::Local;
use self::problem::{Problem, Station, typical_size};
use crate::dataset::weighted_mean;
use crate::smooth::restore;
use crate::{Dataset, Estimator, Linearization, Model, Multipliers, Quantile, Result, Solution};

/// A fitted quantile regression.
///
/// The fit passes through as many rows as it has terms, and has been checked against the
/// optimality conditions of the linear programme. Where the optimum is not unique it is one of
/// the optimal vertices.
#[derive(Clone, Debug)]
pub struct QuantileFit {
    loss: Quantile,
    /// The response less the offset and `shift`, which the intercept takes up.
    targets: Storage,
    shift: f64,
    point: Vec<f64>,
    basis: Basis,
    /// The residuals, perturbed so that none are tied.
    residuals: Vec<f64>,
    flat: f64,
    objective: f64,
    solution: Solution,
    linearization: Linearization,
    neighbourhood: OnceLock<Option<Neighbourhood>>,
}

impl Model for Quantile {
    type Fit = QuantileFit;

    fn fit_to(&self, data: &Arc<Dataset>) -> Result<QuantileFit> {
        let shift = if data.whitened.constant().is_some() { typical_response(data) } else { 0.0 };
        let targets = Storage::from_blocks(data.rows(), |rows, out| {
            data.add_offset(&rows, out);
            update(out, &data.y()[rows], |offset, y| (y - offset) - shift);
        });
        let problem = problem(*self, data, &targets);
        let Station { point, basis, local, objective } =
            problem.solve_cold(|| data.regress(|i| targets[i]))?;
        let Local { residuals, flat, .. } = local;

        let weights = data.weights();
        let mut derivatives = Columns::zeros(data.rows(), 2);
        derivatives.columns_mut().for_each(|column| column.copy_from_slice(weights));
        update(derivatives.column_mut(0), &residuals, |weight, residual| {
            weight * self.slope(residual)
        });
        let gram = Cholesky::with_rank(data.gram().as_ref(), data.rank());
        let mut linearization = Linearization::new(data, derivatives, &gram);
        linearization.quantile = Some(self.tau());
        linearization.resolution = 1e-10 * typical_size(weights, |i| targets[i]);
        Ok(QuantileFit {
            loss: *self,
            solution: solution_at(data, shift, &point, &basis),
            neighbourhood: OnceLock::new(),
            targets,
            shift,
            point,
            basis,
            residuals,
            flat,
            objective,
            linearization,
        })
    }
}

fn problem<'a>(loss: Quantile, data: &'a Dataset, targets: &'a [f64]) -> Problem<'a> {
    let squared_norms = data.whitened.squared_norms();
    Problem { loss, z: data.z(), squared_norms, targets, weights: data.weights() }
}

/// A value to take from the response, so that a huge mean costs no digits and ties stay exact.
fn typical_response(data: &Dataset) -> f64 {
    let rows = (0..data.rows()).step_by(data.rows().div_ceil(63));
    let mut sample: Vec<f64> = rows.map(|i| data.y()[i] - data.offset_at(i)).collect();
    let middle = sample.len() / 2;
    *sample.select_nth_unstable_by(middle, f64::total_cmp).1
}

fn solution_at(data: &Dataset, shift: f64, point: &[f64], basis: &Basis) -> Solution {
    let lost = basis.free_directions();
    let mut solution =
        Solution::at(data, point).open_along(data, &lost, &Columns::zeros(0, lost.len()));
    if let Some((intercept, size)) = data.whitened.constant() {
        solution.values_mut()[intercept] += shift / size;
    }
    solution
}

impl QuantileFit {
    /// The coefficients.
    pub fn solution(&self) -> &Solution {
        &self.solution
    }

    /// The minimised sum of the pinball loss.
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// The model that was fitted.
    pub fn quantile(&self) -> Quantile {
        self.loss
    }

    /// The data that were fitted.
    pub fn data(&self) -> &Arc<Dataset> {
        self.linearization.data()
    }

    /// The per-row scores.
    pub fn linearized(&self) -> &Linearization {
        &self.linearization
    }

    /// The fitted quantile of each row.
    pub fn fitted(&self) -> Vec<f64> {
        let mut fitted = self.data().z().times(&self.point);
        fitted
            .iter_mut()
            .enumerate()
            .for_each(|(i, f)| *f += self.shift + self.data().offset_at(i));
        fitted
    }

    /// The linearization whose Hessian has these densities of the response at its fitted quantile.
    pub fn with_densities(&self, densities: &[f64]) -> Result<Linearization> {
        Ok(self.linearization.with_curvatures(self.data().reweighted(densities)?))
    }

    fn problem(&self) -> Problem<'_> {
        problem(self.loss, self.data(), &self.targets)
    }

    /// The view from the full fit under other weights.
    fn local<'a>(&'a self, weights: &'a [f64], gradient: Vec<f64>) -> Local<'a> {
        let Problem { loss, z, squared_norms, .. } = self.problem();
        let residuals = weighted_only(&self.residuals, weights);
        Local { loss, z, weights, squared_norms, residuals, gradient, flat: self.flat }
    }

    fn solution_at(&self, point: &[f64], basis: &Basis) -> Solution {
        solution_at(self.data(), self.shift, point, basis)
    }
}

impl Estimator for QuantileFit {
    type Fitted = Solution;

    fn rows(&self) -> usize {
        self.data().rows()
    }

    fn refit(&self, weights: &[f64]) -> Result<Solution> {
        let weights = self.data().reweighted(weights)?;
        // Rows without weight must not leak into the start, which settles ties and lost terms.
        let start = LazyCell::new(|| {
            let mean = weighted_mean(&self.targets, &weights);
            self.data().regress(|i| if weights[i] > 0.0 { self.targets[i] } else { mean })
        });
        let mut found =
            Problem { weights: &weights, ..self.problem() }.solve_cold(|| start.clone())?;
        let lost = found.basis.free_directions();
        if !lost.is_empty() {
            restore(&mut found.point, &start, &lost);
        }
        Ok(self.solution_at(&found.point, &found.basis))
    }

    fn estimate(&self) -> Result<Solution> {
        Ok(self.solution.clone())
    }

    fn refit_batch(&self, batch: &[Multipliers]) -> Vec<Result<Solution>> {
        batch::refit(self, batch)
    }

    fn linearization(&self) -> Option<&Linearization> {
        Some(&self.linearization)
    }
}
