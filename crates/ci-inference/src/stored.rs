//! What a method must keep to bound the mean of new rows, without the training rows.

use ci_linalg::faer::MatRef;
use ci_linalg::vector::{update, vectorized};
use ci_linalg::{Columns, fill_rows, multiply};
use ci_models::{Estimate, Solution};
use serde::{Deserialize, Serialize};

use crate::band::Bounds;
use crate::bootstrap::StoredReplicates;
use crate::distribution::t_critical;
use crate::{Level, Result};

/// A covariance or a set of replicates, with one cautious number of degrees of freedom. It says
/// where the true linear predictor of a new row lies; for a new observation see [`band`](crate::band).
///
/// It comes from [`Wald::stored`](crate::Wald::stored) or [`Replicates::stored`](crate::Replicates::stored).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Stored(pub(crate) Kept);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kept {
    Covariance(Covariance),
    Replicates(StoredReplicates),
}

impl Stored {
    /// Bounds for each row of `x` around `solution`, or `None` where it has no finite prediction.
    pub fn bounds(
        &self,
        solution: &Solution,
        x: MatRef<'_, f64>,
        level: Level,
    ) -> Result<Vec<Option<Bounds>>> {
        let centres = solution.estimates(x);
        match &self.0 {
            Kept::Replicates(replicates) => replicates.bounds(&centres, x, level),
            Kept::Covariance(covariance) => {
                let around = |(at, margin): (&Estimate, f64)| {
                    at.finite().map(|at| (at - margin, at + margin))
                };
                Ok(centres.iter().zip(covariance.margins(x, 0.0, level)).map(around).collect())
            }
        }
    }

    /// Whether the parts fit `terms` coefficients. Check this after deserialising.
    pub fn is_consistent(&self, terms: usize) -> bool {
        match &self.0 {
            Kept::Covariance(covariance) => covariance.is_consistent(terms),
            Kept::Replicates(replicates) => replicates.is_consistent(terms),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Covariance {
    /// The rows of `R`, where `R R'` is the covariance.
    pub root: Vec<Vec<f64>>,
    /// `None` for the normal distribution.
    pub degrees_of_freedom: Option<f64>,
}

impl Covariance {
    /// `t · sqrt(x' R R' x + noise)` for each row.
    pub fn margins(&self, x: MatRef<'_, f64>, noise: f64, level: Level) -> Vec<f64> {
        let critical = t_critical(level.tail(), self.degrees_of_freedom.unwrap_or(f64::INFINITY));
        let root = Columns::from_fn(self.root.len(), self.root[0].len(), |i, j| self.root[i][j]);
        fill_rows(x.nrows(), |rows, out| {
            let parts = multiply(x.subrows(rows.start, rows.len()), root.view());
            (0..parts.columns()).for_each(|k| update(out, parts.column(k), |sum, v| sum + v * v));
            vectorized(
                #[inline(always)]
                || out.iter_mut().for_each(|sum| *sum = critical * (*sum + noise).sqrt()),
            );
        })
    }

    pub fn is_consistent(&self, terms: usize) -> bool {
        terms > 0
            && self.root.len() == terms
            && self.root.iter().all(|row| row.len() == self.root[0].len())
            && self.degrees_of_freedom.is_none_or(|degrees| degrees >= 1.0)
    }
}
