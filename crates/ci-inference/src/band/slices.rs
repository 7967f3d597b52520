//! Split conformal bands for a model known only by its predictions.

use rayon::prelude::*;

use super::scores::{Scores, Selection};
use super::{Bounds, check_finite, closed, ranked_groups, score};
use crate::error::same_length;
use crate::{Level, Result};

const LEAST_ROWS: usize = 200;
const MOST_SLICES: usize = 20;

/// How far to widen predictions, within slices of their size so that large ones are covered as
/// often as small ones. A point prediction is a band of no width.
///
/// ```
/// use ci_inference::{Level, band::Slices};
///
/// let actual: Vec<f64> = (1..=19).map(f64::from).collect();
/// let slices = Slices::new(&[(0.0, 0.0); 19], &actual, Level::new(0.9)?)?;
/// assert_eq!(slices.bounds((50.0, 50.0)), (32.0, 68.0));
/// # Ok::<(), ci_inference::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Slices {
    /// Where each slice but the last ends.
    edges: Vec<f64>,
    margins: Vec<f64>,
}

impl Slices {
    /// Learns from the predictions for rows that the model was not trained on.
    pub fn new(predicted: &[Bounds], actual: &[f64], level: Level) -> Result<Self> {
        same_length("predictions", predicted.len(), actual.len())?;
        let middles: Vec<f64> =
            predicted.iter().map(|&(lower, upper)| lower.midpoint(upper)).collect();
        check_finite("predictions", middles.iter().copied())?;
        check_finite("actual", actual.iter().copied())?;
        // A high level needs longer slices, or each would rest on its one largest error.
        let least = LEAST_ROWS.max(level.least_replicates()).max(actual.len() / MOST_SLICES);
        let slices = ranked_groups(&middles, |_| 1.0, least as f64);
        let margin = |rows: &Vec<usize>| {
            let scores =
                Scores::new(rows.iter().map(|&i| (score(predicted[i], actual[i]), 1.0)).collect());
            Selection::new(vec![&scores], level).unshifted
        };
        let edge = |pair: &[Vec<usize>]| middles[pair[0][pair[0].len() - 1]];
        Ok(Self {
            edges: slices.windows(2).map(edge).collect(),
            margins: slices.par_iter().map(margin).collect(),
        })
    }

    /// The number of slices.
    pub fn count(&self) -> usize {
        self.margins.len()
    }

    /// The calibrated band. It is infinite if there were too few rows for the level.
    pub fn bounds(&self, (lower, upper): Bounds) -> Bounds {
        let margin = self.margins[self.edges.partition_point(|&edge| edge < lower.midpoint(upper))];
        closed((lower - margin, upper + margin))
    }
}
