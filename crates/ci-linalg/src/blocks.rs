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

/// As [`sum_over_rows`], but `part` also writes one value for each of its rows.
pub fn fill_and_sum<T: Send>(
    rows: usize,
    part: impl Fn(Range<usize>, &mut [f64]) -> T + Sync,
    add: impl Fn(T, T) -> T,
) -> (Vec<f64>, T) {
    let (mut values, step) = (vec![0.0; rows], task_rows(rows));
    let run = |(task, out): (usize, &mut [f64])| part(task * step..task * step + out.len(), out);
    let sum = if rows <= step {
        run((0, &mut values))
    } else {
        let parts: Vec<T> = values.par_chunks_mut(step).enumerate().map(run).collect();
        parts.into_iter().reduce(add).expect("there are at least two parts")
    };
    (values, sum)
}

/// One value a row, written by `fill` a block at a time, in parallel.
pub fn fill_rows(rows: usize, fill: impl Fn(Range<usize>, &mut [f64]) + Sync) -> Vec<f64> {
    let part = |rows, out: &mut [f64]| {
        blocks(rows).zip(out.chunks_mut(BLOCK_ROWS)).for_each(|(block, out)| fill(block, out));
    };
    fill_and_sum(rows, part, |(), ()| ()).0
}
