//! What can go wrong.

use std::path::PathBuf;

/// The result of an analysis.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an analysis could not be done. Each message names the cause and a remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, formula, column or cell is at fault.
    #[error(transparent)]
    Data(#[from] ci_data::Error),
    /// A fit or an interval failed.
    #[error(transparent)]
    Inference(#[from] ci_inference::Error),
    /// Options contradict each other, whatever the data.
    #[error("{0}")]
    Usage(String),
    /// The options do not suit this model or data.
    #[error("{0}")]
    Unsuited(String),
    /// A saved model cannot be opened.
    #[error("cannot open the model: {0}")]
    ModelFile(String),
    /// An output cannot be written.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: std::io::Error,
    },
}

impl From<ci_models::Error> for Error {
    fn from(error: ci_models::Error) -> Self {
        Self::Inference(error.into())
    }
}
