//! A simplex method with long steps (Barrodale and Roberts 1973) and steepest-edge pricing.
//!
//! It needs no rule for ties, since the residuals that it is given have been perturbed.

use ci_linalg::vector::{add_scaled, largest_positive, norm, vectorized};

use super::basis::Basis;
use super::local::{Local, TINY};

/// A row that rises by less than this cosine along a flat edge does not depend on that edge.
pub(super) const UNMOVED: f64 = 1e-8;

/// The way from a [`Local`]'s point to an optimal vertex.
pub(super) struct Step {
    pub change: Vec<f64>,
    pub basis: Basis,
}

/// A way to leave a vertex: along the edge of `slot` or, with `sign` -1, against it.
struct Edge {
    slot: usize,
    sign: f64,
    slope: f64,
}

/// Minimises from `basis`, whose rows have zero residuals. `None` means that the objective has no
/// minimum, which happens when too many rows were collapsed.
pub(super) fn solve(mut local: Local<'_>, mut basis: Basis) -> Option<Step> {
    let (rows, size) = (local.z.rows(), local.z.columns());
    take_out(&mut local, &mut basis);
    let mut change = vec![0.0; size];
    let (mut edge, mut entering) = (vec![0.0; size], vec![0.0; size]);
    let (mut rises, mut urgencies) = (vec![0.0; rows], vec![0.0; rows]);
    let mut scratch = [vec![0.0; basis.padded()], vec![0.0; basis.padded()]];
    let mut crossed = Vec::new();
    // Free slots along which no row moves: these are the terms that the weights have lost.
    let mut lost = vec![false; size];

    for _ in 0..1000 + 200 * size {
        let descent = steepest(&local, &basis, &mut scratch[0]);
        let idle = || (0..size).find(|&slot| basis.rows[slot].is_none() && !lost[slot]);
        let is_flat = descent.is_none();
        let Some(Edge { slot, mut sign, slope }) =
            descent.or_else(|| idle().map(|slot| Edge { slot, sign: 1.0, slope: 0.0 }))
        else {
            return Some(Step { change, basis });
        };
        edge.iter_mut().zip(basis.edge(slot)).for_each(|(out, e)| *out = e);
        local.z.times_into(0, &edge, &mut rises);
        crossed.clear();
        let row = if is_flat {
            let Some(row) = nearest_moved(&local, &rises, norm(&edge)) else {
                lost[slot] = true;
                continue;
            };
            sign = (local.residuals[row] * rises[row]).signum();
            row
        } else {
            let slope = slope + local.flat * basis.squared_lengths[slot].sqrt();
            lowest_point(&local, (&rises, sign), slope, &mut urgencies, &mut crossed)?
        };

        let length = local.residuals[row] / rises[row];
        local.count_row(row, -1.0);
        local.advance(&rises, length, &crossed);
        local.residuals[row] = f64::INFINITY;
        if let Some(leaving) = basis.rows[slot] {
            local.residuals[leaving] = -sign * length.abs().max(TINY);
            local.count_row(leaving, 1.0);
        }
        add_scaled(&mut change, length, &edge);
        entering.iter_mut().zip(local.z.row(row)).for_each(|(out, z)| *out = z);
        basis.exchange((slot, &edge), (row, &entering), &mut scratch);
    }
    None
}

/// Whether no edge of `basis` leads down.
pub(super) fn is_optimal(local: &Local<'_>, basis: &Basis) -> bool {
    let mut gradient = local.gradient.clone();
    for &i in basis.rows.iter().flatten() {
        local.z.add_row(i, -local.weights[i] * local.loss.slope(local.residuals[i]), &mut gradient);
    }
    // Twice the solver's tolerance, so that rounding cannot reject what it has just accepted.
    let outside = Local { gradient, residuals: Vec::new(), flat: 2.0 * local.flat, ..*local };
    steepest(&outside, basis, &mut vec![0.0; basis.padded()]).is_none()
}

/// Takes the rows of the basis out of the gradient, and frees the slots of those without weight.
fn take_out(local: &mut Local<'_>, basis: &mut Basis) {
    for slot in &mut basis.rows {
        *slot = slot.filter(|&i| local.weights[i] > 0.0);
        if let Some(i) = *slot {
            local.count_row(i, -1.0);
            local.residuals[i] = f64::INFINITY;
        }
    }
}

/// The edge that leads down fastest for its length. Free slots go first, as they must be filled.
fn steepest(local: &Local<'_>, basis: &Basis, slopes: &mut [f64]) -> Option<Edge> {
    basis.along_edges(&local.gradient, slopes);
    let tau = local.loss.tau();
    let (mut best, mut most) = (None, 0.0);
    for (slot, row) in basis.rows.iter().enumerate() {
        let weight = row.map_or(0.0, |i| local.weights[i]);
        let (up, down) = (slopes[slot] + weight * (1.0 - tau), weight * tau - slopes[slot]);
        let slope = up.min(down);
        let steepness = slope.min(0.0).powi(2) / basis.squared_lengths[slot];
        let merit = if row.is_none() { 1e6 * steepness } else { steepness };
        if merit > most && steepness > local.flat * local.flat {
            (best, most) = (Some(Edge { slot, sign: (down - up).signum(), slope }), merit);
        }
    }
    best
}

/// Passes rows in the order that the edge meets them, until the slope stops being negative.
/// Returns the row where it does, and lists those passed before it in `crossed`.
fn lowest_point(
    local: &Local<'_>,
    (rises, sign): (&[f64], f64),
    mut slope: f64,
    urgencies: &mut [f64],
    crossed: &mut Vec<usize>,
) -> Option<usize> {
    vectorized(
        #[inline(always)]
        || {
            for ((out, rise), residual) in urgencies.iter_mut().zip(rises).zip(&local.residuals) {
                *out = sign * rise / residual;
            }
        },
    );
    let mut stops_at = |row: usize| {
        slope += local.weights[row] * rises[row].abs();
        if slope < 0.0 {
            crossed.push(row);
        }
        slope >= 0.0
    };
    // Most steps pass only a few rows, which a scan finds faster than a sort.
    for _ in 0..12 {
        let row = largest_positive(urgencies)?;
        if stops_at(row) {
            return Some(row);
        }
        urgencies[row] = 0.0;
    }
    let mut ahead: Vec<(f64, usize)> =
        urgencies.iter().copied().zip(0..).filter(|&(urgency, _)| urgency > 0.0).collect();
    let sooner = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
    let (mut rest, mut count) = (&mut ahead[..], 32);
    while !rest.is_empty() {
        count = rest.len().min(2 * count);
        rest.select_nth_unstable_by(count - 1, sooner);
        let (next, later) = rest.split_at_mut(count);
        next.sort_unstable_by(sooner);
        if let Some(&(_, row)) = next.iter().find(|&&(_, row)| stops_at(row)) {
            return Some(row);
        }
        rest = later;
    }
    None
}

/// The first row met in either direction along a flat edge of the given length.
fn nearest_moved(local: &Local<'_>, rises: &[f64], length: f64) -> Option<usize> {
    let distance = |i: usize| (local.residuals[i] / rises[i]).abs();
    (0..rises.len())
        .filter(|&i| local.residuals[i].is_finite())
        .filter(|&i| rises[i].abs() > UNMOVED * length * local.squared_norms[i].sqrt())
        .min_by(|&i, &j| distance(i).total_cmp(&distance(j)))
}

/// Whether every row with weight stays put along the unit vector `direction`.
pub(super) fn moves_no_row(local: &Local<'_>, direction: &[f64]) -> bool {
    let rises = local.z.times(direction);
    (0..rises.len()).all(|i| {
        local.weights[i] == 0.0 || rises[i].abs() <= UNMOVED * local.squared_norms[i].sqrt()
    })
}
