//! Workbooks.

use std::io::Cursor;

use calamine::{Data, Reader, open_workbook_auto_from_rs};
use rayon::prelude::*;

use super::ReadOptions;
use super::grid::{self, Line};
use crate::error::suggestion;
use crate::{Error, Result, Table};

pub(super) fn read(bytes: &[u8], options: &ReadOptions) -> Result<Table> {
    let unreadable = |error| Error::File(format!("it is not a workbook ({error}); save it again"));
    let mut workbook = open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
    let names = workbook.sheet_names();
    let candidates = match &options.sheet {
        Some(sheet) => {
            let numbered = || names.get(sheet.parse::<usize>().ok()?.checked_sub(1)?);
            let hint = || suggestion(sheet, &names, "sheets");
            let absent = || Error::File(format!("it has no sheet `{sheet}`; {}", hint()));
            vec![names.iter().find(|&name| name == sheet).or_else(numbered).ok_or_else(absent)?]
        }
        None => names.iter().collect(),
    };
    let mut filled = Vec::new();
    for name in candidates {
        let range = workbook.worksheet_range(name).map_err(unreadable)?;
        filled.extend((!range.is_empty()).then_some((name.as_str(), range)));
    }
    if filled.len() > 1 {
        let names: Vec<&str> = filled.iter().map(|(name, _)| *name).collect();
        let names = names.join("`, `");
        return Err(Error::File(format!(
            "the sheets `{names}` all hold data; pick one with --sheet"
        )));
    }
    let range = filled.pop().map(|(_, range)| range).unwrap_or_default();
    let first = range.start().map_or(0, |(row, _)| row as usize) + 1;
    let line = |(k, cells): (usize, &[Data])| Line {
        number: first + k,
        cells: cells.iter().map(text).collect(),
    };
    let rows = range.rows().collect::<Vec<_>>().into_par_iter().enumerate();
    let lines: Vec<Line> = rows.map(line).filter(|line| line.filled().next().is_some()).collect();
    let place = grid::find_header(&lines, options.header_row)?;
    let (header, body) = (&lines[place], &lines[place + 1..]);
    body.last().map_or(Ok(()), |last| grid::check_for_totals(last, body))?;
    grid::table(header, grid::columns(header, body)?)
}

fn text(cell: &Data) -> String {
    match cell {
        Data::DateTime(time) if time.is_datetime() => {
            let text = time.as_datetime().map_or_else(|| cell.to_string(), |time| time.to_string());
            text.trim_end_matches(" 00:00:00").into()
        }
        _ => cell.to_string(),
    }
}
