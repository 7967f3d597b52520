//! One target's replicates.

use ci_models::Estimate;

use super::ranked::Ranked;
use crate::Resampling;

/// A side of an interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    Lower,
    Upper,
}

impl Side {
    pub fn sign(self) -> f64 {
        if self == Self::Lower { -1.0 } else { 1.0 }
    }

    pub fn opposite(self) -> Self {
        if self == Self::Lower { Self::Upper } else { Self::Lower }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Draws {
    finite: Ranked,
    below: usize,
    above: usize,
    /// Separated with no sign. These count against whichever bound is being found.
    unsigned: usize,
    lost: usize,
}

impl FromIterator<Estimate> for Draws {
    fn from_iter<I: IntoIterator<Item = Estimate>>(estimates: I) -> Self {
        let estimates = estimates.into_iter();
        let (mut draws, mut finite) =
            (Self::default(), Vec::with_capacity(estimates.size_hint().0));
        for estimate in estimates {
            match estimate {
                Estimate::Finite(value) => finite.push(value),
                Estimate::MinusInfinity => draws.below += 1,
                Estimate::PlusInfinity => draws.above += 1,
                Estimate::Unsigned => draws.unsigned += 1,
                Estimate::Aliased | Estimate::Lost => draws.lost += 1,
            }
        }
        Self { finite: Ranked::new(&finite), ..draws }
    }
}

impl Draws {
    /// From values that are all finite.
    pub fn new(values: &[f64]) -> Self {
        Self { finite: Ranked::new(values), ..Self::default() }
    }

    pub fn counts(&self) -> Resampling {
        let separated = self.below + self.above + self.unsigned;
        let used = self.finite.values().len() + separated;
        Resampling { used, lost: self.lost, separated, ..Resampling::default() }
    }

    pub fn used(&self) -> f64 {
        self.counts().used as f64
    }

    /// The order statistic at `(B + 1) · probability`, interpolated (R's type 6).
    pub fn quantile(&self, probability: f64, side: Side) -> f64 {
        let below = self.below + if side == Side::Lower { self.unsigned } else { 0 };
        let ranked = |rank: f64| match (rank as usize - 1).checked_sub(below) {
            Some(place) => self.finite.get(place).unwrap_or(f64::INFINITY),
            None => f64::NEG_INFINITY,
        };
        let rank = ((self.used() + 1.0) * probability).clamp(1.0, self.used());
        let (low, high) = (ranked((rank + 1e-9).floor()), ranked((rank - 1e-9).ceil()));
        match (low.is_finite() && high.is_finite(), side) {
            (true, _) => low + (rank - rank.floor()) * (high - low),
            (false, Side::Lower) => low,
            (false, Side::Upper) => high,
        }
    }

    /// The share under `value`, with those within `resolution` of it counted as half.
    pub fn share_below(&self, value: f64, resolution: f64) -> f64 {
        let under = self.finite.values().iter().filter(|&&v| v < value - resolution).count();
        let not_over = self.finite.values().iter().filter(|&&v| v <= value + resolution).count();
        (self.below as f64 + 0.5 * (under + not_over + self.unsigned) as f64) / self.used()
    }

    /// The mean, standard deviation and kurtosis of the finite replicates.
    pub fn moments(&self) -> (f64, f64, f64) {
        let finite = self.finite.values();
        let count = finite.len() as f64;
        if count < 2.0 {
            return (0.0, f64::INFINITY, 3.0);
        }
        let mean = finite.iter().sum::<f64>() / count;
        let squares = finite.iter().map(|v| (v - mean).powi(2)).sum::<f64>();
        let deviation = (squares / (count - 1.0)).sqrt();
        let fourths = finite.iter().map(|v| ((v - mean) / deviation).powi(4)).sum::<f64>();
        (mean, deviation, fourths / count)
    }
}
