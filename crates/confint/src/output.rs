//! The forms that every result can take.

use std::io::{self, Write};

use ci_report::{Page, spreadsheet_text};
use polars::prelude::*;
use serde::{Serialize, Serializer};

/// Tables for reading show at most this many rows.
pub(crate) const SHOWN_ROWS: usize = 200;

/// A result, as a data frame, CSV, text or HTML. JSON comes from its `Serialize`.
pub trait Report: Serialize {
    /// Its main list, one entry a row.
    fn frame(&self) -> DataFrame;

    /// Its tables, figures and notes: [`Page::html`] gives a report, and `to_string` plain text.
    fn page(&self) -> Page;

    /// What was done, and what to beware of.
    fn notes(&self) -> &[String];

    /// The [`frame`](Self::frame) as CSV.
    fn csv(&self) -> String {
        csv(&self.frame())
    }

    /// Writes that CSV as it is made, so that it is never in memory whole.
    fn write_csv(&self, out: impl Write) -> io::Result<()>
    where
        Self: Sized,
    {
        write_csv(&self.frame(), out)
    }
}

pub(crate) fn csv(frame: &DataFrame) -> String {
    let mut bytes = Vec::new();
    write_csv(frame, &mut bytes).expect("numbers and text can be written to memory");
    String::from_utf8(bytes).expect("CSV is text")
}

/// CSV in which no text would run as a spreadsheet formula.
fn write_csv(frame: &DataFrame, out: impl Write) -> io::Result<()> {
    let guarded = |column: &Column| match column.str() {
        Ok(text) => text.apply_values(|cell| spreadsheet_text(cell).into()).into_column(),
        Err(_) => column.clone(),
    };
    let renamed =
        |column: &Column| guarded(column).with_name(spreadsheet_text(column.name()).into());
    let written = CsvWriter::new(out).finish(&mut frame_of(frame.columns().iter().map(renamed)));
    written.map_err(|error| match error {
        PolarsError::IO { error, .. } => io::Error::new(error.kind(), error),
        other => io::Error::other(other),
    })
}

/// A frame of equally long columns. A name that is taken gets an underscore.
pub(crate) fn frame_of(columns: impl IntoIterator<Item = Column>) -> DataFrame {
    let mut names = PlHashSet::new();
    let distinct = |mut column: Column| {
        while !names.insert(column.name().clone()) {
            column.rename(format!("{}_", column.name()).into());
        }
        column
    };
    DataFrame::new_infer_height(columns.into_iter().map(distinct).collect())
        .expect("columns are equally long")
}

/// The column that has `field` of each item.
pub(crate) fn column<'a, T, V>(name: &str, items: &'a [T], field: impl Fn(&'a T) -> V) -> Column
where
    Series: NamedFrom<Vec<V>, [V]>,
{
    Series::new(name.into(), items.iter().map(field).collect::<Vec<V>>()).into_column()
}

/// The start of a frame, for reading.
pub(crate) fn shown(title: &str, frame: &DataFrame) -> ci_report::Table {
    let cell = |value: AnyValue| match value {
        AnyValue::Null => String::new(),
        AnyValue::Float64(value) => ci_report::number(value),
        other => other.str_value().into_owned(),
    };
    let row =
        |i| frame.columns().iter().map(move |column| column.get(i).map_or(String::new(), cell));
    let more = format!("(the first {SHOWN_ROWS} of {}; --format csv gives all)", frame.height());
    let table = ci_report::Table::new(title, &frame.get_column_names());
    table
        .rows((0..frame.height().min(SHOWN_ROWS)).map(row))
        .subtitled(if frame.height() > SHOWN_ROWS { &more } else { "" })
}

pub(crate) fn optional(value: Option<f64>) -> String {
    value.map_or(String::new(), ci_report::number)
}

/// JSON has no infinities, so they are written as text.
pub(crate) fn extended<S: Serializer>(
    value: &(impl Copy + Into<Option<f64>>),
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    match (*value).into() {
        Some(value) if value.is_infinite() => serializer.collect_str(&value),
        other => other.serialize(serializer),
    }
}

/// At most a few thousand evenly spaced places among `count`, so that a figure stays small.
pub(crate) fn thinned(count: usize) -> impl Iterator<Item = usize> + Clone {
    (0..count).step_by(count.div_ceil(2000).max(1))
}
