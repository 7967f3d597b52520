//! Results with one entry for each input row, stored by column.

use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;

use ci_data::{Rows, series_of};
use ci_linalg::{Storage, write_stretches};
use polars::prelude::*;
use polars_buffer::Buffer;
use serde::{Serialize, Serializer};

use crate::{Error, Result, Table};

/// One record for each input row, in order. It is used as a slice of them.
///
/// The values are stored by column, which is all that a [`frame`](crate::Report::frame), CSV or
/// JSON needs. The slice is built on first use, and takes some times the memory.
#[derive(Clone)]
pub struct Records<T> {
    pub(crate) cells: Cells,
    record: fn(&Cells, usize) -> T,
    listed: OnceLock<Vec<T>>,
}

impl<T> Records<T> {
    pub(crate) fn new(cells: Cells, record: fn(&Cells, usize) -> T) -> Self {
        Self { cells, record, listed: OnceLock::new() }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.cells.height
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The records one at a time, without building the slice.
    pub fn each(&self) -> impl ExactSizeIterator<Item = T> {
        (0..self.len()).map(|row| (self.record)(&self.cells, row))
    }
}

impl<T> Deref for Records<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.listed.get_or_init(|| self.each().collect())
    }
}

impl<T> IntoIterator for Records<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(mut self) -> Self::IntoIter {
        self.listed.take().unwrap_or_else(|| self.each().collect()).into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Records<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: PartialEq> PartialEq for Records<T> {
    fn eq(&self, other: &Self) -> bool {
        self.each().eq(other.each())
    }
}

impl<T: fmt::Debug> fmt::Debug for Records<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.each()).finish()
    }
}

impl<T: Serialize> Serialize for Records<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.each())
    }
}

/// Input cells copied to one row of output, with their column names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kept(pub Vec<(Arc<str>, Option<String>)>);

impl Serialize for Kept {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, cell)| (name, cell)))
    }
}

/// The columns behind [`Records`].
#[derive(Clone)]
pub(crate) struct Cells {
    height: usize,
    kept: Vec<(Arc<str>, Vec<Option<String>>)>,
    /// With NaN where there is no value.
    pub numbers: Vec<Buffer<f64>>,
}

impl Cells {
    /// The columns of `table` to `keep`, whose names may not be among those `taken` by the output.
    pub fn keeping(table: &Table, keep: &[String], taken: &[&str]) -> Result<Self> {
        let copy = |(place, name): (usize, &String)| {
            if taken.contains(&name.as_str()) || keep[..place].contains(name) {
                return Err(Error::Usage(format!(
                    "--keep {name} would repeat a column of the output; rename it or leave it out"
                )));
            }
            Ok((name.as_str().into(), table.cells(name)?))
        };
        let kept = keep.iter().enumerate().map(copy).collect::<Result<_>>()?;
        Ok(Self { height: table.height(), kept, numbers: Vec::new() })
    }

    /// Adds `width` columns, which `write` fills for up to `step` of the `complete` rows at a time.
    pub fn fill(
        &mut self,
        complete: &Rows,
        (step, width): (usize, usize),
        write: impl Fn(&Rows, &mut [&mut [f64]]) -> Result<()> + Sync,
    ) -> Result<()> {
        let mut columns: Vec<Storage> = (0..width).map(|_| Storage::zeros(self.height)).collect();
        let outs = columns.iter_mut().map(|column| &mut **column);
        let parts = write_stretches(outs, step, |places, outs| {
            let rows = complete.within(places.start + 1..places.end + 1);
            write(&rows, &mut Vec::from_iter(outs.iter_mut().map(|out| &mut out[..rows.len()])))?;
            for out in outs.iter_mut().filter(|out| out.len() > rows.len()) {
                let packed = out[..rows.len()].to_vec();
                out.fill(f64::NAN);
                (0..rows.len()).for_each(|i| out[rows.number(i) - 1 - places.start] = packed[i]);
            }
            Ok(())
        });
        self.numbers.extend(columns.into_iter().map(Buffer::from_owner));
        parts.into_iter().collect()
    }

    pub fn value(&self, column: usize, row: usize) -> Option<f64> {
        Some(self.numbers[column][row]).filter(|value| !value.is_nan())
    }

    pub fn kept(&self, row: usize) -> Kept {
        Kept(self.kept.iter().map(|(name, cells)| (name.clone(), cells[row].clone())).collect())
    }

    /// The row numbers and the kept columns, with which a frame starts.
    pub fn leading_columns(&self) -> impl Iterator<Item = Column> {
        let rows = UInt64Chunked::from_vec("row".into(), (1..=self.height as u64).collect());
        let kept = self.kept.iter().map(|(name, cells)| Column::new((**name).into(), cells));
        std::iter::once(rows.into_column()).chain(kept)
    }

    /// A column of a frame, in the same memory.
    pub fn column(&self, name: &str, column: usize) -> Column {
        series_of(name, self.numbers[column].clone()).into_column()
    }
}
