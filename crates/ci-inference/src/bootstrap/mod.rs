//! The weighted bootstrap.

mod bounds;
mod draws;
mod ranked;
mod replicates;
mod stored;
mod weights;

use std::fmt;
use std::sync::Arc;

use ci_linalg::GROUP;
use ci_models::{Estimator, Solution};
use rayon::prelude::*;

pub use self::bounds::IntervalKind;
pub use self::replicates::Replicates;
pub use self::weights::Scheme;
use self::weights::Weights;
pub(crate) use self::{stored::StoredReplicates, weights::generator};
use crate::error::same_length;
use crate::{Error, Result, Units};

/// Replicates refitted together, unless their weights would pass `BATCH_BYTES` and also an eighth
/// of the design.
const BATCH: usize = 32;
const BATCH_BYTES: usize = 24 << 20;
const MOST_REPLICATES: usize = 1_000_000;
const MOST_STORED_VALUES: usize = 100_000_000;

/// Settings for refitting a model with random row weights.
///
/// Every replicate is a converged refit. The same seed gives the same result on any number of
/// threads, and a replicate's weights do not depend on how many there are.
///
/// ```
/// use ci_inference::{Bootstrap, IntervalKind, Level, Linear, Model, faer::Mat};
///
/// let y: Vec<f64> = (1..=40).map(f64::from).collect();
/// let fit = Linear.fit(Mat::full(40, 1, 1.0).as_ref(), &y)?;
/// let replicates = Bootstrap::poisson(999).interval(IntervalKind::Bca).run(&fit)?;
/// let (lower, upper) = replicates.intervals(Level::new(0.9)?)?[0].bounds().unwrap();
/// assert!(lower < 20.5 && 20.5 < upper && replicates.solutions().len() == 999);
/// # Ok::<(), ci_inference::Error>(())
/// ```
#[derive(Clone)]
pub struct Bootstrap {
    scheme: Scheme,
    replicates: usize,
    seed: u64,
    units: Units,
    kind: Option<IntervalKind>,
    progress: Option<Arc<dyn Fn(usize) + Send + Sync>>,
}

impl fmt::Debug for Bootstrap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Bootstrap({:?}, {} replicates, seed {})",
            self.scheme, self.replicates, self.seed
        )
    }
}

impl Bootstrap {
    /// This many replicates with weights from `scheme`, for independent rows, at seed 0.
    pub fn new(scheme: Scheme, replicates: usize) -> Self {
        Self { scheme, replicates, seed: 0, units: Units::Rows, kind: None, progress: None }
    }

    /// This many replicates with Poisson(1) weights.
    pub fn poisson(replicates: usize) -> Self {
        Self::new(Scheme::Poisson, replicates)
    }

    /// Another seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// One weight for each cluster or block, in place of each row.
    pub fn units(self, units: Units) -> Self {
        Self { units, ..self }
    }

    /// Another kind of interval than the model's default.
    pub fn interval(self, kind: IntervalKind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Calls `report`, from any thread, with the size of each batch as it finishes.
    pub fn on_progress(self, report: Arc<dyn Fn(usize) + Send + Sync>) -> Self {
        Self { progress: Some(report), ..self }
    }

    /// Refits `model` for every replicate, on rayon's current thread pool.
    pub fn run<'a, E>(&self, model: &'a E) -> Result<Replicates<'a>>
    where
        E: Estimator<Fitted: Into<Solution>>,
    {
        let (rows, linearized) = (model.rows(), model.linearization());
        if rows == 0 {
            return Err(Error::Shape { what: "rows", found: 0, expected: 1 });
        }
        self.units.check(rows)?;
        let kind = self.kind.unwrap_or(match linearized.and_then(|fit| fit.quantile()) {
            Some(_) => IntervalKind::Percentile,
            None => IntervalKind::Expanded,
        });
        kind.check_model(linearized)?;
        let estimate: Solution = model.estimate()?.into();
        let terms = estimate.values().len();
        let limit = MOST_REPLICATES.min(MOST_STORED_VALUES / terms.max(1));
        if self.replicates > limit {
            return Err(Error::TooManyReplicates { found: self.replicates, limit });
        }

        let counts = linearized.and_then(|fit| fit.data().counts());
        let weights = Weights {
            scheme: self.scheme,
            units: self.units.clone(),
            seed: self.seed,
            rows,
            counts,
        };
        let affordable = BATCH_BYTES.max(rows * terms) / weights.bytes_per_replicate();
        let size = (affordable / GROUP * GROUP).clamp(GROUP, BATCH);
        model.prepare_batches();
        let run_batch = |first: usize| {
            let numbers = first..self.replicates.min(first + size);
            let batch: Vec<_> = numbers.clone().map(|replicate| weights.draw(replicate)).collect();
            let checked = |(fitted, index): (ci_models::Result<E::Fitted>, usize)| {
                let solution: Solution =
                    fitted.map_err(|source| Error::Replicate { index, source })?.into();
                same_length("parameters in a replicate", solution.values().len(), terms)?;
                Ok(solution)
            };
            let solutions: Vec<_> =
                model.refit_batch(&batch).into_iter().zip(numbers).map(checked).collect();
            if let Some(report) = &self.progress {
                report(batch.len());
            }
            solutions
        };
        let firsts = (0..self.replicates).into_par_iter().step_by(size).with_max_len(1);
        let batches: Vec<_> = firsts.map(run_batch).collect();
        let solutions = batches.into_iter().flatten().collect::<Result<_>>()?;
        let refit = Box::new(|weights: &[f64]| model.refit(weights).map(Into::into));
        Ok(Replicates { estimate, solutions, kind, weights, linearized, refit })
    }
}
