//! Files to tables.

mod columnar;
mod delimited;
mod excel;
mod grid;

use std::io::Read;
use std::path::Path;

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
        let path = path.as_ref();
        let bytes = if path == Path::new("-") {
            let mut bytes = Vec::new();
            std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
        } else {
            std::fs::read(path)
        };
        let in_file = |problem| Error::File(format!("cannot read {}: {problem}", path.display()));
        let table = Self::from_bytes(bytes.map_err(|error| in_file(error.to_string()))?, options);
        table.map_err(|error| in_file(error.to_string()))
    }

    /// Reads the contents of a file, whose format is told by its first bytes.
    pub fn from_bytes(bytes: Vec<u8>, options: &ReadOptions) -> Result<Self> {
        let is_workbook =
            bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0");
        let table = if is_workbook {
            excel::read(&bytes, options)?
        } else if options.sheet.is_some() {
            return Err(Error::File("it is not a workbook, so leave out --sheet".into()));
        } else if bytes.starts_with(b"PAR1\x15") {
            columnar::parquet(bytes)?
        } else if bytes.starts_with(b"ARROW1\0") {
            columnar::arrow(bytes)?
        } else {
            delimited::read(&bytes, options)?
        };
        Ok(Self { decimal: options.decimal, na: options.na.clone(), ..table })
    }
}
