//! The four bands for new observations, fitted together.

use std::sync::Arc;

use ci_data::Scaling;
use ci_inference::band::{Bounds, Conformal, ConformalBand, NormalBand, uncrossed};
use ci_inference::{Level, Linear, Model, Observations, Quantile, Units};
use ci_linalg::Columns;
use ci_linalg::vector::update;
use ci_models::{Dataset, Predict, QuantileFit, Solution};
use serde::{Deserialize, Serialize};

use crate::problem::Outcomes;
use crate::{Band, Error, ModelKind, Result};

const FOLDS: usize = 10;
/// Bends are allowed only with this many rows for each term that they would make.
const ROWS_PER_TERM: f64 = 40.0;

/// Bands are fitted to the response less its offset. Counts are taken as `log(y + 1/2)`, on which a
/// Poisson model is nearly linear; a rising function does not change what is covered. Their offset
/// is one more column, since the exposure changes their spread as well as their level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bands {
    /// The level that the pair of quantiles was fitted for.
    level: Level,
    of_counts: bool,
    offset_is_column: bool,
    normal: NormalBand,
    quantile: [Solution; 2],
    conformal: ConformalBand<Solution>,
    bends: Bends,
    conformal_quantile: ConformalBand<Solution>,
}

impl Bands {
    pub fn fit(
        model: ModelKind,
        x: Columns,
        outcomes: &Outcomes,
        units: &Units,
        level: Level,
        seed: u64,
    ) -> Result<Self> {
        let of_counts = model == ModelKind::Poisson;
        let working = |(i, &y): (usize, &f64)| {
            if of_counts { (y + 0.5).ln() } else { y - outcomes.offset_at(i) }
        };
        let offset_is_column = of_counts && outcomes.offset.is_some();
        let x = extended(&x, outcomes.offset.as_deref().filter(|_| of_counts).as_slice(), |_, v| v)
            .unwrap_or(x);
        let y: Vec<f64> = outcomes.y.iter().enumerate().map(working).collect();
        let fit_data = |x: &Columns| {
            let rows = Observations::new(x.view(), &y).weights(outcomes.weights.as_deref());
            rows.counts(outcomes.counts.as_deref()).prepare()
        };
        let folds = Conformal::cv_plus(FOLDS).units(units.clone()).seed(seed);
        // Each fit holds a copy of the design, so none is kept past its use.
        let data = fit_data(&x)?;
        let (normal, conformal) = {
            let mean = Linear.fit_to(&data)?;
            (NormalBand::of(&mean)?, folds.around(&mean, x.view(), &y)?)
        };
        let (bends, straight) = (Bends::learn(&x, outcomes, data.size()), pair(data, level)?);
        let quantile = straight.each_ref().map(|fit| fit.solution().clone());
        let straight = bends.0.is_empty().then_some(straight);
        let bent = bends.added_to(&x).unwrap_or(x);
        let fits = straight.map_or_else(|| pair(fit_data(&bent)?, level), Ok)?;
        Ok(Self {
            level,
            of_counts,
            offset_is_column,
            normal,
            conformal,
            conformal_quantile: folds.between(fits.each_ref(), bent.view(), &y)?,
            quantile,
            bends,
        })
    }

    pub fn bounds(
        &self,
        band: Band,
        x: &Columns,
        offset: Option<&[f64]>,
        level: Level,
    ) -> Result<Vec<Bounds>> {
        let wider = extended(x, offset.filter(|_| self.offset_is_column).as_slice(), |_, v| v);
        let x = wider.as_ref().unwrap_or(x);
        let mut bounds = match band {
            Band::Normal => self.normal.bounds(x.view(), level),
            Band::Conformal => self.conformal.bounds(x.view(), level),
            Band::ConformalQuantile => self
                .conformal_quantile
                .bounds(self.bends.added_to(x).as_ref().unwrap_or(x).view(), level),
            Band::Quantile if level != self.level => {
                return Err(Error::Unsuited(format!(
                    "the quantile band was fitted for level {}; give that --level, or use a conformal band, which holds at any",
                    self.level.get()
                )));
            }
            Band::Quantile => {
                let [lower, upper] = self.quantile.each_ref().map(|fit| fit.predict(x.view()));
                lower.into_iter().zip(upper).map(|(a, b)| uncrossed(a, b)).collect()
            }
        };
        if self.of_counts {
            bounds.iter_mut().for_each(|bounds| *bounds = whole_counts(*bounds));
        } else {
            for (bounds, offset) in bounds.iter_mut().zip(offset.unwrap_or_default()) {
                *bounds = (bounds.0 + offset, bounds.1 + offset);
            }
        }
        Ok(bounds)
    }

    pub fn is_consistent(&self, terms: usize, has_offset: bool) -> bool {
        let terms = terms + usize::from(self.offset_is_column);
        let fits = |solution: &Solution| solution.is_consistent(terms);
        (has_offset || !self.offset_is_column)
            && self.normal.is_consistent(terms)
            && self.quantile.iter().all(fits)
            && self.conformal.is_consistent(fits)
            && self.bends.0.iter().all(|&(j, _)| j < terms)
            && self
                .conformal_quantile
                .is_consistent(|fit| fit.is_consistent(terms + self.bends.0.len()))
    }
}

fn pair(data: Arc<Dataset>, level: Level) -> Result<[QuantileFit; 2]> {
    let at = |tau| Quantile::new(tau)?.fit_to(&data);
    let (lower, upper) = rayon::join(|| at(level.tail()), || at(1.0 - level.tail()));
    Ok([lower?, upper?])
}

/// Columns, each with a value at which the default band's edges may bend. Straight edges cannot
/// follow noise that grows towards both ends of a predictor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Bends(Vec<(usize, f64)>);

impl Bends {
    /// At the mean of each column with over two values. The response plays no part, so held-out
    /// errors stay honest.
    fn learn(x: &Columns, outcomes: &Outcomes, size: f64) -> Self {
        let copies: Vec<f64> = (0..x.rows()).map(|i| outcomes.copies(i)).collect();
        let bend = |j: usize| {
            let mut others = x.column(j).iter().filter(|&&value| value != x.column(j)[0]);
            let second = others.next()?;
            others.any(|value| value != second).then(|| (j, Scaling::of(x.column(j), &copies).mean))
        };
        let bends: Vec<(usize, f64)> = (0..x.columns()).filter_map(bend).collect();
        Self(if size >= ROWS_PER_TERM * (x.columns() + bends.len()) as f64 {
            bends
        } else {
            Vec::new()
        })
    }

    fn added_to(&self, x: &Columns) -> Option<Columns> {
        let bent: Vec<&[f64]> = self.0.iter().map(|&(j, _)| x.column(j)).collect();
        extended(x, &bent, |k, value| (value - self.0[k].1).abs())
    }
}

/// `x` and then `entry(k, value)` for the values of each `k`th of `more` columns, if there are any.
fn extended(x: &Columns, more: &[&[f64]], entry: impl Fn(usize, f64) -> f64) -> Option<Columns> {
    if more.is_empty() {
        return None;
    }
    let mut wider = Columns::zeros(x.rows(), x.columns() + more.len());
    for (j, out) in wider.columns_mut().enumerate() {
        match j.checked_sub(x.columns()) {
            None => out.copy_from_slice(x.column(j)),
            Some(k) => update(out, more[k], |_, value| entry(k, value)),
        }
    }
    Some(wider)
}

/// The counts within bounds on `log(y + 1/2)`, or those on either side if there are none.
fn whole_counts((lower, upper): Bounds) -> Bounds {
    const ROUNDING: f64 = 1e-9;
    let (lower, upper) =
        (((lower - ROUNDING).exp() - 0.5).ceil(), ((upper + ROUNDING).exp() - 0.5).floor());
    uncrossed(lower.max(0.0) + 0.0, upper.max(0.0))
}
