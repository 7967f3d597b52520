//! Regression models that can be refitted thousands of times with new row weights.
//!
//! [`Linear`], [`Logistic`] and [`Poisson`] are [`SmoothLoss`]es, fitted by Newton's method with
//! no penalty; [`Firth`] is the bias-reduced logistic fit; [`Quantile`] is solved exactly. Every
//! fit is an [`Estimator`], which is all that the bootstrap and conformal bands ask of a model.
//!
//! ```
//! use ci_models::{Estimate, Linear, Model, Quantile, faer::Mat};
//!
//! let x = Mat::from_fn(5, 2, |i, j| if j == 0 { 1.0 } else { i as f64 });
//! let y = [1.0, 3.0, 5.0, 7.0, 100.0];
//!
//! // The outlier drags the mean's slope from 2 to 20.2, and leaves the median's alone.
//! let slope = |estimate: Estimate| estimate.finite().unwrap();
//! let mean = Linear.fit(x.as_ref(), &y)?;
//! assert!((slope(mean.solution().coefficient(1)) - 20.2).abs() < 1e-12);
//! let median = Quantile::new(0.5)?.fit(x.as_ref(), &y)?;
//! assert!((slope(median.solution().coefficient(1)) - 2.0).abs() < 1e-12);
//! # Ok::<(), ci_models::Error>(())
//! ```

mod dataset;
mod error;
mod estimator;
mod linearization;
mod loss;
mod quantile;
mod smooth;
mod solution;

pub use ci_linalg::faer;
pub use dataset::{Dataset, Observations};
pub use error::{Error, Input, Result};
pub use estimator::{Estimator, Model, Multipliers, Predict};
pub use linearization::Linearization;
pub use loss::{Linear, Logistic, Loss, Poisson, Quantile, SmoothLoss};
pub use quantile::QuantileFit;
pub use smooth::{Firth, Fit, ProfilePoint};
pub use solution::{Estimate, Solution};
