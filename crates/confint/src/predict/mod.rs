//! Intervals for new rows.

mod report;

use std::ops::Range;

use ci_data::{Column, Kind, Rows, Table};
use ci_inference::Level;
use ci_inference::band::Bounds;
use ci_linalg::vector::{sum, update};
use ci_linalg::{Columns, sum_over_rows};
use ci_report::count;
use serde::Serialize;

use crate::output::{extended, thinned};
use crate::records::Cells;
use crate::saved::{Contents, SavedMethod, most_central};
use crate::{Band, Error, Kept, Method, ModelKind, Records, Result, SavedModel};

/// Rows are predicted in stretches whose design has about this many values, and so stays in cache.
const STRETCH_VALUES: usize = 1 << 15;

// The places of the columns of numbers. The quantiles come last.
const PREDICTION: usize = 0;
const MEAN_LOWER: usize = 1;
const MEAN_UPPER: usize = 2;
const LOWER: usize = 3;
const UPPER: usize = 4;
const EXTRAPOLATED: usize = 5;
const QUANTILES: usize = 6;

const FIELDS: [&str; 8] = [
    "row",
    "prediction",
    "mean_lower",
    "mean_upper",
    "lower",
    "upper",
    "extrapolated",
    "quantiles",
];

/// What to ask of a saved model.
#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    /// The level of the intervals and bands.
    pub level: Level,
    /// The saved method that bounds the mean; by default, the first.
    pub method: Option<Method>,
    /// The band for new observations.
    pub band: Option<Band>,
    /// Input columns to copy to the output.
    pub keep: Vec<String>,
}

/// One entry for each input row.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Predictions {
    /// The model.
    pub model: ModelKind,
    /// Its formula.
    pub formula: String,
    /// The level.
    pub level: f64,
    /// The method behind `mean_lower` and `mean_upper`.
    pub method: Method,
    /// The band behind `lower` and `upper`. A logistic model has none.
    pub band: Option<Band>,
    /// The quantiles of a quantile model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quantiles: Vec<f64>,
    /// The rows, in order.
    pub predictions: Records<Prediction>,
    /// What was done, and what to beware of.
    pub notes: Vec<String>,
    #[serde(skip)]
    response: String,
    /// The response in each row of the figure, if the new rows have it.
    #[serde(skip)]
    actuals: Vec<Option<f64>>,
}

/// One row's prediction, in the response's own units. A row with a missing value has only `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Prediction {
    /// The data row, counted from 1.
    pub row: usize,
    /// The input cells that were asked for.
    #[serde(flatten)]
    pub kept: Kept,
    /// The mean, the probability, or the most central quantile.
    #[serde(serialize_with = "extended")]
    pub prediction: Option<f64>,
    /// The true value of that lies above this.
    #[serde(serialize_with = "extended")]
    pub mean_lower: Option<f64>,
    /// The true value of that lies below this.
    #[serde(serialize_with = "extended")]
    pub mean_upper: Option<f64>,
    /// A new observation falls above this.
    #[serde(serialize_with = "extended")]
    pub lower: Option<f64>,
    /// A new observation falls below this.
    #[serde(serialize_with = "extended")]
    pub upper: Option<f64>,
    /// Whether a number in the row is outside the range of the training rows.
    pub extrapolated: Option<bool>,
    /// Every quantile of a quantile model, in order and never crossing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quantiles: Vec<Option<f64>>,
}

impl Prediction {
    fn at(cells: &Cells, row: usize) -> Self {
        let value = |column| cells.value(column, row);
        Self {
            row: row + 1,
            kept: cells.kept(row),
            prediction: value(PREDICTION),
            mean_lower: value(MEAN_LOWER),
            mean_upper: value(MEAN_UPPER),
            lower: value(LOWER),
            upper: value(UPPER),
            extrapolated: value(EXTRAPOLATED).map(|flag| flag != 0.0),
            quantiles: (QUANTILES..cells.numbers.len()).map(value).collect(),
        }
    }
}

impl SavedModel {
    /// Predicts each row of `data`.
    ///
    /// ```
    /// use confint::{Options, PredictOptions, polars::df};
    ///
    /// let x: Vec<f64> = (0..200).map(f64::from).collect();
    /// let y: Vec<f64> = (0..200).map(|i| f64::from(2 * i + i * 7 % 11)).collect();
    /// let (_, model) = confint::fit_and_save(df!("x" => x, "y" => y)?, "y ~ x", &Options::default())?;
    /// let new = &model.predict(df!("x" => [50.0])?, &PredictOptions::default())?.predictions[0];
    /// assert!(new.lower < new.mean_lower && new.mean_lower < Some(105.0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn predict(&self, data: impl Into<Table>, options: &PredictOptions) -> Result<Predictions> {
        let (model, table) = (&self.0, data.into());
        let saved = model.method(options.method)?;
        if model.bands.is_none() && options.band.is_some() {
            return Err(Error::Unsuited("a logistic model has no band for new observations, which are 0 or 1; leave out --band".into()));
        }
        let band = model.bands.as_ref().map(|_| options.band.unwrap_or_default());
        let rows = model.design.bind(&table)?;
        let mut cells = Cells::keeping(&table, &options.keep, &FIELDS)?;
        let step = (STRETCH_VALUES / model.coefficients[0].values().len().max(1)).max(256);
        cells.fill(&rows, (step, QUANTILES + model.quantiles.len()), |rows, out| {
            model.write_predictions(rows, (saved, band), options.level, out)
        })?;
        let actuals = match table.column(&model.response, Kind::Numbers) {
            Ok(Column::Numbers(all)) => {
                thinned(all.len()).map(|i| Some(all[i]).filter(|y| !y.is_nan())).collect()
            }
            _ => Vec::new(),
        };
        let method = saved.map_or(Method::None, |saved| saved.method);
        Ok(Predictions {
            model: model.kind,
            formula: model.formula.clone(),
            level: options.level.get(),
            method,
            band,
            quantiles: model.quantiles.clone(),
            notes: notes(model, method, band, &cells),
            predictions: Records::new(cells, Prediction::at),
            actuals,
            response: model.response.clone(),
        })
    }
}

impl Contents {
    fn method(&self, wanted: Option<Method>) -> Result<Option<&SavedMethod>> {
        let method = wanted.unwrap_or(self.methods[0].method);
        let names: Vec<String> =
            self.methods.iter().map(|saved| saved.method.to_string()).collect();
        match (method, self.methods.iter().find(|saved| saved.method == method)) {
            (Method::None, _) => Ok(None),
            (Method::Profile, _) => Err(Error::Unsuited(
                "the profile needs the training rows, which a saved model does not hold; save it with another --method, or predict with --method none".into(),
            )),
            (_, None) => Err(Error::Unsuited(format!("the model was saved with {}, not {method}; pick one of those, or fit it again", names.join(" and ")))),
            (_, saved) => Ok(saved),
        }
    }

    fn write_predictions(
        &self,
        rows: &Rows,
        (saved, band): (Option<&SavedMethod>, Option<Band>),
        level: Level,
        out: &mut [&mut [f64]],
    ) -> Result<()> {
        let [prediction, mean_lower, mean_upper, lower, upper, extrapolated, quantiles @ ..] = out
        else {
            unreachable!("there is a column for each field")
        };
        let (x, mut offsets) = (self.design.matrix(rows)?, self.design.offset(rows)?);
        offsets.iter_mut().flatten().for_each(|offset| *offset /= self.scaling.deviation);
        let to_means = |etas: &mut [f64]| {
            let loss = self.kind.loss();
            offsets.iter().for_each(|offsets| update(etas, offsets, |eta, offset| eta + offset));
            if !loss.is_least_squares() {
                etas.iter_mut().for_each(|eta| *eta = loss.mean(*eta));
            }
            etas.iter_mut().for_each(|mean| *mean = self.scaling.undo(*mean));
        };
        let write_centres = |fit: usize, out: &mut [f64]| {
            let etas = self.coefficients[fit].estimates(x.view());
            update(out, &etas, |_, eta| eta.limit().unwrap_or(f64::NAN));
            to_means(out);
        };
        let central = most_central(&self.quantiles);
        write_centres(central, prediction);
        for (i, bounds) in self.mean_bounds(saved, &x, level)?.into_iter().enumerate() {
            (mean_lower[i], mean_upper[i]) = bounds.unwrap_or((f64::NAN, f64::NAN));
        }
        to_means(mean_lower);
        to_means(mean_upper);

        quantiles.iter_mut().enumerate().for_each(|(fit, out)| write_centres(fit, out));
        let mut sorted = vec![0.0; quantiles.len()];
        for i in 0..if quantiles.len() > 1 { rows.len() } else { 0 } {
            sorted.iter_mut().zip(&*quantiles).for_each(|(value, column)| *value = column[i]);
            sorted.sort_unstable_by(f64::total_cmp);
            quantiles.iter_mut().zip(&sorted).for_each(|(column, value)| column[i] = *value);
            // Uncrossing may have moved the prediction, and its interval must still hold it.
            if sorted[central] != prediction[i] && !mean_lower[i].is_nan() {
                mean_lower[i] = mean_lower[i].min(sorted[central]);
                mean_upper[i] = mean_upper[i].max(sorted[central]);
            }
            prediction[i] = sorted[central];
        }

        if let Some((bands, band)) = self.bands.as_ref().zip(band) {
            let bounds = bands.bounds(band, &x, offsets.as_deref(), level)?;
            update(lower, &bounds, |_, bounds| self.scaling.undo(bounds.0));
            update(upper, &bounds, |_, bounds| self.scaling.undo(bounds.1));
        } else {
            lower.fill(f64::NAN);
            upper.fill(f64::NAN);
        }
        update(extrapolated, &self.design.extrapolated(rows), |_, is_outside| is_outside.into());
        Ok(())
    }

    /// Bounds on the linear predictor, except in rows that lean on a term with too few rows.
    fn mean_bounds(
        &self,
        saved: Option<&SavedMethod>,
        x: &Columns,
        level: Level,
    ) -> Result<Vec<Option<Bounds>>> {
        let Some(SavedMethod { stored: Some(stored), withheld, .. }) = saved else {
            return Ok(vec![None; x.rows()]);
        };
        let mut bounds =
            stored.bounds(&self.coefficients[most_central(&self.quantiles)], x.view(), level)?;
        for &j in withheld {
            bounds
                .iter_mut()
                .zip(x.column(j))
                .filter(|(_, value)| **value != 0.0)
                .for_each(|(bounds, _)| *bounds = None);
        }
        Ok(bounds)
    }
}

fn notes(model: &Contents, method: Method, band: Option<Band>, cells: &Cells) -> Vec<String> {
    let centre = match (&model.event, model.kind) {
        (Some(event), _) => format!("probability of {event}"),
        (_, ModelKind::Logistic) => format!("probability of {}", model.response),
        (_, ModelKind::Quantile) => format!(
            "{} quantile of {}",
            model.quantiles[most_central(&model.quantiles)],
            model.response
        ),
        _ => format!("mean of {}", model.response),
    };
    fn rows_where(values: &[f64], applies: impl Fn(f64) -> bool + Sync) -> usize {
        let part =
            |rows: Range<usize>| sum(values[rows].iter().map(|&value| applies(value).into()));
        sum_over_rows(values.len(), part, |a, b| a + b) as usize
    }
    let counted =
        |rows: usize, what| (rows > 0).then(|| format!("{}: {what}.", count(rows, "row")));
    let incomplete = rows_where(&cells.numbers[EXTRAPOLATED], f64::is_nan);
    let unbounded = match method {
        Method::None => 0,
        _ => rows_where(&cells.numbers[MEAN_LOWER], f64::is_nan) - incomplete,
    };
    let notes = [
        Some(format!(
            "mean_lower and mean_upper say where the true {centre} lies (method: {method})."
        )),
        band.map(|band| {
            format!("lower and upper say where a new observation falls (band: {band}).")
        }),
        counted(incomplete, "a value is missing, so there is no prediction"),
        counted(
            rows_where(&cells.numbers[EXTRAPOLATED], |flag| flag == 1.0),
            "outside the range of the training rows, where no interval is assured",
        ),
        counted(
            unbounded,
            "no interval for the mean, which leans on a term that is separated or has too few rows for this method",
        ),
        counted(
            rows_where(&cells.numbers[UPPER], |upper| upper == f64::INFINITY),
            "the band is infinite, since there were too few training rows for this level",
        ),
    ];
    notes.into_iter().flatten().collect()
}
