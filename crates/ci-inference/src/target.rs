//! What an interval is for.

use ci_linalg::vector::dot;
use ci_models::{Estimate, Solution};

/// A smooth function of the coefficients: a coefficient, a contrast, an effect or a prediction.
///
/// ```
/// use ci_inference::Target;
///
/// struct Ratio;
///
/// impl Target for Ratio {
///     fn value(&self, beta: &[f64]) -> f64 {
///         beta[1] / beta[0]
///     }
///     fn gradient(&self, beta: &[f64]) -> Vec<f64> {
///         vec![-beta[1] / beta[0].powi(2), 1.0 / beta[0]]
///     }
/// }
///
/// assert_eq!(Ratio.estimate(&vec![2.0, 3.0].into()).finite(), Some(1.5));
/// ```
pub trait Target: Sync {
    /// The value at these coefficients.
    fn value(&self, coefficients: &[f64]) -> f64;

    /// The derivative in each coefficient.
    fn gradient(&self, coefficients: &[f64]) -> Vec<f64>;

    /// Whether the gradient is the same everywhere.
    fn is_linear(&self) -> bool {
        false
    }

    /// The value in a fit, or why that fit cannot estimate it.
    fn estimate(&self, solution: &Solution) -> Estimate {
        let values = solution.values();
        solution.function(self.value(values), &self.gradient(values))
    }
}

/// The coefficient at this position.
#[derive(Clone, Copy, Debug)]
pub struct Coefficient(pub usize);

impl Target for Coefficient {
    fn value(&self, coefficients: &[f64]) -> f64 {
        coefficients[self.0]
    }

    fn gradient(&self, coefficients: &[f64]) -> Vec<f64> {
        (0..coefficients.len()).map(|j| f64::from(j == self.0)).collect()
    }

    fn is_linear(&self) -> bool {
        true
    }

    fn estimate(&self, solution: &Solution) -> Estimate {
        solution.coefficient(self.0)
    }
}

/// The sum of the coefficients times these factors, one for each.
#[derive(Clone, Debug)]
pub struct Combination(pub Vec<f64>);

impl Target for Combination {
    fn value(&self, coefficients: &[f64]) -> f64 {
        dot(&self.0, coefficients)
    }

    fn gradient(&self, _coefficients: &[f64]) -> Vec<f64> {
        self.0.clone()
    }

    fn is_linear(&self) -> bool {
        true
    }

    fn estimate(&self, solution: &Solution) -> Estimate {
        solution.function(self.value(solution.values()), &self.0)
    }
}

/// Calls `then` with every coefficient of `solution` as a target.
pub(crate) fn with_coefficients<R>(
    solution: &Solution,
    then: impl FnOnce(&[&dyn Target]) -> R,
) -> R {
    let coefficients: Vec<Coefficient> = (0..solution.values().len()).map(Coefficient).collect();
    then(&coefficients.iter().map(|c| c as &dyn Target).collect::<Vec<_>>())
}

pub(crate) fn gradients(targets: &[&dyn Target], solution: &Solution) -> Vec<Vec<f64>> {
    targets.iter().map(|target| target.gradient(solution.values())).collect()
}
