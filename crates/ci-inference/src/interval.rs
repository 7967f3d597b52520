//! What a method reports for one target.

use ci_models::Estimate;
use serde::{Deserialize, Serialize};

use crate::Level;
use crate::distribution::{t_critical, t_tail};

/// Whether a target has an interval, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Everything is there.
    Ok,
    /// The column is a combination of earlier ones; the rest were fitted without it.
    Aliased,
    /// The likelihood has no finite maximum in this target.
    Separated,
    /// The method cannot keep its level here; [`Interval::shortage`] says why.
    TooFewRows,
    /// Ties in the response leave no spread to measure.
    Tied,
}

impl Status {
    /// The name used in output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Aliased => "aliased",
            Self::Separated => "separated",
            Self::TooFewRows => "too_few_rows",
            Self::Tied => "tied",
        }
    }
}

/// What there is too little of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shortage {
    /// The target rests on only this many independent units, in effect.
    Units(f64),
    /// The data have only this many events.
    Events(f64),
    /// Only this many of the target's units are expected beyond the quantile, which is too few
    /// for it or for so many terms.
    Tail(f64),
    /// Only this many replicates could estimate the target.
    Replicates(usize),
}

/// How the replicates behaved for one target.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Resampling {
    /// The replicates in the interval, including separated ones.
    pub used: usize,
    /// Replicates left out because they lost the rows that determine the target.
    pub lost: usize,
    /// Replicates that count at plus or minus infinity.
    pub separated: usize,
    /// The independent units that the target rests on, in effect.
    pub units: f64,
    /// The standard deviation, over seeds, of the less certain finite bound.
    pub monte_carlo_error: Option<f64>,
}

/// An estimate with its uncertainty. A value that does not exist is `None`, never NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// Which of the values exist.
    pub status: Status,
    /// The value in the full fit; infinite under separation.
    pub estimate: Option<f64>,
    /// The standard error.
    pub std_error: Option<f64>,
    /// The lower bound, which may be infinite.
    pub lower: Option<f64>,
    /// The upper bound, which may be infinite.
    pub upper: Option<f64>,
    /// Two-sided, against zero: one minus the level at which the interval just reaches it.
    pub p_value: Option<f64>,
    /// Why the status is [`Status::TooFewRows`].
    pub shortage: Option<Shortage>,
    /// For the bootstrap.
    pub resampling: Option<Resampling>,
}

impl Interval {
    /// An estimate with no bounds, and the status that the fit itself gives it.
    pub fn bare(estimate: Estimate) -> Self {
        let status = match estimate {
            Estimate::Finite(_) => Status::Ok,
            Estimate::Aliased | Estimate::Lost => Status::Aliased,
            _ => Status::Separated,
        };
        Self {
            status,
            estimate: estimate.limit(),
            std_error: None,
            lower: None,
            upper: None,
            p_value: None,
            shortage: None,
            resampling: None,
        }
    }

    /// `estimate ± t · std_error`.
    pub fn symmetric(estimate: f64, std_error: f64, degrees: f64, level: Level) -> Self {
        let margin = t_critical(level.tail(), degrees) * std_error;
        let ratio = if estimate == 0.0 { 0.0 } else { (estimate / std_error).abs().min(1e100) };
        Self {
            std_error: Some(std_error),
            lower: Some(estimate - margin),
            upper: Some(estimate + margin),
            p_value: Some(2.0 * t_tail(ratio, degrees)),
            ..Self::bare(Estimate::Finite(estimate))
        }
    }

    pub(crate) fn too_few(estimate: f64, shortage: Shortage) -> Self {
        let bare = Self::bare(Estimate::Finite(estimate));
        Self { status: Status::TooFewRows, shortage: Some(shortage), ..bare }
    }

    pub(crate) fn tied(estimate: f64) -> Self {
        Self { status: Status::Tied, ..Self::bare(Estimate::Finite(estimate)) }
    }

    /// Both bounds, if there are any.
    pub fn bounds(&self) -> Option<(f64, f64)> {
        self.lower.zip(self.upper)
    }

    /// The interval of `exp` of the target. Standard errors follow by the delta method.
    pub fn exp(self) -> Self {
        let exp = |value: Option<f64>| value.map(f64::exp);
        let scaled = |error: Option<f64>, at: Option<f64>| Some(error? * at?.exp());
        let largest = self.upper.filter(|upper| upper.is_finite()).or(self.lower);
        Self {
            estimate: exp(self.estimate),
            std_error: scaled(self.std_error, self.estimate),
            lower: exp(self.lower),
            upper: exp(self.upper),
            resampling: self.resampling.map(|counts| Resampling {
                monte_carlo_error: scaled(counts.monte_carlo_error, largest),
                ..counts
            }),
            ..self
        }
    }
}
