//! What can go wrong in a fit.

use std::fmt;

/// The result of fitting.
pub type Result<T> = std::result::Result<T, Error>;

/// One of the per-row inputs of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The response.
    Response,
    /// The row weights.
    Weights,
    /// How many rows each row stands for.
    Counts,
    /// The offset of the linear predictor.
    Offset,
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Response => "y",
            Self::Weights => "weights",
            Self::Counts => "counts",
            Self::Offset => "offset",
        })
    }
}

/// Why a model could not be fitted. Rows and columns count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input does not have one value for each row.
    #[error("{input} has {found} values but x has {rows} rows; give one for each row")]
    Shape {
        /// The input at fault.
        input: Input,
        /// Its length.
        found: usize,
        /// The rows of the design.
        rows: usize,
    },
    /// The design holds NaN or an infinity.
    #[error(transparent)]
    NonFinite(#[from] ci_linalg::NonFinite),
    /// An input holds a value that it may not.
    #[error("{input}[{row}] is {value}, but must be {expected}; drop or mend that row")]
    Value {
        /// The input at fault.
        input: Input,
        /// The first such row.
        row: usize,
        /// Its value.
        value: f64,
        /// What is allowed.
        expected: &'static str,
    },
    /// There is nothing left to measure the noise with.
    #[error("{rows} rows are too few for {terms} terms; use more rows than terms")]
    TooFewRows {
        /// The rows with a positive weight.
        rows: usize,
        /// The columns of the design.
        terms: usize,
    },
    /// The design has no column, or only columns of zeros.
    #[error("the model has no term that is not zero in every row; add an intercept or a predictor")]
    NoTerms,
    /// Every row has the same class, or a count of zero.
    #[error("the response is {0} in every row, so there is nothing to model; check its coding")]
    OneClass(f64),
    /// A quantile is not strictly between 0 and 1.
    #[error("a quantile must be between 0 and 1, such as 0.5 for the median, not {0}")]
    Quantile(f64),
    /// A solver stopped short of the optimum.
    #[error("the fit did not converge; look for extreme values in the data, or use fewer terms")]
    NotConverged,
    /// A model from outside this crate failed.
    #[error("{0}")]
    Outside(String),
}
