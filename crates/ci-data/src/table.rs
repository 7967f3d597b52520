//! A data frame, with the rules for turning its cells into numbers and levels.

use ci_linalg::task_columns;
use ci_linalg::vector::{first, range};
use polars::prelude::{
    ArrowDataType, DataFrame, DataType, Float64Chunked, IntoSeries, Series, StringChunked,
};
use polars_arrow::array::PrimitiveArray;
use polars_buffer::Buffer;
use rayon::prelude::*;

use crate::error::suggestion;
use crate::number::{boolean, is_missing};
use crate::rows::Scanned;
use crate::{BLANK, Column, Decimal, Error, Kind, Result, Rows};

/// Named columns whose types are settled only when they are used, so that a column that no model
/// uses can hold anything.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) frame: DataFrame,
    /// The mark that the user gave.
    pub(crate) decimal: Option<Decimal>,
    /// The mark that the file as a whole shows, for columns that do not show their own.
    pub(crate) likely_decimal: Option<Decimal>,
    pub(crate) is_semicolon_separated: bool,
    pub(crate) na: Vec<String>,
    /// Columns that cannot be used, and why.
    pub(crate) unusable: Vec<(String, &'static str)>,
}

impl From<DataFrame> for Table {
    fn from(frame: DataFrame) -> Self {
        Self {
            frame,
            decimal: None,
            likely_decimal: None,
            is_semicolon_separated: false,
            na: Vec::new(),
            unusable: Vec::new(),
        }
    }
}

impl Table {
    /// The number of data rows.
    pub fn height(&self) -> usize {
        self.frame.height()
    }

    /// The column names, without spaces around them.
    pub fn names(&self) -> Vec<&str> {
        self.frame.columns().iter().map(|column| column.name().trim()).collect()
    }

    fn series(&self, name: &str) -> Result<&Series> {
        let names = self.names();
        if let Some((_, problem)) = self.unusable.iter().find(|(other, _)| other == name) {
            return Err(Error::column(name, *problem));
        }
        match names.iter().position(|&other| other == name.trim()) {
            Some(place) => Ok(self.frame.columns()[place].as_materialized_series()),
            None => {
                let hint = suggestion(name, &names, "columns");
                Err(Error::column(name, format!("is not a column of the data; {hint}")))
            }
        }
    }

    /// A column's cells as they are written, for copying to output.
    pub fn cells(&self, name: &str) -> Result<Vec<Option<String>>> {
        let series = self.series(name)?;
        let (text, is_float) = (text_of(name, series)?, series.dtype().is_float());
        Ok(text.iter().map(|cell| Some(as_written(cell?, is_float).to_string())).collect())
    }

    /// A column as numbers, with NaN for missing ones.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        Ok(self.parse(name)?.into_numbers(name)?.0.to_vec())
    }

    /// A column read as `kind`.
    pub fn column(&self, name: &str, kind: Kind) -> Result<Column> {
        if kind == Kind::Numbers {
            return Ok(Column::Numbers(self.parse(name)?.into_numbers(name)?.0));
        }
        let series = self.series(name)?;
        let (text, is_float) = (text_of(name, series)?, series.dtype().is_float());
        let label = |cell| match Option::map_or(cell, "", str::trim) {
            cell if cell == "NA" || self.is_declared_missing(cell) => None,
            "" => (kind == Kind::Levels).then_some(BLANK),
            cell if is_float => Some(as_written(cell, true)).filter(|&cell| cell != "NaN"),
            cell => Some(cell),
        };
        Ok(Column::from_labels(text.iter().map(label)))
    }

    /// The rows in which none of these columns, each read as its kind, is missing.
    pub fn complete_rows(&self, columns: &[(&str, Kind)]) -> Result<Rows> {
        let read = |&(name, kind): &(&str, Kind)| Ok((name.into(), self.scanned(name, kind)?));
        let columns: Vec<Result<_>> =
            columns.par_iter().with_min_len(self.task_columns()).map(read).collect();
        Ok(Rows::complete(self.height(), columns.into_iter().collect::<Result<_>>()?).0)
    }

    pub(crate) fn scanned(&self, name: &str, kind: Kind) -> Result<Scanned> {
        match kind {
            Kind::Numbers => self.parse(name)?.into_numbers(name).map(Scanned::of_numbers),
            _ => self.column(name, kind).map(Scanned::from),
        }
    }

    /// A column that only tells groups apart. Numbers stay numbers if that loses no digit.
    pub(crate) fn labels(&self, name: &str) -> Result<(Kind, Scanned)> {
        let dtype = self.series(name)?.dtype();
        let is_exact = |scanned: &Scanned| scanned.range.is_some_and(|(a, b)| (-a).max(b) < 1e15);
        if (dtype.is_integer() || *dtype == DataType::Float64)
            && let Some(numbers) = self.scanned(name, Kind::Numbers).ok().filter(is_exact)
        {
            return Ok((Kind::Numbers, numbers));
        }
        Ok((Kind::Labels, self.scanned(name, Kind::Labels)?))
    }

    /// The columns that are worth a thread. Text takes far longer to read than numbers do.
    pub(crate) fn task_columns(&self) -> usize {
        let has_text = self.frame.columns().iter().any(|column| column.dtype().is_string());
        task_columns(self.height() * if has_text { 30 } else { 1 })
    }

    /// A column as numbers if it is mostly numbers, and as `text` otherwise. If it `may_mix`
    /// numbers with other cells, it is then text and not an error.
    pub(crate) fn infer(&self, name: &str, text: Kind, may_mix: bool) -> Result<(Kind, Scanned)> {
        let parsed = self.parse(name)?;
        let numbers = || parsed.values.iter().filter(|value| !value.is_nan()).count();
        if parsed.others > 0 && (may_mix || parsed.others > numbers()) {
            return Ok((text, self.scanned(name, text)?));
        }
        Ok((Kind::Numbers, Scanned::of_numbers(parsed.into_numbers(name)?)))
    }

    fn is_declared_missing(&self, cell: &str) -> bool {
        self.na.iter().any(|na| na.trim() == cell)
    }

    fn parse(&self, name: &str) -> Result<Parsed> {
        let series = self.series(name)?;
        let dtype = series.dtype();
        let mut parsed = Parsed { values: Buffer::new(), others: 0, first: None };
        parsed.values = if dtype.is_primitive_numeric() || dtype.is_bool() || dtype.is_decimal() {
            let floats = series.cast(&DataType::Float64).map_err(|_| unusable(name, series))?;
            contiguous(floats.f64().expect("it was cast"))
        } else {
            let text = text_of(name, series)?;
            let cells = || text.iter().map(|cell| cell.map_or("", str::trim));
            let decimal = self.decimal_of(name, cells)?;
            let number = |(row, cell)| {
                let value = decimal.parse(cell).or_else(|| boolean(cell));
                if value.is_none() && !is_missing(cell) && !self.is_declared_missing(cell) {
                    parsed.others += 1;
                    parsed.first.get_or_insert_with(|| (row, cell.to_string()));
                }
                value.unwrap_or(f64::NAN)
            };
            cells().enumerate().map(number).collect()
        };
        for code in self.na.iter().filter_map(|na| Decimal::Point.parse(na.trim())) {
            parsed.values =
                parsed.values.iter().map(|&v| if v == code { f64::NAN } else { v }).collect();
        }
        Ok(parsed)
    }

    fn decimal_of<'a, I>(&self, name: &str, cells: impl Fn() -> I) -> Result<Decimal>
    where
        I: Iterator<Item = &'a str>,
    {
        let known = self.decimal.or_else(|| Decimal::shown_by(cells())).or(self.likely_decimal);
        if let Some(decimal) = known {
            return Ok(decimal);
        }
        // Semicolons go with decimal commas, so there it is a point that needs explaining.
        let (usual, odd) =
            if self.is_semicolon_separated { (Decimal::Comma, '.') } else { (Decimal::Point, ',') };
        let is_open = |cell: &str| cell.contains(odd) && usual.parse(cell).is_some();
        match cells().enumerate().find(|(_, cell)| is_open(cell)) {
            None => Ok(usual),
            Some((row, cell)) => {
                let problem = "where the mark could start decimals or group thousands; \
                               say which with --decimal . or --decimal ,";
                Err(Error::cell(name, row + 1, format!("\"{cell}\""), problem))
            }
        }
    }
}

struct Parsed {
    values: Buffer<f64>,
    /// Cells that are neither numbers nor missing, and the first of them.
    others: usize,
    first: Option<(usize, String)>,
}

impl Parsed {
    /// The values, and their range, which is NaN if any is missing.
    fn into_numbers(self, name: &str) -> Result<(Buffer<f64>, (f64, f64))> {
        if let Some((row, cell)) = self.first {
            let problem = format!(
                "which is not a number; mend the cell, declare it missing with --na, \
                 or write factor({name}) if the column holds categories"
            );
            return Err(Error::cell(name, row + 1, format!("\"{cell}\""), &problem));
        }
        let (low, high) = range(&self.values);
        let is_finite = low.is_finite() && high.is_finite();
        match if is_finite { None } else { first(&self.values, f64::is_infinite) } {
            Some(row) => Err(Error::cell(name, row + 1, "infinite", "so mend or empty that cell")),
            None => Ok((self.values, (low, high))),
        }
    }
}

/// A frame's column in the memory of `values`, with nulls for NaN.
pub fn series_of(name: &str, values: Buffer<f64>) -> Series {
    let exists = first(&values, f64::is_nan).map(|_| values.iter().map(|v| !v.is_nan()).collect());
    let array = PrimitiveArray::new(ArrowDataType::Float64, values, exists);
    Float64Chunked::with_chunk(name.into(), array).into_series()
}

/// The values in one piece, with NaN for nulls.
fn contiguous(floats: &Float64Chunked) -> Buffer<f64> {
    if floats.chunks().len() == 1 && floats.null_count() == 0 {
        return floats.downcast_as_array().values().clone();
    }
    let mut values = Vec::with_capacity(floats.len());
    for chunk in floats.downcast_iter() {
        match chunk.validity() {
            None => values.extend_from_slice(chunk.values()),
            Some(_) => values.extend(chunk.iter().map(|v| *v.unwrap_or(&f64::NAN))),
        }
    }
    values.into()
}

/// A whole number that was read as a float must not gain a decimal.
fn as_written(cell: &str, is_float: bool) -> &str {
    cell.strip_suffix(".0").filter(|_| is_float).unwrap_or(cell).trim()
}

fn text_of(name: &str, series: &Series) -> Result<StringChunked> {
    let text = series.cast(&DataType::String).and_then(|text| text.str().cloned());
    text.map_err(|_| unusable(name, series))
}

fn unusable(name: &str, series: &Series) -> Error {
    let problem =
        format!("holds {}, not numbers or text; convert it or leave it out", series.dtype());
    Error::column(name, problem)
}
