//! Walks over rows in an order that does not depend on the number of threads.

use std::ops::Range;

use rayon::prelude::*;

/// Rows handled at a time, so that a block and its scratch space stay in cache.
pub const BLOCK_ROWS: usize = 256;

/// Cuts `rows` into consecutive blocks of at most [`BLOCK_ROWS`].
pub fn blocks(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = rows.end;
    rows.step_by(BLOCK_ROWS).map(move |start| start..end.min(start + BLOCK_ROWS))
}

/// The rows of one parallel task: enough to be worth a thread, in at most 32 tasks.
pub fn task_rows(rows: usize) -> usize {
    rows.div_ceil(32).max(8 * BLOCK_ROWS).next_multiple_of(BLOCK_ROWS)
}

/// Runs `part` on stretches of `0..rows` in parallel and folds the results in row order.
///
/// The stretches depend on `rows` alone, so rounding is the same on any number of threads.
pub fn sum_over_rows<T: Send>(
    rows: usize,
    part: impl Fn(Range<usize>) -> T + Sync,
    add: impl Fn(T, T) -> T,
) -> T {
    let step = task_rows(rows);
    if rows <= step {
        return part(0..rows);
    }
    let parts: Vec<T> = (0..rows.div_ceil(step))
        .into_par_iter()
        .map(|task| part(task * step..rows.min((task + 1) * step)))
        .collect();
    parts.into_iter().reduce(add).expect("there are at least two parts")
}

/// The columns of `rows` rows that one task should take at least, for rayon's `with_min_len`.
/// Waking a thread costs as much as a scan of about this many values.
pub fn task_columns(rows: usize) -> usize {
    (1_usize << 16).div_ceil(rows.max(1))
}

/// Runs `part` in parallel on stretches of `step` rows, each with its piece of every one of the
/// equally long `columns` to write to. The results are in row order, and there is at least one.
pub fn write_stretches<'a, T: Send>(
    columns: impl IntoIterator<Item = &'a mut [f64]>,
    step: usize,
    part: impl Fn(Range<usize>, &mut [&mut [f64]]) -> T + Sync,
) -> Vec<T> {
    let mut columns: Vec<&mut [f64]> = columns.into_iter().collect();
    let rows = columns.first().map_or(0, |column| column.len());
    if rows <= step {
        return vec![part(0..rows, &mut columns)];
    }
    let stretch = |start: usize| {
        let rows = start..rows.min(start + step);
        let pieces = columns.iter_mut().map(|rest| rest.split_off_mut(..rows.len()));
        (pieces.collect::<Option<Vec<_>>>().expect("columns are equally long"), rows)
    };
    let tasks: Vec<_> = (0..rows).step_by(step).map(stretch).collect();
    tasks.into_par_iter().map(|(mut pieces, rows)| part(rows, &mut pieces)).collect()
}

/// As [`sum_over_rows`], but `part` also writes one value for each of its rows.
pub fn fill_and_sum<T: Send>(
    rows: usize,
    part: impl Fn(Range<usize>, &mut [f64]) -> T + Sync,
    add: impl Fn(T, T) -> T,
) -> (Vec<f64>, T) {
    let mut values = vec![0.0; rows];
    let parts = write_stretches([&mut *values], task_rows(rows), |rows, out| part(rows, out[0]));
    (values, parts.into_iter().reduce(add).expect("there is at least one part"))
}

/// One value a row, written by `fill` a block at a time, in parallel.
pub fn fill_rows(rows: usize, fill: impl Fn(Range<usize>, &mut [f64]) + Sync) -> Vec<f64> {
    let mut values = vec![0.0; rows];
    write_blocks(&mut values, task_rows(rows), fill);
    values
}

pub(crate) fn write_blocks(
    values: &mut [f64],
    step: usize,
    fill: impl Fn(Range<usize>, &mut [f64]) + Sync,
) {
    write_stretches([values], step, |rows, out| {
        blocks(rows).zip(out[0].chunks_mut(BLOCK_ROWS)).for_each(|(block, out)| fill(block, out));
    });
}
