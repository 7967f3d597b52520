//! Finding the rows that a model can fit perfectly only with infinite coefficients.
//!
//! Sign each row by the side on which its loss vanishes. A direction separates if it has no
//! negative inner product with a signed row, and none at all with a row that has no such side
//! (Albert and Anderson 1984).

use ci_linalg::vector::{norm, update};
use ci_linalg::{Columns, multiply, project_on_cone};

use crate::{Dataset, SmoothLoss};

/// A cosine under this is rounding error.
const NEGLIGIBLE: f64 = 1e-7;

/// Sets to zero the weight of every row separated by a direction that leaves the `pinned` side's
/// rows alone, and says whether there was one.
///
/// With `pinned` 0 this finds all separated rows. With 1 or -1 it finds, much faster, the levels
/// that hold only the other class.
pub(super) fn remove_separated(
    data: &Dataset,
    loss: &dyn SmoothLoss,
    weights: &mut [f64],
    pinned: f64,
) -> bool {
    let is_free: Vec<bool> =
        data.y().iter().map(|&y| ![0.0, pinned].contains(&loss.escape(y))).collect();
    let free: Vec<usize> = (0..data.rows()).filter(|&i| weights[i] > 0.0 && is_free[i]).collect();
    if free.is_empty() {
        return false;
    }
    let null = data.null_space(|i| weights[i] > 0.0 && !is_free[i]);
    let (rows, mut rays) = signed_rays(data, loss, &free, &null);
    let mut any = false;
    loop {
        // No direction separates if and only if minus the sum of the rays is in their cone.
        let point = rays.transpose_times(&vec![-1.0; rows.len()]);
        if norm(&point) <= 1e-12 * rows.len() as f64 {
            return any;
        }
        let Some(outward) = project_on_cone(&rays, &point).outward else { return any };
        let margins = rays.times(&outward);
        let separated: Vec<usize> = (0..rows.len()).filter(|&k| margins[k] < -NEGLIGIBLE).collect();
        if separated.is_empty() {
            return any;
        }
        any = true;
        separated.iter().for_each(|&k| weights[rows[k]] = 0.0);
        for j in 0..rays.columns() {
            let column = rays.column_mut(j);
            separated.iter().for_each(|&k| column[k] = 0.0);
        }
    }
}

/// Those of `rows` that `null` moves, and their signed unit vectors in its coordinates.
pub(super) fn signed_rays(
    data: &Dataset,
    loss: &dyn SmoothLoss,
    rows: &[usize],
    null: &[Vec<f64>],
) -> (Vec<usize>, Columns) {
    let null = Columns::from_fn(data.rank(), null.len(), |i, k| null[k][i]);
    let rows = if null.columns() == 0 { &[] } else { rows };
    let along = multiply(data.z().gather(rows).view(), null.view());
    let mut squares = vec![0.0; rows.len()];
    (0..along.columns()).for_each(|j| update(&mut squares, along.column(j), |sum, v| sum + v * v));
    let norms = data.whitened.squared_norms();
    let moved: Vec<usize> = (0..rows.len())
        .filter(|&k| squares[k] > NEGLIGIBLE * NEGLIGIBLE * norms[rows[k]])
        .collect();
    let scales: Vec<f64> =
        moved.iter().map(|&k| loss.escape(data.y()[rows[k]]) / squares[k].sqrt()).collect();
    let mut rays = along.gather(&moved);
    rays.columns_mut().for_each(|column| update(column, &scales, |along, scale| along * scale));
    (moved.into_iter().map(|k| rows[k]).collect(), rays)
}
