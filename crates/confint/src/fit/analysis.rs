//! The result of a fit.

use ci_inference::{Estimate, Interval, Shortage, Status};
use serde::Serialize;

use crate::output::extended;
use crate::{Method, Summary};

/// Coefficients with their intervals.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Analysis {
    /// What was fitted.
    #[serde(flatten)]
    pub summary: Summary,
    /// Whether `coefficients` are ratios: `exp` of the estimates and bounds.
    pub exponentiated: bool,
    /// One for each quantile, or just one.
    pub fits: Vec<Objective>,
    /// One for each quantile, term or contrast, and method.
    pub coefficients: Vec<Entry>,
    /// Average effects on the response's own scale, if they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub marginal_effects: Vec<Entry>,
    /// For each term, whether its effect differs across the quantiles.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quantile_tests: Vec<QuantileTest>,
    /// What was done, and what to beware of.
    pub notes: Vec<String>,
    /// The bootstrap's replicates, for each quantile and term.
    #[serde(skip)]
    pub draws: Vec<Draws>,
}

impl Analysis {
    /// The first entry for `term` and `method`: for a quantile model, that of the lowest quantile.
    pub fn coefficient(&self, term: &str, method: Method) -> Option<&Entry> {
        self.coefficients.iter().find(|entry| entry.term == term && entry.method == method)
    }
}

/// How well one fit did.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Objective {
    /// Its quantile, in a quantile model.
    pub quantile: Option<f64>,
    /// The minimised sum: squared residuals, negative log-likelihood or pinball loss.
    pub objective: f64,
}

/// One method's verdict on one term. A value that does not exist is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// The term, contrast or effect.
    pub term: String,
    /// The quantile, in a quantile model.
    pub quantile: Option<f64>,
    /// The method.
    pub method: Method,
    /// Which of the values exist.
    pub status: Status,
    /// The estimate, which is infinite under separation.
    #[serde(serialize_with = "extended")]
    pub estimate: Option<f64>,
    /// Its standard error.
    #[serde(serialize_with = "extended")]
    pub std_error: Option<f64>,
    /// The lower bound.
    #[serde(serialize_with = "extended")]
    pub lower: Option<f64>,
    /// The upper bound.
    #[serde(serialize_with = "extended")]
    pub upper: Option<f64>,
    /// Two-sided, against no effect.
    pub p_value: Option<f64>,
    /// For the bootstrap.
    #[serde(flatten)]
    pub replicates: Option<ReplicateCounts>,
    #[serde(skip)]
    pub(crate) shortage: Option<Shortage>,
}

/// How the replicates behaved for one term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct ReplicateCounts {
    /// Those in the interval, including separated ones.
    pub replicates_used: usize,
    /// Those left out because they lost the rows that determine the term.
    pub replicates_lost: usize,
    /// Those that count at plus or minus infinity.
    pub replicates_separated: usize,
    /// The standard deviation, over seeds, of the less certain bound.
    #[serde(serialize_with = "extended")]
    pub monte_carlo_error: Option<f64>,
    #[serde(skip)]
    pub(crate) units: f64,
}

impl Entry {
    pub(super) fn new(
        term: &str,
        quantile: Option<f64>,
        method: Method,
        interval: Interval,
    ) -> Self {
        let Interval { status, estimate, std_error, lower, upper, p_value, shortage, resampling } =
            interval;
        let counts = resampling.unwrap_or_default();
        let replicates = (method == Method::Bootstrap).then_some(ReplicateCounts {
            replicates_used: counts.used,
            replicates_lost: counts.lost,
            replicates_separated: counts.separated,
            monte_carlo_error: counts.monte_carlo_error,
            units: counts.units,
        });
        Self {
            term: term.into(),
            quantile,
            method,
            status,
            estimate,
            std_error,
            lower,
            upper,
            p_value,
            replicates,
            shortage,
        }
    }

    /// Both bounds, if there are any.
    pub fn bounds(&self) -> Option<(f64, f64)> {
        self.lower.zip(self.upper)
    }
}

/// A test of whether one term's effect is the same at all quantiles.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct QuantileTest {
    /// The term.
    pub term: String,
    /// The quantiles with enough rows to be compared.
    pub quantiles: Vec<f64>,
    /// `None` if there are under two of them.
    pub p_value: Option<f64>,
}

/// One term's value in each replicate.
#[derive(Clone, Debug, PartialEq)]
pub struct Draws {
    /// The term or contrast.
    pub term: String,
    /// The quantile, in a quantile model.
    pub quantile: Option<f64>,
    /// On the scale of the estimates.
    pub values: Vec<Estimate>,
}
