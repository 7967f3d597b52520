//! Intervals for new rows.

use ci_data::Table;
use ci_inference::Level;
use ci_inference::band::Bounds;
use ci_linalg::Columns;
use ci_report::{Colour, Figure, Mark, Page, Panel, count, percent};
use polars::prelude::DataFrame;
use rayon::prelude::*;
use serde::Serialize;

use crate::output::{column, extended, frame_of, shown, thinned};
use crate::saved::{Contents, SavedMethod, most_central};
use crate::{Band, Error, Kept, Method, ModelKind, Report, Result, SavedModel};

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
    pub predictions: Vec<Prediction>,
    /// What was done, and what to beware of.
    pub notes: Vec<String>,
    #[serde(skip)]
    response: String,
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
    #[serde(skip)]
    actual: Option<f64>,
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
        let (x, offsets) = (model.design.matrix(&rows)?, model.design.offset(&rows)?);
        let offset =
            |i: usize| offsets.as_ref().map_or(0.0, |offsets| offsets[i] / model.scaling.deviation);
        let mean = |i: usize, eta: f64| model.scaling.undo(model.kind.loss().mean(eta + offset(i)));
        let centres: Vec<_> =
            model.coefficients.iter().map(|solution| solution.estimates(x.view())).collect();
        let means = model.mean_bounds(saved, &x, options.level)?;
        let bands = model
            .bands
            .as_ref()
            .zip(band)
            .map(|(bands, band)| bands.bounds(band, &x, offset, options.level))
            .transpose()?;

        let actuals = table.numbers(&model.response).ok();
        let (central, outside) = (most_central(&model.quantiles), model.design.extrapolated(&rows));
        let mut places = vec![None; table.height()];
        rows.numbers().iter().enumerate().for_each(|(i, row)| places[row - 1] = Some(i));
        let of_row = |(row, kept): (usize, Kept)| {
            let actual =
                actuals.as_ref().map(|actuals| actuals[row]).filter(|actual| !actual.is_nan());
            let quantiles = vec![None; model.quantiles.len()];
            let mut out =
                Prediction { row: row + 1, kept, quantiles, actual, ..Prediction::default() };
            let Some(i) = places[row] else { return out };
            let at = |q: usize| centres[q][i].limit().map(|eta| mean(i, eta));
            out.quantiles.iter_mut().enumerate().for_each(|(q, value)| *value = at(q));
            out.quantiles.sort_by(|a, b| a.partial_cmp(b).expect("predictions are not NaN"));
            out.prediction = out.quantiles.get(central).copied().unwrap_or_else(|| at(0));
            // Uncrossing may have moved the prediction, and its interval must still hold it.
            let moved =
                out.prediction.filter(|_| out.prediction != at(central)).unwrap_or(f64::NAN);
            (out.mean_lower, out.mean_upper) =
                means[i].map(|(a, b)| (mean(i, a).min(moved), mean(i, b).max(moved))).unzip();
            (out.lower, out.upper) = bands
                .as_ref()
                .map(|all| (model.scaling.undo(all[i].0), model.scaling.undo(all[i].1)))
                .unzip();
            out.extrapolated = Some(outside[i]);
            out
        };
        let kept = Kept::of(&table, &options.keep, &FIELDS)?;
        let predictions: Vec<Prediction> = kept.into_par_iter().enumerate().map(of_row).collect();
        let method = saved.map_or(Method::None, |saved| saved.method);
        Ok(Predictions {
            model: model.kind,
            formula: model.formula.clone(),
            level: options.level.get(),
            method,
            band,
            quantiles: model.quantiles.clone(),
            notes: notes(model, method, band, &predictions),
            predictions,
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

fn notes(model: &Contents, method: Method, band: Option<Band>, rows: &[Prediction]) -> Vec<String> {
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
    let counted = |applies: &dyn Fn(&Prediction) -> bool, what: &str| {
        let number = rows.iter().filter(|row| applies(row)).count();
        (number > 0).then(|| format!("{}: {what}.", count(number, "row")))
    };
    let is_unbounded = |row: &Prediction| {
        method != Method::None && row.extrapolated.is_some() && row.mean_lower.is_none()
    };
    let notes = [
        Some(format!(
            "mean_lower and mean_upper say where the true {centre} lies (method: {method})."
        )),
        band.map(|band| {
            format!("lower and upper say where a new observation falls (band: {band}).")
        }),
        counted(&|row| row.extrapolated.is_none(), "a value is missing, so there is no prediction"),
        counted(
            &|row| row.extrapolated == Some(true),
            "outside the range of the training rows, where no interval is assured",
        ),
        counted(
            &is_unbounded,
            "no interval for the mean, which leans on a term that is separated or has too few rows for this method",
        ),
        counted(
            &|row| row.upper == Some(f64::INFINITY),
            "the band is infinite, since there were too few training rows for this level",
        ),
    ];
    notes.into_iter().flatten().collect()
}

impl Predictions {
    /// The bands against the predictions, with the response if the new rows have it.
    pub fn figure(&self) -> Figure {
        let mut rows: Vec<&Prediction> =
            thinned(&self.predictions).filter(|row| row.prediction.is_some()).collect();
        rows.sort_by(|a, b| {
            a.prediction.partial_cmp(&b.prediction).expect("predictions are not NaN")
        });
        let ranked = || (1..).map(f64::from).zip(&rows);
        let level = percent(self.level);
        let outside = ranked().filter(|(_, row)| row.extrapolated == Some(true));
        let panel =
            Panel::new("", "rows, from the lowest prediction to the highest", &self.response)
                .with(
                    Mark::band(ranked().filter_map(|(k, row)| Some((k, row.lower?, row.upper?))))
                        .named(format!("{level} band for a new observation")),
                )
                .with(
                    Mark::whiskers(
                        ranked().filter_map(|(k, row)| Some((k, row.mean_lower?, row.mean_upper?))),
                    )
                    .colour(Colour::series(2))
                    .named(format!("{level} interval for the true value")),
                )
                .with(
                    Mark::points(ranked().filter_map(|(k, row)| Some((k, row.actual?))))
                        .colour(Colour::GREY)
                        .named("actual"),
                )
                .with(
                    Mark::line(ranked().filter_map(|(k, row)| Some((k, row.prediction?))))
                        .colour(Colour::BLACK)
                        .named("prediction"),
                )
                .with(
                    Mark::points(outside.filter_map(|(k, row)| Some((k, row.prediction?))))
                        .colour(Colour::series(1))
                        .named("outside the training range"),
                );
        Figure::new("Predictions and their bands", vec![panel])
    }
}

impl Report for Predictions {
    fn frame(&self) -> DataFrame {
        let rows = &self.predictions;
        let quantile = |(q, tau): (usize, &f64)| {
            column(&format!("quantile_{tau}"), rows, |row| row.quantiles[q])
        };
        let own = [
            column("prediction", rows, |row| row.prediction),
            column("mean_lower", rows, |row| row.mean_lower),
            column("mean_upper", rows, |row| row.mean_upper),
            column("lower", rows, |row| row.lower),
            column("upper", rows, |row| row.upper),
            column("extrapolated", rows, |row| row.extrapolated),
        ];
        let start = [column("row", rows, |row| row.row as u64)]
            .into_iter()
            .chain(Kept::columns(rows, |row| &row.kept));
        frame_of(start.chain(own).chain(self.quantiles.iter().enumerate().map(quantile)))
    }

    fn page(&self) -> Page {
        let table = shown(&format!("With {} intervals", percent(self.level)), &self.frame());
        Page::new(format!("Predictions: {}", self.formula))
            .figure(self.figure())
            .table(table)
            .notes(&self.notes)
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}
