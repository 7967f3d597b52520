//! What the caller can ask for.

use std::fmt;
use std::sync::Arc;

use ci_data::Roles;
use ci_inference::{Correction, IntervalKind, Level, Scheme};
use serde::{Deserialize, Serialize};

/// The model to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ModelKind {
    /// Least squares.
    Linear,
    /// For an event that happens or not.
    Logistic,
    /// For counts.
    Poisson,
    /// Exact quantile regression.
    Quantile,
}

/// A way to get intervals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Refits with random weights.
    Bootstrap,
    /// The inverse Hessian.
    Hessian,
    /// Robust standard errors.
    Sandwich,
    /// The profile likelihood.
    Profile,
    /// Estimates alone.
    None,
}

/// A band for new observations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Band {
    /// Normal theory around least squares.
    Normal,
    /// A raw pair of quantile fits.
    Quantile,
    /// CV+ around least squares.
    Conformal,
    /// CV+ around a pair of quantile fits.
    #[default]
    ConformalQuantile,
}

impl Band {
    /// All four.
    pub const ALL: [Self; 4] =
        [Self::Normal, Self::Quantile, Self::Conformal, Self::ConformalQuantile];
}

/// The name that a choice has in output and on the command line.
pub(crate) fn name_of(choice: impl Serialize) -> String {
    serde_json::to_value(choice)
        .ok()
        .and_then(|name| name.as_str().map(Into::into))
        .unwrap_or_default()
}

macro_rules! display_as_named {
    ($($choice:ty),*) => {$(
        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&name_of(self))
            }
        }
    )*};
}
display_as_named!(ModelKind, Method, Band);

/// Called from any thread with the refits just finished, and the number there will be in all.
#[derive(Clone)]
pub struct Progress(pub Arc<dyn Fn(usize, usize) + Send + Sync>);

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}

/// The options of the `confint` command, under the same names. What is left empty is chosen to
/// suit the data.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The model. By default it follows from the response.
    pub model: Option<ModelKind>,
    /// The quantiles of a quantile model.
    pub quantiles: Vec<f64>,
    /// The columns of weights, counts, trials and clusters.
    pub roles: Roles,
    /// Rows are in time order, oldest first.
    pub ordered: bool,
    /// How many rows apart ordered rows may depend on each other.
    pub lags: Option<usize>,
    /// Firth's bias-reduced logistic fit.
    pub firth: bool,
    /// Numeric predictors, and a continuous response, go to mean 0 and standard deviation 1.
    pub standardize: bool,
    /// The level of every interval.
    pub level: Level,
    /// Fixes the replicates and the folds.
    pub seed: u64,
    /// The methods to show side by side.
    pub methods: Vec<Method>,
    /// The number of bootstrap replicates; 1,000 by default.
    pub replicates: Option<usize>,
    /// How replicates become an interval.
    pub interval: Option<IntervalKind>,
    /// The law of the bootstrap's weights.
    pub resample: Option<Scheme>,
    /// The sandwich's correction.
    pub cov: Option<Correction>,
    /// Arithmetic on the coefficients, such as `TV - Radio`.
    pub contrasts: Vec<String>,
    /// Gives odds or rate ratios.
    pub exp: bool,
    /// Adds average marginal effects.
    pub marginal: bool,
    /// Told of progress in long runs.
    pub progress: Option<Progress>,
}

impl Options {
    pub(crate) fn replicates(&self) -> usize {
        self.replicates.unwrap_or(1000)
    }

    pub(crate) fn is_dependent(&self) -> bool {
        self.ordered || self.roles.cluster.is_some()
    }
}
