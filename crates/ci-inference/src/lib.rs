//! Intervals for a fitted model, from a matrix and without polars.
//!
//! | Method | Start at | Needs |
//! |---|---|---|
//! | Bootstrap | [`Bootstrap`] | any [`Estimator`] |
//! | Inverse Hessian | [`Hessian`] | a smooth model |
//! | Sandwich | [`Sandwich`] | a smooth or quantile model |
//! | Profile likelihood | [`Profile`] | a smooth model |
//! | Bands for new observations | [`band`] | any [`Estimator`] that predicts |
//! | Rows that overturn a finding | [`Influence`] | a smooth model |
//!
//! [`Units`] say which rows are independent, and a [`Target`] says what an interval is for. Every
//! [`Interval`] has a [`Status`], and gives no bounds where the method could not keep its level.
//!
//! ```
//! use ci_inference::{Bootstrap, Hessian, Level, Logistic, Model, faer::Mat};
//!
//! let dose = |i: usize| (i % 10) as f64;
//! let x = Mat::from_fn(400, 2, |i, j| if j == 0 { 1.0 } else { dose(i) });
//! let y: Vec<f64> = (0..400).map(|i| f64::from((i * 7 % 13) as f64 <= dose(i))).collect();
//!
//! let level = Level::new(0.95)?;
//! let fit = Logistic.fit(x.as_ref(), &y)?;
//! let hessian = Hessian::of(&fit).intervals(level);
//! let bootstrap = Bootstrap::poisson(1000).seed(7).run(&fit)?.intervals(level)?;
//! assert!(hessian[1].lower > Some(0.0) && bootstrap[1].lower > Some(0.0));
//! # Ok::<(), ci_inference::Error>(())
//! ```

pub mod band;
mod bootstrap;
mod difference;
pub mod distribution;
mod error;
mod influence;
mod interval;
mod level;
mod marginal;
mod profile;
mod sandwich;
mod stored;
mod support;
mod target;
mod units;
mod wald;

pub use bootstrap::{Bootstrap, IntervalKind, Replicates, Scheme};
pub use ci_models::{
    self as models, Estimate, Estimator, Firth, Linear, Logistic, Model, Observations, Poisson,
    Quantile, faer,
};
pub use difference::difference_test;
pub use error::{Error, Result};
pub use influence::{Conclusion, Influence, LeftOut, Removal};
pub use interval::{Interval, Resampling, Shortage, Status};
pub use level::Level;
pub use marginal::{AverageEffect, Scenario};
pub use profile::Profile;
pub use sandwich::{Correction, Sandwich};
pub use stored::Stored;
pub use target::{Coefficient, Combination, Target};
pub use units::{Clusters, Units};
pub use wald::{Hessian, Wald};
