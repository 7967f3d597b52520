//! CSV and its relatives.

use std::collections::BTreeMap;

use csv::ReaderBuilder;
use encoding_rs::{UTF_8, WINDOWS_1252};

use super::grid::{self, Line};
use super::{ReadOptions, tidy};
use crate::{Decimal, Error, Result, Table};

/// The layout is found from this many lines.
const SAMPLE: usize = 300;

pub(super) fn read(bytes: &[u8], options: &ReadOptions) -> Result<Table> {
    let text = match UTF_8.decode_without_bom_handling_and_without_replacement(bytes) {
        Some(text) => text,
        None => WINDOWS_1252.decode(bytes).0,
    };
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    if text.bytes().take(4096).any(|byte| byte == 0) {
        let formats =
            "it is not text, Parquet, Arrow or a workbook; unpack it or save it as UTF-8 CSV";
        return Err(Error::File(formats.into()));
    }
    let delimiter = options.delimiter.unwrap_or_else(|| find_delimiter(text));
    let sampled = SAMPLE + options.header_row.unwrap_or(0).min(text.len());
    let sample: Vec<Line> = lines(text, delimiter).take(sampled).collect();
    let place = grid::find_header(&sample, options.header_row)?;
    let (header, head) = (&sample[place], &sample[place + 1..]);
    let shown = Decimal::shown_by(head.iter().flat_map(Line::filled));
    let likely_decimal = shown.or((delimiter == b',').then_some(Decimal::Point));

    let last =
        text.trim_end().rsplit(['\n', '\r']).next().and_then(|end| lines(end, delimiter).next());
    let has_points = options.decimal.or(likely_decimal) == Some(Decimal::Point);
    let tidy =
        (sample.len() == sampled).then(|| tidy::read(text, delimiter, header, head, has_points));
    let columns = match tidy.flatten() {
        Some(columns) => {
            last.map_or(Ok(()), |last| grid::check_for_totals(&last, head))?;
            columns
        }
        None => {
            let body: Vec<Line> = lines(text, delimiter).skip(place + 1).collect();
            check_quotes(text, &body)?;
            body.last().map_or(Ok(()), |last| grid::check_for_totals(last, &body))?;
            grid::columns(header, &body)?
        }
    };
    let is_semicolon_separated = delimiter == b';';
    Ok(Table { likely_decimal, is_semicolon_separated, ..grid::table(header, columns)? })
}

fn lines(text: &str, delimiter: u8) -> impl Iterator<Item = Line> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    let records =
        builder.from_reader(text.as_bytes()).into_records().map_while(|record| record.ok());
    let line = |cells: csv::StringRecord| {
        // A record's position is before the line ends that lead up to it.
        let start = cells.position().expect("a record that was read has a position");
        let gap = text.bytes().skip(start.byte() as usize).take_while(|b| b"\r\n".contains(b));
        Line { number: start.line() as usize + gap.filter(|&b| b == b'\n').count(), cells }
    };
    records.map(line).filter(|line| line.filled().next().is_some())
}

/// The delimiter that splits the most lines into equally many fields. Commas lose ties, since they
/// are also found inside cells.
fn find_delimiter(text: &str) -> u8 {
    let agreeing = |delimiter: &u8| {
        let mut widths = BTreeMap::new();
        lines(text, *delimiter)
            .take(50)
            .for_each(|l| *widths.entry(l.cells.len()).or_insert(0) += 1);
        let commonest = widths.into_iter().max_by_key(|&(_, count)| count);
        let count = commonest.filter(|&(width, _)| width > 1).map_or(0, |(_, count)| count);
        (count, count > 0 || *delimiter == b',')
    };
    b",|;\t".iter().copied().max_by_key(agreeing).expect("there are candidates")
}

/// An unclosed quote swallows the lines after it.
fn check_quotes(text: &str, body: &[Line]) -> Result<()> {
    let spanning = body.iter().rfind(|line| line.cells.as_slice().contains('\n'));
    match spanning.filter(|_| text.matches('"').count() % 2 == 1) {
        Some(line) => Err(Error::File(format!(
            "a quote on line {} is never closed; close or remove it",
            line.number
        ))),
        None => Ok(()),
    }
}
