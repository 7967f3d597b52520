//! Files to tables.

mod columnar;
mod delimited;
mod excel;
mod grid;
mod tidy;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use polars::io::mmap::MmapBytesReader;
use polars::io::utils::get_reader_bytes;

pub(crate) use self::grid::UNNAMED;
use crate::{Decimal, Error, Result, Table};

/// Answers for files that are ambiguous. By default everything is found from the file itself.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The byte between fields.
    pub delimiter: Option<u8>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The line or spreadsheet row with the column names, counted from 1.
    pub header_row: Option<usize>,
    /// More cell values that mean "missing".
    pub na: Vec<String>,
    /// The sheet of a workbook, by name or by number from 1.
    pub sheet: Option<String>,
}

impl Table {
    /// Reads delimited text, Parquet, Arrow IPC or a workbook. The path `-` is standard input.
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Self::read_columns(path, options, None)
    }

    /// As [`read`](Self::read), but if the `wanted` columns are given, the others of a Parquet or
    /// Arrow file are skipped. They keep their names, and using one is an error.
    pub fn read_columns(
        path: impl AsRef<Path>,
        options: &ReadOptions,
        wanted: Option<&[&str]>,
    ) -> Result<Self> {
        let path = path.as_ref();
        let in_file = |problem: &dyn Display| {
            Error::File(format!("cannot read {}: {problem}", path.display()))
        };
        let mut source = open(path).map_err(|error| in_file(&error))?;
        let bytes = get_reader_bytes(&mut source).map_err(|error| in_file(&error))?;
        Self::decode(&bytes, options, wanted).map_err(|error| in_file(&error))
    }

    /// Reads the contents of a file, whose format is told by its first bytes.
    pub fn from_bytes(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Self> {
        Self::decode(bytes.as_ref(), options, None)
    }

    fn decode(bytes: &[u8], options: &ReadOptions, wanted: Option<&[&str]>) -> Result<Self> {
        let is_workbook =
            bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0");
        let table = if is_workbook {
            excel::read(bytes, options)?
        } else if options.sheet.is_some() {
            return Err(Error::File("it is not a workbook, so leave out --sheet".into()));
        } else if bytes.starts_with(b"PAR1\x15") {
            columnar::parquet(bytes, wanted)?
        } else if bytes.starts_with(b"ARROW1\0") {
            columnar::arrow(bytes, wanted)?
        } else {
            delimited::read(bytes, options)?
        };
        Ok(Self { decimal: options.decimal, na: options.na.clone(), ..table })
    }
}

/// A file on disk is mapped, which saves a copy; a pipe must be read.
fn open(path: &Path) -> io::Result<Box<dyn MmapBytesReader>> {
    let mut bytes = Vec::new();
    if path == Path::new("-") {
        io::stdin().read_to_end(&mut bytes)?;
    } else if path.is_file() {
        return Ok(Box::new(File::open(path)?));
    } else {
        bytes = std::fs::read(path)?;
    }
    Ok(Box::new(Cursor::new(bytes)))
}
