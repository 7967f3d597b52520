//! Lines of cells, as in a text file or a sheet, and where the table is among them.

use csv::StringRecord;
use polars::prelude::*;
use unicode_normalization::UnicodeNormalization;

use crate::{Decimal, Error, Result, Table};

/// A column with no name gets this and its number.
pub(crate) const UNNAMED: &str = "unnamed_";

/// A line that is not blank.
pub(super) struct Line {
    /// Counted from 1.
    pub number: usize,
    pub cells: StringRecord,
}

impl Line {
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim).filter(|cell| !cell.is_empty())
    }
}

/// The place in `lines` of the header: the first line that is as full as a typical one.
pub(super) fn find_header(lines: &[Line], header_row: Option<usize>) -> Result<usize> {
    if let Some(number) = header_row {
        let absent = || Error::File(format!("line {number} is empty; give another --header-row"));
        return lines.iter().position(|line| line.number == number).ok_or_else(absent);
    }
    let mut counts: Vec<usize> = lines.iter().take(200).map(|line| line.filled().count()).collect();
    counts.sort_unstable();
    let empty = || Error::File("it has no rows; it needs a header, then rows of data".into());
    let typical = *counts.get(counts.len() / 2).ok_or_else(empty)?;
    let is_number =
        |cell: &str| Decimal::Point.parse(cell).or(Decimal::Comma.parse(cell)).is_some();
    let is_header = |(place, line): (usize, &Line)| {
        let (first, filled) = (line.cells[0].trim(), line.filled().count());
        let has_numbers = |line: &Line| line.filled().any(is_number);
        let next = lines.get(place + 1);
        let is_remark = first.starts_with("# ") || first.ends_with(':');
        // Names may be fewer than the cells: an index has none, or the next line is too long.
        let is_no_title = filled > 1 || (first.is_empty() && typical == 2);
        let is_full = filled >= typical
            || (is_no_title && !has_numbers(line) && next.is_some_and(has_numbers));
        is_full
            && !(is_remark
                && next.is_some_and(|next| !has_numbers(next) || next.cells[0].ends_with(':')))
    };
    let place = lines.iter().enumerate().position(is_header).unwrap_or(0);
    let header = &lines[place];
    if header.filled().all(is_number) && (place > 0 || header.filled().any(|c| c.contains('.'))) {
        return Err(Error::File(format!(
            "line {} holds numbers where column names should be; add a header, \
             or give --header-row or --delimiter",
            header.number
        )));
    }
    Ok(place)
}

pub(super) fn too_long(line: &Line, header: &Line) -> Error {
    Error::File(format!(
        "line {} has {} fields but the header on line {} has {}; put quotes around cells that \
         hold the delimiter, or give --delimiter or --header-row",
        line.number,
        line.cells.len(),
        header.number,
        header.cells.len()
    ))
}

/// The columns of the lines under `header`, as text.
pub(super) fn columns(header: &Line, body: &[Line]) -> Result<Vec<Series>> {
    let width = header.cells.len();
    // A delimiter at the end of every line is harmless. On some lines it means shifted cells.
    let is_even = body.iter().all(|line| line.cells.len() == body[0].cells.len());
    let spills =
        |line: &&Line| line.cells.iter().skip(width).any(|c| !is_even || !c.trim().is_empty());
    if let Some(line) = body.iter().find(spills) {
        return Err(too_long(line, header));
    }
    let column = |j| {
        let cells = body.iter().map(|line| line.cells.get(j).filter(|cell| !cell.is_empty()));
        StringChunked::from_iter_options(PlSmallStr::EMPTY, cells).into_series()
    };
    Ok((0..width).map(column).collect())
}

/// Names the columns, leaving out those with neither a name nor a value.
pub(super) fn table(header: &Line, columns: Vec<Series>) -> Result<Table> {
    let height = columns.first().map_or(0, |column| column.len());
    let (mut named, mut unusable, mut seen) = (Vec::new(), Vec::new(), PlHashSet::new());
    for (place, (name, column)) in header.cells.iter().zip(columns).enumerate() {
        let mut name = name
            .trim()
            .trim_matches('"')
            .nfc()
            .collect::<String>()
            .replace(['\r', '\n', '\u{a0}'], " ");
        if name.is_empty() {
            if column.null_count() == height {
                continue;
            }
            name = format!("{UNNAMED}{}", place + 1);
        }
        if seen.insert(name.clone()) {
            named.push(column.with_name(name.into()).into_column());
        } else {
            unusable.push((name, "names two columns; rename one of them"));
        }
    }
    let frame = DataFrame::new(height, named).map_err(|error| Error::File(error.to_string()))?;
    Ok(Table { unusable, ..frame.into() })
}

/// Refuses a last line that sums up the others, which would pass for one more observation.
pub(super) fn check_for_totals(last: &Line, body: &[Line]) -> Result<()> {
    let is_total = |line: &Line| {
        let first = line.filled().next().unwrap_or_default().trim_end_matches(':');
        ["total", "totals", "grand total", "sum"]
            .iter()
            .any(|word| first.eq_ignore_ascii_case(word))
    };
    if is_total(last) && !body.iter().any(|line| line.number != last.number && is_total(line)) {
        return Err(Error::File(
            "the last line holds totals, not an observation; delete it".into(),
        ));
    }
    Ok(())
}
