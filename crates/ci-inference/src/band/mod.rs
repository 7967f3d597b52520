//! Where a new observation falls. For where the true mean lies, see [`Stored`](crate::Stored).

mod conformal;
mod coverage;
mod folds;
mod normal;
mod ranks;
mod scores;
mod slices;

pub use conformal::{Conformal, ConformalBand};
pub use coverage::{Coverage, HeldOut, Rate, ranked_groups};
pub use folds::{Fold, Folds};
pub use normal::NormalBand;
pub use slices::Slices;

/// The lower and upper end of a band, either of which may be infinite.
pub type Bounds = (f64, f64);

/// A pair of quantile predictions, in order, so that they never cross.
#[inline]
pub fn uncrossed(a: f64, b: f64) -> Bounds {
    (a.min(b), a.max(b))
}

/// How far `actual` is outside the bounds; negative inside them.
#[inline]
fn score((lower, upper): Bounds, actual: f64) -> f64 {
    (lower - actual).max(actual - upper)
}

/// A band narrowed past nothing is its middle.
#[inline]
fn closed((lower, upper): Bounds) -> Bounds {
    if lower > upper { (lower.midpoint(upper), lower.midpoint(upper)) } else { (lower, upper) }
}

fn check_finite(what: &'static str, values: &[f64]) -> crate::Result<()> {
    let row = ci_linalg::vector::first(values, |value| !value.is_finite());
    row.map_or(Ok(()), |row| Err(crate::Error::NonFinite { what, row }))
}
