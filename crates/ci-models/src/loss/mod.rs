//! Losses: what a model charges for a linear predictor, given the response.

mod linear;
mod logistic;
mod pinball;
mod poisson;

pub use linear::Linear;
pub use logistic::Logistic;
pub use pinball::Quantile;
pub use poisson::Poisson;

/// A per-row loss. Each method takes linear predictors in `eta` and overwrites them with its result.
///
/// ```
/// use ci_models::{Loss, Quantile};
///
/// let mut eta = [0.0, 3.0];
/// Quantile::new(0.75)?.value(&[2.0, 2.0], &mut eta);
/// assert_eq!(eta, [1.5, 0.25]);
/// # Ok::<(), ci_models::Error>(())
/// ```
pub trait Loss: Send + Sync + std::fmt::Debug {
    /// The loss.
    fn value(&self, y: &[f64], eta: &mut [f64]);
    /// Its derivative in the linear predictor.
    fn gradient(&self, y: &[f64], eta: &mut [f64]);
    /// Its second derivative.
    fn curvature(&self, y: &[f64], eta: &mut [f64]);
}

/// A convex loss that Newton's method can minimise. Implementing this makes a
/// [`Model`](crate::Model) with batched refits and every kind of interval.
///
/// The solvers rely on the curvature changing by at most a factor of e when the linear predictor
/// moves by 1, and on its being at most the size of the gradient in rows that can
/// [`escape`](Self::escape).
pub trait SmoothLoss: Loss {
    /// Replaces `moves` of the linear predictor by the changes that they cause in the gradient,
    /// given the gradient and curvature before them. The bootstrap spends its time here.
    ///
    /// The result must be in proportion to `curvatures`, which carry the row weights, and keep its
    /// relative accuracy for small moves.
    fn gradient_change(&self, gradients: &[f32], curvatures: &[f32], moves: &mut [f32]);

    /// The linear predictor that gives this mean.
    fn link(&self, mean: f64) -> f64;

    /// The mean at this linear predictor.
    fn mean(&self, eta: f64) -> f64;

    /// What the response must be, in words, if `y` is not allowed.
    fn rejects(&self, _y: f64) -> Option<&'static str> {
        None
    }

    /// The place of the first response that it [`rejects`](Self::rejects), and what that must be.
    fn first_rejected(&self, y: &[f64]) -> Option<(usize, &'static str)> {
        let row = ci_linalg::vector::first(y, |y| self.rejects(y).is_some())?;
        Some((row, self.rejects(y[row])?))
    }

    /// 1 or -1 if the loss of `y` keeps falling as the linear predictor goes to that infinity, else 0.
    fn escape(&self, _y: f64) -> f64 {
        0.0
    }

    /// The factor from the inverse Hessian to the covariance, if it is estimated from the minimised
    /// objective. A negative log-likelihood has none.
    fn dispersion(&self, _objective: f64, _degrees_of_freedom: f64) -> Option<f64> {
        None
    }

    /// Whether the loss is the squared residual, so that one Newton step reaches the optimum.
    fn is_least_squares(&self) -> bool {
        false
    }
}
