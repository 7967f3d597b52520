//! The traits through which inference sees a model.

use std::ops::Range;
use std::sync::Arc;

use ci_linalg::faer::MatRef;
use ci_linalg::vector::update;

use crate::{Dataset, Linearization, Observations, Result};

/// Settings that can be fitted to data.
pub trait Model {
    /// The fitted result.
    type Fit;

    /// Fits to prepared data, which may have weights, counts and an offset.
    fn fit_to(&self, data: &Arc<Dataset>) -> Result<Self::Fit>;

    /// Fits `y` on the columns of `x`, which includes any intercept column.
    fn fit(&self, x: MatRef<'_, f64>, y: &[f64]) -> Result<Self::Fit> {
        self.fit_to(&Observations::new(x, y).prepare()?)
    }
}

/// A model bound to its data, which can be fitted again with other row weights.
///
/// An outside model needs only [`rows`](Self::rows) and [`refit`](Self::refit). It can be
/// bootstrapped if `Fitted` is a `Vec<f64>` of parameters (NaN for one that the weighted rows do
/// not determine), and given conformal bands if `Fitted` implements [`Predict`].
///
/// ```
/// use ci_models::{Estimator, Result};
///
/// struct Mean(Vec<f64>);
///
/// impl Estimator for Mean {
///     type Fitted = Vec<f64>;
///     fn rows(&self) -> usize {
///         self.0.len()
///     }
///     fn refit(&self, weights: &[f64]) -> Result<Vec<f64>> {
///         let sum: f64 = self.0.iter().zip(weights).map(|(v, w)| v * w).sum();
///         Ok(vec![sum / weights.iter().sum::<f64>()])
///     }
/// }
///
/// assert_eq!(Mean(vec![1.0, 2.0, 6.0]).estimate()?, [3.0]);
/// # Ok::<(), ci_models::Error>(())
/// ```
pub trait Estimator: Sync {
    /// What a fit gives.
    type Fitted: Send;

    /// The number of rows, and so of weights.
    fn rows(&self) -> usize;

    /// Fits from scratch, with each row's loss multiplied by its weight.
    fn refit(&self, weights: &[f64]) -> Result<Self::Fitted>;

    /// The fit to all rows.
    fn estimate(&self) -> Result<Self::Fitted> {
        self.refit(&vec![1.0; self.rows()])
    }

    /// Builds what all batches share. Call it before threads take batches, or each may build its own.
    fn prepare_batches(&self) {}

    /// One [`refit`](Self::refit) for each set of weights. Built-in models do this much faster.
    fn refit_batch(&self, batch: &[Multipliers]) -> Vec<Result<Self::Fitted>> {
        batch.iter().map(|weights| self.refit(&weights.to_vec())).collect()
    }

    /// How the fit responds to each row, for models that know.
    fn linearization(&self) -> Option<&Linearization> {
        None
    }
}

/// A fitted model that predicts new rows.
pub trait Predict {
    /// One prediction for each row of `x`.
    fn predict(&self, x: MatRef<'_, f64>) -> Vec<f64>;
}

/// One replicate's row weights, stored small so that a batch of them stays in cache.
#[derive(Clone, Debug, PartialEq)]
pub enum Multipliers {
    /// Small whole numbers.
    Whole(Vec<u8>),
    /// Any sizes that are finite and not negative.
    Real(Vec<f32>),
}

impl Multipliers {
    /// The weight of one row.
    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::Whole(values) => values[row].into(),
            Self::Real(values) => values[row].into(),
        }
    }

    /// All the weights.
    pub fn to_vec(&self) -> Vec<f64> {
        match self {
            Self::Whole(values) => values.iter().map(|&v| v.into()).collect(),
            Self::Real(values) => values.iter().map(|&v| v.into()).collect(),
        }
    }

    /// Multiplies `out` by the weights of `rows`.
    #[inline]
    pub(crate) fn scale(&self, rows: Range<usize>, out: &mut [f64]) {
        match self {
            Self::Whole(values) => update(out, &values[rows], |out, m| out * f64::from(m)),
            Self::Real(values) => update(out, &values[rows], |out, m| out * f64::from(m)),
        }
    }

    /// `weights` times these weights.
    pub(crate) fn times(&self, weights: &[f64]) -> Vec<f64> {
        let mut product = weights.to_vec();
        self.scale(0..weights.len(), &mut product);
        product
    }
}
