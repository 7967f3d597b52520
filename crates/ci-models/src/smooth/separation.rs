//! Finding the rows that a model can fit perfectly only with infinite coefficients.
//!
//! Sign each row by the side on which its loss vanishes. A direction separates if it has no
//! negative inner product with a signed row, and none at all with a row that has no such side
//! (Albert and Anderson 1984).

use ci_linalg::vector::{norm, update};
use ci_linalg::{Columns, project_on_cone};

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
    let mut squares = vec![0.0; data.rows()];
    for direction in null {
        update(&mut squares, &data.z().times(direction), |sum, v| sum + v * v);
    }
    let norms = data.whitened.squared_norms();
    let moved = |&i: &usize| squares[i] > NEGLIGIBLE * NEGLIGIBLE * norms[i];
    let rows: Vec<usize> = rows.iter().copied().filter(moved).collect();
    let scales: Vec<f64> =
        rows.iter().map(|&i| loss.escape(data.y()[i]) / squares[i].sqrt()).collect();
    let mut rays = Columns::zeros(rows.len(), null.len());
    for (j, direction) in null.iter().enumerate() {
        let along = data.z().times(direction);
        for ((out, &i), scale) in rays.column_mut(j).iter_mut().zip(&rows).zip(&scales) {
            *out = along[i] * scale;
        }
    }
    (rows, rays)
}
