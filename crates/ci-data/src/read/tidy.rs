//! Long delimited files with one row a line, read in parallel and straight into columns.

use std::borrow::Cow;

use ci_linalg::Storage;
use ci_linalg::vector::vectorized;
use polars::prelude::*;
use polars_buffer::Buffer;
use rayon::prelude::*;

use super::grid::Line;
use crate::series_of;

/// A thread takes about this much of the text at a time.
const PIECE_BYTES: usize = 1 << 18;

/// Why a reading was given up.
enum Irregular {
    /// A line is too long, or its quotes are irregular.
    Lines,
    /// These columns do not go on as plain numbers.
    Text(Vec<usize>),
}

/// The columns under `header`. Those with plain numbers alone are parsed, and the rest are text.
/// `None` leaves the file to be read line by line, which can say what is wrong with it.
pub(super) fn read(
    text: &str,
    delimiter: u8,
    header: &Line,
    head: &[Line],
    has_points: bool,
) -> Option<Vec<Series>> {
    let starts_with_numbers = |j: usize| {
        let mut cells = head.iter().filter_map(|line| line.cells.get(j)).filter(|c| !c.is_empty());
        has_points && cells.clone().next().is_some() && cells.all(|c| plain(c.as_bytes()).is_some())
    };
    let mut are_numbers: Vec<bool> = (0..header.cells.len()).map(starts_with_numbers).collect();
    let pieces = pieces(&text[head.first()?.cells.position()?.byte() as usize..]);
    loop {
        match columns(&pieces, delimiter, &are_numbers) {
            Ok(columns) => return Some(columns),
            Err(Irregular::Lines) => return None,
            Err(Irregular::Text(places)) => places.into_iter().for_each(|j| are_numbers[j] = false),
        }
    }
}

/// Long or zero-padded whole numbers are identifiers, whose every digit matters.
#[inline]
fn plain(cell: &[u8]) -> Option<f64> {
    let is_code = (cell.len() > 14 || matches!(cell, [b'0', _, ..])) && !cell.contains(&b'.');
    fast_float2::parse(cell).ok().filter(|value: &f64| !is_code && !value.is_nan())
}

/// The text cut at line ends, each piece with the most rows that it can have.
fn pieces(mut rest: &str) -> Vec<(&str, usize)> {
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let start = rest.ceil_char_boundary(PIECE_BYTES);
        let end = rest[start..].find('\n').map_or(rest.len(), |end| start + end + 1);
        pieces.push(&rest[..end]);
        rest = &rest[end..];
    }
    let line_ends = |run: &[u8]| {
        let count = || run.iter().fold(0, |count: u8, &byte| count + u8::from(byte == b'\n'));
        usize::from(vectorized(count))
    };
    let rows = |piece: &str| {
        piece.as_bytes().chunks(128).map(line_ends).sum::<usize>()
            + usize::from(!piece.ends_with('\n'))
    };
    pieces.into_par_iter().map(|piece| (piece, rows(piece))).collect()
}

/// Where one piece puts a column.
enum Sink<'a> {
    Numbers(&'a mut [f64]),
    Text(Box<StringChunkedBuilder>),
}

fn columns(
    pieces: &[(&str, usize)],
    delimiter: u8,
    are_numbers: &[bool],
) -> Result<Vec<Series>, Irregular> {
    let room: usize = pieces.iter().map(|piece| piece.1).sum();
    let mut numbers: Vec<Option<Storage>> =
        are_numbers.iter().map(|is_number| is_number.then(|| Storage::zeros(room))).collect();
    let mut rests: Vec<Option<&mut [f64]>> = numbers.iter_mut().map(Option::as_deref_mut).collect();
    let mut sinks: Vec<Vec<Sink>> = Vec::new();
    for &(_, rows) in pieces {
        let sinks_of_piece = rests.iter_mut().map(|rest| match rest {
            Some(rest) => Sink::Numbers(rest.split_off_mut(..rows).expect("there is room")),
            None => Sink::Text(StringChunkedBuilder::new(PlSmallStr::EMPTY, 0).into()),
        });
        sinks.push(sinks_of_piece.collect());
    }
    let parse = |(&piece, sinks): (_, &mut Vec<Sink>)| parse(piece, delimiter, sinks);
    let parsed = pieces.par_iter().zip(&mut sinks).map(parse).collect::<Option<Vec<_>>>();
    let (heights, others): (Vec<usize>, Vec<Vec<usize>>) =
        parsed.ok_or(Irregular::Lines)?.into_iter().unzip();
    if others.iter().any(|places| !places.is_empty()) {
        return Err(Irregular::Text(others.concat()));
    }

    let mut texts = vec![Vec::new(); are_numbers.len()];
    for (j, sink) in sinks.into_iter().flat_map(|sinks| sinks.into_iter().enumerate()) {
        if let Sink::Text(builder) = sink {
            texts[j].extend(builder.finish().downcast_into_iter());
        }
    }
    let finish = |(numbers, chunks): (Option<Storage>, Vec<_>)| {
        let Some(mut values) = numbers else {
            return StringChunked::from_chunk_iter(PlSmallStr::EMPTY, chunks).into_series();
        };
        // Blank lines leave gaps between the pieces.
        let (mut start, mut filled) = (0, 0);
        for (&(_, room), &height) in pieces.iter().zip(&heights) {
            if start > filled {
                values.copy_within(start..start + height, filled);
            }
            (start, filled) = (start + room, filled + height);
        }
        series_of("", Buffer::from_owner(values).sliced(..filled))
    };
    Ok(numbers.into_par_iter().zip(texts).map(finish).collect())
}

/// Gives the rows written, and the columns of numbers that have other cells.
fn parse(
    (piece, room): (&str, usize),
    delimiter: u8,
    sinks: &mut [Sink],
) -> Option<(usize, Vec<usize>)> {
    let mut builder = simd_csv::ZeroCopyReaderBuilder::new();
    let builder = builder.delimiter(delimiter).has_headers(false).flexible(true);
    let (mut reader, mut row, mut others) = (builder.from_reader(piece.as_bytes()), 0, Vec::new());
    while let Some(line) = reader.read_byte_record().ok()? {
        let is_blank = |cell| text(cell).is_some_and(|cell| cell.trim().is_empty());
        if line.iter().all(|cell| !cell.last().is_some_and(u8::is_ascii_digit) && is_blank(cell)) {
            continue;
        }
        if row == room || line.len() > sinks.len() {
            return None;
        }
        let mut cells = line.iter();
        for (j, sink) in sinks.iter_mut().enumerate() {
            let cell = cells.next().unwrap_or_default();
            match sink {
                Sink::Numbers(values) if let Some(value) = plain(cell) => values[row] = value,
                Sink::Numbers(values) => {
                    let cell = text(cell)?;
                    values[row] = plain(cell.as_bytes()).unwrap_or(f64::NAN);
                    if values[row].is_nan() && !cell.is_empty() && !others.contains(&j) {
                        others.push(j);
                    }
                }
                Sink::Text(builder) => {
                    builder.append_option(Some(text(cell)?).filter(|cell| !cell.is_empty()));
                }
            }
        }
        row += 1;
    }
    Some((row, others))
}

/// A cell without its quotes. `None` if it spans lines or has a stray quote, after which the
/// splitting cannot be trusted.
fn text(cell: &[u8]) -> Option<Cow<'_, str>> {
    let quoted = cell.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\""));
    let inner = str::from_utf8(quoted.unwrap_or(cell)).ok()?;
    if !inner.bytes().any(|byte| matches!(byte, b'"' | b'\n' | b'\r')) {
        return Some(inner.into());
    }
    let parts: Vec<&str> = inner.split("\"\"").collect();
    let is_sound = quoted.is_some() && !parts.iter().any(|part| part.contains(['"', '\n', '\r']));
    is_sound.then(|| parts.join("\"").into())
}
