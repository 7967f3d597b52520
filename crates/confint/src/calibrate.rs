//! Intervals around an outside model's predictions.

use std::collections::{BTreeMap, BTreeSet};

use ci_data::{Kind, Rows, Table};
use ci_inference::Level;
use ci_inference::band::{Slices, uncrossed};
use ci_linalg::vector::first;
use ci_report::{Page, count, list, percent};
use polars::prelude::DataFrame;
use serde::Serialize;

use crate::output::{extended, frame_of, shown};
use crate::records::Cells;
use crate::{Error, Kept, Records, Report, Result};

/// New rows are given their bounds this many at a time.
const STRETCH: usize = 1 << 16;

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

impl CalibrateOptions {
    /// The columns that it names, in either table.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        let (Predicted::Point(lower @ upper) | Predicted::Range(lower, upper)) = &self.predicted;
        [&self.actual, lower, upper]
            .into_iter()
            .chain(&self.by)
            .chain(&self.keep)
            .map(String::as_str)
    }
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
    pub predictions: Records<CalibratedRow>,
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

impl CalibratedRow {
    fn at(cells: &Cells, row: usize) -> Self {
        let [lower, upper] = [0, 1].map(|column| cells.value(column, row));
        Self { row: row + 1, kept: cells.kept(row), lower, upper }
    }
}

/// Gives the `new` predictions split conformal bands, from the errors on `past` rows that the model
/// was not trained on.
pub fn calibrate(
    past: impl Into<Table>,
    new: impl Into<Table>,
    options: &CalibrateOptions,
) -> Result<Calibrated> {
    let (past, new) = (past.into(), new.into());
    let (Predicted::Point(lower @ upper) | Predicted::Range(lower, upper)) = &options.predicted;
    let read = |table: &Table, names: &[&String]| {
        let mut columns = Vec::from_iter(names.iter().map(|name| (name.as_str(), Kind::Numbers)));
        columns.dedup();
        table.complete_rows(&columns)
    };
    let known = read(&past, &[&options.actual, lower, upper])?;
    let past_groups = Groups::of(&past, options)?;
    let parts = past_groups.split(&known);
    let rows_used: usize = parts.iter().map(|(_, rows)| rows.len()).sum();
    if rows_used == 0 {
        return Err(Error::Unsuited(
            "the past data has no complete rows; each needs an actual value and a prediction"
                .into(),
        ));
    }
    if known.values(&options.actual)?.iter().all(|&y| y == 0.0 || y == 1.0) {
        return Err(Error::Unsuited(format!(
            "`{}` is only ever 0 or 1, and a band around a probability would mislead; `confint check` compares probabilities with observed rates",
            options.actual
        )));
    }
    let learn = |(group, rows): (_, Rows)| {
        let (a, b, actual) =
            (rows.values(lower)?, rows.values(upper)?, rows.values(&options.actual)?);
        Ok((group, Slices::from_fn(|i| uncrossed(a[i], b[i]), actual, options.level)?))
    };
    let groups: BTreeMap<&str, Slices> = parts.into_iter().map(learn).collect::<Result<_>>()?;

    let (rows, new_groups) = (read(&new, &[lower, upper])?, Groups::of(&new, options)?);
    let slices: Vec<_> = new_groups.names.iter().map(|name| groups.get(name.as_str())).collect();
    let mut cells = Cells::keeping(&new, &options.keep, &["row", "lower", "upper"])?;
    cells.fill(&rows, (STRETCH, 2), |rows, out| {
        let [lowers, uppers] = out else { unreachable!("there are two columns") };
        for (i, (&a, &b)) in rows.values(lower)?.iter().zip(rows.values(upper)?).enumerate() {
            (lowers[i], uppers[i]) = match new_groups.at(|| rows.number(i)).map(|g| slices[g]) {
                Some(Some(slices)) => slices.bounds(uncrossed(a, b)),
                Some(None) => (f64::NEG_INFINITY, f64::INFINITY),
                None => (f64::NAN, f64::NAN),
            };
        }
        Ok(())
    })?;

    let (rows_dropped, slices) =
        (past.height() - rows_used, groups.values().map(Slices::count).sum::<usize>());
    let needed = (options.level.get() / (1.0 - options.level.get()) - 1e-9).ceil();
    let uppers = &cells.numbers[1];
    let unbounded = first(uppers, |upper| !upper.is_finite()).unwrap_or(uppers.len())..uppers.len();
    let short: BTreeSet<&str> = (unbounded.clone().filter(|&i| uppers[i].is_infinite()))
        .filter_map(|i| Some(new_groups.names[new_groups.at(|| i + 1)?].as_str()))
        .collect();
    let short = Vec::from_iter(short);
    let which = options
        .by
        .as_ref()
        .map_or(String::new(), |by| format!(" where {by} is {}", list(&short, 8)));
    let gaps = unbounded.filter(|&i| uppers[i].is_nan()).count();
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
    let predictions = Records::new(cells, CalibratedRow::at);
    Ok(Calibrated { level: options.level.get(), rows_used, rows_dropped, predictions, notes })
}

/// The values of the `by` column, or one group of all rows.
struct Groups {
    names: Vec<String>,
    codes: Option<Vec<Option<u32>>>,
}

impl Groups {
    fn of(table: &Table, options: &CalibrateOptions) -> Result<Self> {
        let Some(by) = &options.by else {
            return Ok(Self { names: vec![String::new()], codes: None });
        };
        let (names, codes) = table.column(by, Kind::Levels)?.into_levels();
        Ok(Self { names, codes: Some(codes) })
    }

    /// The group of the row with some `number`, unless that is missing.
    fn at(&self, number: impl Fn() -> usize) -> Option<usize> {
        self.codes.as_ref().map_or(Some(0), |codes| Some(codes[number() - 1]? as usize))
    }

    /// Those of `rows` that are in each group.
    fn split(&self, rows: &Rows) -> Vec<(&str, Rows)> {
        if self.codes.is_none() {
            return vec![("", rows.clone())];
        }
        let mut members = vec![Vec::new(); self.names.len()];
        for i in 0..rows.len() {
            self.at(|| rows.number(i)).into_iter().for_each(|group| members[group].push(i));
        }
        let filled = self.names.iter().zip(members).filter(|(_, members)| !members.is_empty());
        filled.map(|(name, members)| (name.as_str(), rows.select(&members))).collect()
    }
}

impl Report for Calibrated {
    fn frame(&self) -> DataFrame {
        let cells = &self.predictions.cells;
        frame_of(
            cells.leading_columns().chain([cells.column("lower", 0), cells.column("upper", 1)]),
        )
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
