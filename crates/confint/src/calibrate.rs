//! Intervals around an outside model's predictions.

use std::collections::{BTreeMap, BTreeSet};

use ci_data::{Kind, Table};
use ci_inference::Level;
use ci_inference::band::{Bounds, Slices, uncrossed};
use ci_report::{Page, count, list, percent};
use polars::prelude::DataFrame;
use rayon::prelude::*;
use serde::Serialize;

use crate::output::{column, extended, frame_of, shown};
use crate::{Error, Kept, Report, Result};

/// A value of the `by` column, if there is one.
type Group<'a> = Option<&'a str>;

/// The columns that hold an outside model's predictions.
#[derive(Clone, Debug)]
pub enum Predicted {
    /// One value a row.
    Point(String),
    /// A lower and an upper bound.
    Range(String, String),
}

/// Which columns to calibrate, and how.
#[derive(Clone, Debug)]
pub struct CalibrateOptions {
    /// The column of the past rows that holds what happened.
    pub actual: String,
    /// The predictions, in both tables.
    pub predicted: Predicted,
    /// A column within each of whose groups the level must hold.
    pub by: Option<String>,
    /// The level.
    pub level: Level,
    /// Columns of the new rows to copy to the output.
    pub keep: Vec<String>,
}

/// A band for each new row.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Calibrated {
    /// The level.
    pub level: f64,
    /// The past rows that were complete.
    pub rows_used: usize,
    /// Those that were not.
    pub rows_dropped: usize,
    /// The new rows, in order.
    pub predictions: Vec<CalibratedRow>,
    /// What was done, and what to beware of.
    pub notes: Vec<String>,
}

/// Where one new observation falls. A row with a missing value has `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CalibratedRow {
    /// The data row, counted from 1.
    pub row: usize,
    /// The input cells that were asked for.
    #[serde(flatten)]
    pub kept: Kept,
    /// The lower bound.
    #[serde(serialize_with = "extended")]
    pub lower: Option<f64>,
    /// The upper bound.
    #[serde(serialize_with = "extended")]
    pub upper: Option<f64>,
}

/// Gives the `new` predictions split conformal bands, from the errors on `past` rows that the model
/// was not trained on.
pub fn calibrate(
    past: impl Into<Table>,
    new: impl Into<Table>,
    options: &CalibrateOptions,
) -> Result<Calibrated> {
    let (past, new) = (past.into(), new.into());
    let (actual, known) = (past.numbers(&options.actual)?, Forecasts::of(&past, options)?);
    let mut groups: BTreeMap<Group, (Vec<Bounds>, Vec<f64>)> = BTreeMap::new();
    for (i, &actual) in actual.iter().enumerate().filter(|(_, actual)| !actual.is_nan()) {
        if let Some((group, bounds)) = known.row(i) {
            groups.entry(group).or_default().extend([(bounds, actual)]);
        }
    }
    let rows_used: usize = groups.values().map(|(_, actual)| actual.len()).sum();
    if rows_used == 0 {
        return Err(Error::Unsuited(
            "the past data has no complete rows; each needs an actual value and a prediction"
                .into(),
        ));
    }
    if actual.iter().all(|&y| y == 0.0 || y == 1.0 || y.is_nan()) {
        return Err(Error::Unsuited(format!(
            "`{}` is only ever 0 or 1, and a band around a probability would mislead; `confint check` compares probabilities with observed rates",
            options.actual
        )));
    }
    let learn = |(group, (bounds, actual)): (_, (Vec<Bounds>, Vec<f64>))| {
        Ok((group, Slices::new(&bounds, &actual, options.level)?))
    };
    let groups: BTreeMap<Group, Slices> = groups.into_iter().map(learn).collect::<Result<_>>()?;

    let forecasts = Forecasts::of(&new, options)?;
    let band = |(group, bounds)| match groups.get(&group) {
        Some(slices) => slices.bounds(bounds),
        None => (f64::NEG_INFINITY, f64::INFINITY),
    };
    let row = |(i, kept)| {
        let (lower, upper) = forecasts.row(i).map(band).unzip();
        CalibratedRow { row: i + 1, kept, lower, upper }
    };
    let kept = Kept::of(&new, &options.keep, &["row", "lower", "upper"])?;
    let predictions: Vec<_> = kept.into_par_iter().enumerate().map(row).collect();

    let (rows_dropped, slices) =
        (past.height() - rows_used, groups.values().map(Slices::count).sum::<usize>());
    let needed = (options.level.get() / (1.0 - options.level.get()) - 1e-9).ceil();
    let unbounded = predictions.iter().filter(|row| row.upper == Some(f64::INFINITY));
    let short: BTreeSet<&str> =
        unbounded.filter_map(|row| Some(forecasts.row(row.row - 1)?.0.unwrap_or(""))).collect();
    let short = Vec::from_iter(short);
    let which = options
        .by
        .as_ref()
        .map_or(String::new(), |by| format!(" where {by} is {}", list(&short, 8)));
    let gaps = predictions.iter().filter(|row| row.lower.is_none()).count();
    let notes = [
        (
            true,
            format!(
                "Calibrated on {}. The level holds if the model was not trained on them, and new rows are like them.",
                count(rows_used, "past row")
            ),
        ),
        (
            slices > groups.len(),
            format!("Errors were measured within {slices} slices of the predicted value."),
        ),
        (
            rows_dropped > 0,
            format!("{} dropped for missing values.", count(rows_dropped, "past row")),
        ),
        (
            gaps > 0,
            format!("{}: a value is missing, so there are no bounds.", count(gaps, "new row")),
        ),
        (
            !short.is_empty(),
            format!(
                "Bounds are infinite{which}: this level needs at least {needed} past rows. Add rows, or lower --level."
            ),
        ),
    ];
    let notes = notes.into_iter().filter(|note| note.0).map(|note| note.1).collect();
    Ok(Calibrated { level: options.level.get(), rows_used, rows_dropped, predictions, notes })
}

struct Forecasts {
    ends: [Vec<f64>; 2],
    groups: Option<(Vec<String>, Vec<Option<u32>>)>,
}

impl Forecasts {
    fn of(table: &Table, options: &CalibrateOptions) -> Result<Self> {
        let (Predicted::Point(lower @ upper) | Predicted::Range(lower, upper)) = &options.predicted;
        let groups = options.by.as_ref().map(|by| table.column(by, Kind::Levels)).transpose()?;
        Ok(Self {
            ends: [table.numbers(lower)?, table.numbers(upper)?],
            groups: groups.map(|column| column.into_levels()),
        })
    }

    /// The group and prediction of a complete row.
    fn row(&self, i: usize) -> Option<(Group<'_>, Bounds)> {
        let (a, b) = (self.ends[0][i], self.ends[1][i]);
        let group = match &self.groups {
            Some((levels, codes)) => Some(levels[codes[i]? as usize].as_str()),
            None => None,
        };
        (!a.is_nan() && !b.is_nan()).then(|| (group, uncrossed(a, b)))
    }
}

impl Report for Calibrated {
    fn frame(&self) -> DataFrame {
        let rows = &self.predictions;
        let start = [column("row", rows, |row| row.row as u64)]
            .into_iter()
            .chain(Kept::columns(rows, |row| &row.kept));
        frame_of(start.chain([
            column("lower", rows, |row| row.lower),
            column("upper", rows, |row| row.upper),
        ]))
    }

    fn page(&self) -> Page {
        Page::new(format!("Calibrated {} bands", percent(self.level)))
            .table(shown("", &self.frame()))
            .notes(&self.notes)
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}
