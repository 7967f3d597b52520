//! Bands that take their width from errors on held-out rows.

use ci_linalg::blocks;
use ci_linalg::faer::{Mat, MatRef};
use ci_models::{Estimator, Predict};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::scores::{Scores, Selection};
use super::{Bounds, Folds, check_finite, closed, score, uncrossed};
use crate::error::same_length;
use crate::{Level, Result, Units};

/// Settings for a conformal band around any [`Estimator`] whose fits can [`Predict`].
///
/// If rows are exchangeable, a split band holds a new one with probability at least the level.
/// CV+ (Barber et al. 2021) guarantees about `2 · level - 1`, and in practice gives the level.
/// Rows in time order have no such guarantee; their errors come from predicting forward, and are
/// put around the fit to all rows.
///
/// ```
/// use ci_inference::band::Conformal;
/// use ci_inference::{Level, Linear, Model, faer::Mat};
///
/// let x = Mat::from_fn(200, 2, |i, j| if j == 0 { 1.0 } else { i as f64 });
/// let y: Vec<f64> = (0..200).map(|i| f64::from(2 * i + i * 7 % 11)).collect();
/// let fit = Linear.fit(x.as_ref(), &y)?;
/// let band = Conformal::cv_plus(10).around(&fit, x.as_ref(), &y)?;
/// let (lower, upper) = band.bounds(x.as_ref().subrows(50, 1), Level::new(0.95)?)[0];
/// assert!((lower - 100.0).abs() < 0.5 && (upper - 110.0).abs() < 0.5);
/// # Ok::<(), ci_inference::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Conformal {
    folds: usize,
    is_split: bool,
    units: Units,
    seed: u64,
}

impl Conformal {
    /// Holds out each of this many folds in turn.
    pub fn cv_plus(folds: usize) -> Self {
        Self { folds, is_split: false, units: Units::Rows, seed: 0 }
    }

    /// Fits once, holding out one part in `parts` to measure errors on.
    pub fn split(parts: usize) -> Self {
        Self { is_split: true, ..Self::cv_plus(parts) }
    }

    /// Keeps clusters whole, or rows in time order.
    pub fn units(self, units: Units) -> Self {
        Self { units, ..self }
    }

    /// Another seed for the folds.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// A band of nearly even width around the predictions of `model`, whose rows are `x` and `y`.
    pub fn around<E>(
        &self,
        model: &E,
        x: MatRef<'_, f64>,
        y: &[f64],
    ) -> Result<ConformalBand<E::Fitted>>
    where
        E: Estimator<Fitted: Predict>,
    {
        self.calibrate(model, None, x, y)
    }

    /// A band that widens or narrows a pair of quantile fits (Romano et al. 2019).
    pub fn between<E>(
        &self,
        [lower, upper]: [&E; 2],
        x: MatRef<'_, f64>,
        y: &[f64],
    ) -> Result<ConformalBand<E::Fitted>>
    where
        E: Estimator<Fitted: Predict>,
    {
        same_length("rows in the upper model", upper.rows(), lower.rows())?;
        self.calibrate(lower, Some(upper), x, y)
    }

    fn calibrate<E>(
        &self,
        model: &E,
        other: Option<&E>,
        x: MatRef<'_, f64>,
        y: &[f64],
    ) -> Result<ConformalBand<E::Fitted>>
    where
        E: Estimator<Fitted: Predict>,
    {
        same_length("rows of x", x.nrows(), model.rows())?;
        same_length("values of y", y.len(), model.rows())?;
        check_finite("y", y)?;
        let data = model.linearization().map(|fit| fit.data());
        let folds =
            Folds::new(self.folds, y.len(), &self.units, data.and_then(|d| d.counts()), self.seed)?;
        let hold_out = |index| {
            let mut fold = folds.get(index);
            fold.held_out.retain(|&(row, _)| data.is_none_or(|data| data.weights()[row] > 0.0));
            let refit = |model: &E| model.refit(&fold.training);
            let fits = Fits { fit: refit(model)?, other: other.map(refit).transpose()? };
            let held =
                Mat::from_fn(fold.held_out.len(), x.ncols(), |i, j| x[(fold.held_out[i].0, j)]);
            let predicted = fits.bounds(held.as_ref());
            same_length("predictions", predicted.len(), held.nrows())?;
            check_finite(
                "held-out predictions",
                &Vec::from_iter(predicted.iter().map(|(a, b)| a + b)),
            )?;
            let scored =
                |(bounds, &(row, copies)): (Bounds, &(usize, f64))| (score(bounds, y[row]), copies);
            Ok((fits, predicted.into_iter().zip(&fold.held_out).map(scored).collect::<Vec<_>>()))
        };
        let first = if self.is_split { folds.count() - 1 } else { 0 };
        let parts: Vec<Result<_>> = (first..folds.count()).into_par_iter().map(hold_out).collect();
        let mut parts = parts.into_iter().collect::<Result<Vec<_>>>()?;
        if matches!(self.units, Units::Blocks(_)) && !self.is_split {
            let fits = Fits { fit: model.estimate()?, other: other.map(E::estimate).transpose()? };
            parts = vec![(fits, parts.into_iter().flat_map(|(_, scores)| scores).collect())];
        }
        let part = |(fits, scores)| Part { fits, scores: Scores::new(scores) };
        Ok(ConformalBand { folds: parts.into_iter().map(part).collect() })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Fits<F> {
    fit: F,
    other: Option<F>,
}

impl<F: Predict> Fits<F> {
    fn bounds(&self, x: MatRef<'_, f64>) -> Vec<Bounds> {
        let first = self.fit.predict(x);
        let second = self.other.as_ref().map_or_else(|| first.clone(), |other| other.predict(x));
        // A NaN must not be hidden by the other end.
        let ordered = |(a, b): (f64, f64)| if (a + b).is_nan() { (a, b) } else { uncrossed(a, b) };
        first.into_iter().zip(second).map(ordered).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Part<F> {
    fits: Fits<F>,
    scores: Scores,
}

/// Each fold's fit and its sorted held-out errors. It serves any level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConformalBand<F> {
    folds: Vec<Part<F>>,
}

impl<F: Predict + Sync> ConformalBand<F> {
    /// The band for each row of `x`. It is infinite if too few rows were held out for `level`.
    pub fn bounds(&self, x: MatRef<'_, f64>, level: Level) -> Vec<Bounds> {
        let selection = Selection::new(self.folds.iter().map(|fold| &fold.scores).collect(), level);
        let of_block = |rows: std::ops::Range<usize>| {
            let block = x.subrows(rows.start, rows.len());
            let folds: Vec<Vec<Bounds>> =
                self.folds.iter().map(|fold| fold.fits.bounds(block)).collect();
            let gaps = folds.iter().flat_map(|fold| fold.iter().zip(&folds[0]));
            let gap = gaps
                .fold(0.0_f64, |most, (a, b)| most.max((a.0 - b.0).abs()).max((a.1 - b.1).abs()));
            let (selection, mut shifts) = (selection.within(2.0 * gap), vec![0.0; folds.len()]);
            let mut reach = |i: usize, end: fn(Bounds) -> f64| {
                shifts.iter_mut().zip(&folds).for_each(|(shift, fold)| *shift = end(fold[i]));
                selection.shifted(&shifts)
            };
            (0..rows.len())
                .map(|i| closed((-reach(i, |b| -b.0), reach(i, |b| b.1))))
                .collect::<Vec<_>>()
        };
        blocks(0..x.nrows()).collect::<Vec<_>>().into_par_iter().flat_map_iter(of_block).collect()
    }

    /// Whether the parts fit together and every fit `is_valid`. Check this after deserialising.
    pub fn is_consistent(&self, is_valid: impl Fn(&F) -> bool) -> bool {
        let is_sound = |Part { fits, scores }: &Part<F>| {
            scores.is_consistent()
                && is_valid(&fits.fit)
                && fits.other.as_ref().is_none_or(&is_valid)
        };
        !self.folds.is_empty() && self.folds.iter().all(is_sound)
    }
}
