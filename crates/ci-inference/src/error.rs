//! What can go wrong in inference.

/// The result of inference.
pub type Result<T> = std::result::Result<T, Error>;

/// Why no intervals could be given.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A fit failed.
    #[error(transparent)]
    Model(#[from] ci_models::Error),
    /// A level is not strictly between 0 and 1.
    #[error("a level must be between 0 and 1, such as 0.95 for 95%, not {0}")]
    Level(f64),
    /// There are too few replicates to have the percentiles that the level needs.
    #[error("{found} replicates are too few for level {level}; use at least {needed}")]
    TooFewReplicates {
        /// The replicates asked for.
        found: usize,
        /// The fewest that would do.
        needed: usize,
        /// The level.
        level: f64,
    },
    /// The replicates would not fit in memory.
    #[error("{found} replicates are past the limit for this model; use at most {limit}")]
    TooManyReplicates {
        /// The replicates asked for.
        found: usize,
        /// The most that are allowed.
        limit: usize,
    },
    /// One refit failed.
    #[error("replicate {index} failed: {source}")]
    Replicate {
        /// The replicate, counted from 0.
        index: usize,
        /// What the model said.
        source: ci_models::Error,
    },
    /// Two inputs that must be of one length are not.
    #[error("there are {found} {what} where {expected} are needed")]
    Shape {
        /// What was counted.
        what: &'static str,
        /// How many there are.
        found: usize,
        /// How many there should be.
        expected: usize,
    },
    /// An input holds NaN or an infinity.
    #[error("{what}[{row}] is not a finite number; drop or mend that row")]
    NonFinite {
        /// The input at fault.
        what: &'static str,
        /// The row, counted from 0.
        row: usize,
    },
    /// The method does not apply to this model or target.
    #[error("{0}")]
    Unsuited(&'static str),
}

pub(crate) fn same_length(what: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Shape { what, found, expected }) }
}
