//! Parquet and Arrow IPC.

use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};

use polars::prelude::*;

use crate::{Error, Table};

/// What pandas calls an unnamed index, which is not one of its columns.
const PANDAS_INDEX: &str = "__index_level_";

/// The columns are read in at most this many parts. Each is made contiguous before the next is
/// read, so that no more than one part is in memory twice.
const PARTS: usize = 12;

pub(super) fn parquet(bytes: &[u8], wanted: Option<&[&str]>) -> crate::Result<Table> {
    guarded(|| {
        let mut whole = ParquetReader::new(Cursor::new(bytes));
        let (schema, metadata) = (whole.schema()?, whole.get_metadata()?);
        table(&schema, wanted, |places| {
            let mut reader = ParquetReader::new(Cursor::new(bytes));
            reader.set_metadata(metadata.clone());
            reader.with_projection(Some(places)).finish()
        })
    })
}

pub(super) fn arrow(bytes: &[u8], wanted: Option<&[&str]>) -> crate::Result<Table> {
    guarded(|| {
        let reader = || IpcReader::new(Cursor::new(bytes));
        table(&*reader().schema()?, wanted, |places| {
            reader().with_projection(Some(places)).finish()
        })
    })
}

/// polars panics on some damaged files.
fn guarded(read: impl FnOnce() -> PolarsResult<Table>) -> crate::Result<Table> {
    let cause = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(table)) => return Ok(table),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "its parts do not fit together".into(),
    };
    Err(Error::File(format!("the file is damaged ({cause}); export it again")))
}

/// Reads the wanted columns that could be numbers or text. The others are an error only if they are used.
fn table(
    schema: &ArrowSchema,
    wanted: Option<&[&str]>,
    read: impl Fn(Vec<usize>) -> PolarsResult<DataFrame>,
) -> PolarsResult<Table> {
    let is_plain = |dtype: &ArrowDataType| {
        let values =
            if let ArrowDataType::Dictionary(_, values, _) = dtype { values } else { dtype };
        !matches!(values, ArrowDataType::Extension(_) | ArrowDataType::Float16)
            && !values.is_nested()
    };
    let is_index = |field: &ArrowField| field.name.starts_with(PANDAS_INDEX);
    let fields = schema.iter_values().enumerate().filter(|(_, field)| !is_index(field));
    let is_wanted =
        |name: &str| wanted.is_none_or(|all| all.iter().any(|w| w.trim() == name.trim()));
    // One column is always read, since it gives the number of rows.
    let spare = schema.iter_values().position(|field| is_plain(&field.dtype) && !is_index(field));
    let (plain, others): (Vec<_>, Vec<_>) = fields.partition(|&(place, field)| {
        is_plain(&field.dtype) && (is_wanted(&field.name) || Some(place) == spare)
    });
    let mut columns = Vec::new();
    for part in plain.chunks(plain.len().div_ceil(PARTS).max(rayon::current_num_threads())) {
        let mut frame = read(part.iter().map(|&(place, _)| place).collect())?;
        frame.rechunk_mut_par();
        columns.extend(frame.into_columns());
    }
    let mut table = Table::from(DataFrame::new_infer_height(columns)?);
    for (_, field) in others {
        table.frame.with_column(Column::full_null(
            field.name.clone(),
            table.frame.height(),
            &DataType::Null,
        ))?;
        let problem = match is_plain(&field.dtype) {
            true => "was not among the columns that were read",
            false => "holds neither plain numbers nor text; convert it or leave it out",
        };
        table.unusable.push((field.name.to_string(), problem));
    }
    Ok(table)
}
