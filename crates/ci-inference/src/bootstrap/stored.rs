//! Replicates kept for new rows.

use ci_linalg::faer::MatRef;
use ci_linalg::vector::first;
use ci_linalg::{Columns, multiply};
use ci_models::{Estimate, Solution};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bounds::{Evidence, IntervalKind};
use super::draws::Draws;
use crate::band::Bounds;
use crate::distribution::t_critical;
use crate::support::Support;
use crate::{Error, Level, Result};

const ROWS_AT_ONCE: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredReplicates {
    pub solutions: Vec<Solution>,
    pub interval: IntervalKind,
    pub degrees_of_freedom: f64,
    pub inflation: f64,
    pub corrects_bias: bool,
}

impl StoredReplicates {
    pub fn bounds(
        &self,
        centres: &[Estimate],
        x: MatRef<'_, f64>,
        level: Level,
    ) -> Result<Vec<Option<Bounds>>> {
        level.check_replicates(self.solutions.len())?;
        if matches!(self.interval, IntervalKind::Bca | IntervalKind::Studentized) {
            return Err(Error::Unsuited(
                "BCa and studentized intervals need the training rows, which a saved model does not \
                 hold; use another method, or fit with the default interval",
            ));
        }
        let values =
            Columns::from_fn(self.solutions.len(), x.ncols(), |b, j| self.solutions[b].values()[j]);
        let t = t_critical(level.tail(), self.degrees_of_freedom);
        let are_determined = self.solutions.iter().all(Solution::is_determined);
        let of_block = |(block, centres): (usize, &[Estimate])| {
            let x = x.subrows(block * ROWS_AT_ONCE, centres.len());
            let products = multiply(values.view(), x.transpose());
            let of_row = |(i, centre): (usize, &Estimate)| {
                let draw = |(solution, &value): (&Solution, &f64)| solution.at_row(value, x.row(i));
                let values = products.column(i);
                let draws = if are_determined && first(values, |value| !value.is_finite()).is_none()
                {
                    Draws::new(values)
                } else {
                    self.solutions.iter().zip(values).map(draw).collect()
                };
                let estimate =
                    centre.finite().filter(|_| draws.counts().used >= level.least_replicates())?;
                let (kind, inflation, ratios) = (self.interval, self.inflation, Draws::default());
                let evidence = Evidence {
                    kind,
                    estimate,
                    draws,
                    ratios,
                    support: Support::default(),
                    inflation,
                    corrects_bias: self.corrects_bias,
                    resolution: 0.0,
                };
                Some(evidence.bounds(level, t))
            };
            centres.iter().enumerate().map(of_row).collect::<Vec<_>>()
        };
        Ok(centres.par_chunks(ROWS_AT_ONCE).enumerate().flat_map_iter(of_block).collect())
    }

    pub fn is_consistent(&self, terms: usize) -> bool {
        self.degrees_of_freedom >= 1.0
            && self.solutions.iter().all(|solution| solution.is_consistent(terms))
    }
}
