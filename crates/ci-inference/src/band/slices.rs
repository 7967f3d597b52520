//! Split conformal bands for a model known only by its predictions.

use std::cell::LazyCell;
use std::ops::Range;

use ci_linalg::{Storage, sum_over_rows, task_columns};
use rayon::prelude::*;

use super::ranks::Ranks;
use super::scores::rank;
use super::{Bounds, check_finite, closed, score};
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
    /// Where each slice ends. The last, and any that are not used, end at infinity.
    edges: [f64; MOST_SLICES],
    margins: Vec<f64>,
}

impl Slices {
    /// Learns from the predictions for rows that the model was not trained on.
    pub fn new(predicted: &[Bounds], actual: &[f64], level: Level) -> Result<Self> {
        same_length("predictions", predicted.len(), actual.len())?;
        Self::from_fn(|row| predicted[row], actual, level)
    }

    /// As [`new`](Self::new), with the prediction for each row of `actual` given by a function.
    pub fn from_fn(
        predicted: impl Fn(usize) -> Bounds + Sync,
        actual: &[f64],
        level: Level,
    ) -> Result<Self> {
        let middles = Storage::from_blocks(actual.len(), |rows, out| {
            let bounds = rows.map(&predicted);
            out.iter_mut()
                .zip(bounds)
                .for_each(|(out, (lower, upper))| *out = lower.midpoint(upper));
        });
        check_finite("predictions", &middles)?;
        check_finite("actual", actual)?;
        // A high level needs longer slices, or each would rest on its one largest error.
        let least = LEAST_ROWS.max(level.least_replicates()).max(actual.len() / MOST_SLICES);
        let found = edges(&middles, least);
        let count = found.len() + 1;
        let edges = std::array::from_fn(|k| found.get(k).copied().unwrap_or(f64::INFINITY));
        let deal = |rows: Range<usize>| {
            let room = rows.len() / count * 5 / 4;
            let mut slices: Vec<_> = (0..count).map(|_| Vec::with_capacity(room)).collect();
            for i in rows {
                slices[slice_of(&edges, middles[i])].push(score(predicted(i), actual[i]));
            }
            vec![slices]
        };
        let parts = sum_over_rows(actual.len(), deal, |mut a, b| {
            a.extend(b);
            a
        });
        let margin = |slice: usize| {
            let mut scores = parts.iter().map(|part| &part[slice][..]).collect::<Vec<_>>().concat();
            match rank(level, scores.len()) - 1 {
                place if place >= scores.len() => f64::INFINITY,
                place => *scores.select_nth_unstable_by(place, f64::total_cmp).1,
            }
        };
        let slices = (0..count).into_par_iter().with_min_len(task_columns(8 * least));
        Ok(Self { margins: slices.map(margin).collect(), edges })
    }

    /// The number of slices.
    pub fn count(&self) -> usize {
        self.margins.len()
    }

    /// The calibrated band. It is infinite if there were too few rows for the level.
    #[inline]
    pub fn bounds(&self, (lower, upper): Bounds) -> Bounds {
        let margin = self.margins[slice_of(&self.edges, lower.midpoint(upper))];
        closed((lower - margin, upper + margin))
    }
}

#[inline]
fn slice_of(edges: &[f64; MOST_SLICES], middle: f64) -> usize {
    // Among so few, a count is quicker than a search.
    edges.iter().filter(|&&edge| edge < middle).count()
}

/// The largest of the `keys` in each slice but the last. Slices have at least `least` keys, and
/// ties stay together.
fn edges(keys: &[f64], least: usize) -> Vec<f64> {
    let (mut edges, mut taken, ranks) = (Vec::new(), 0, LazyCell::new(|| Ranks::of(keys)));
    while keys.len() - taken >= 2 * least {
        let (edge, through) = ranks.at(taken + least - 1);
        edges.extend((keys.len() - through >= least).then_some(edge));
        taken = through;
    }
    edges
}
