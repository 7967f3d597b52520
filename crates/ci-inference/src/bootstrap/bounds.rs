//! From one target's replicates to its interval.

use ci_models::Linearization;
use serde::{Deserialize, Serialize};

use super::draws::{Draws, Side};
use crate::distribution::{normal_cdf, normal_density, normal_quantile, t_critical};
use crate::support::Support;
use crate::{Error, Interval, Level, Resampling, Result};

/// How replicates become an interval. `Q` is their quantile function, `θ` the estimate, `z` the
/// normal critical value, and `z₀` the normal quantile of the share of replicates under `θ`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IntervalKind {
    /// `Q(Φ(2z₀ ∓ z))`, stretched about `Q(Φ(2z₀))` by `t / z · sqrt(n / (n - p))`, with `t` on the
    /// target's own degrees of freedom (after Hesterberg 2015). Least squares has no bias to correct,
    /// so there `z₀` is 0. It is the default for smooth models.
    Expanded,
    /// `Q(Φ(∓z))`. It is the default for quantile models.
    Percentile,
    /// The percentiles reflected about the estimate: `2θ - Q(Φ(±z))`.
    Basic,
    /// The estimate less its bias, `∓ z` standard deviations of the replicates.
    Normal,
    /// Bias-corrected and accelerated (Efron 1987), with the acceleration from influence values.
    Bca,
    /// The percentiles of each replicate's own robust t ratio. For linear models.
    Studentized,
}

impl IntervalKind {
    pub(super) fn check_model(self, fit: Option<&Linearization>) -> Result<()> {
        if self == Self::Studentized && !fit.is_some_and(Linearization::is_least_squares) {
            return Err(Error::Unsuited("the studentized interval is for linear models; use BCa"));
        }
        Ok(())
    }
}

/// All that one target's interval is made from.
pub(super) struct Evidence {
    pub kind: IntervalKind,
    pub estimate: f64,
    pub draws: Draws,
    /// The t ratios, for a studentized interval.
    pub ratios: Draws,
    pub support: Support,
    /// `sqrt(n / (n - p))`.
    pub inflation: f64,
    /// Whether the expanded interval uses `z₀`.
    pub corrects_bias: bool,
    /// Values closer than this are tied.
    pub resolution: f64,
}

/// A bound, and its standard deviation over seeds.
struct Bound {
    value: f64,
    noise: f64,
}

impl Evidence {
    pub fn interval(&self, level: Level) -> Interval {
        let moments = self.draws.moments();
        let t = |tail| t_critical(tail, self.support.degrees_of_freedom());
        let bound = |side, tail| self.bound(side, tail, || t(tail), || moments);
        let (lower, upper) = (bound(Side::Lower, level.tail()), bound(Side::Upper, level.tail()));
        if upper.value - lower.value <= self.resolution {
            return Interval {
                resampling: Some(self.draws.counts()),
                ..Interval::tied(self.estimate)
            };
        }
        let noises = [&lower, &upper].map(|b| Some(b.noise).filter(|n| (n + b.value).is_finite()));
        let monte_carlo_error = noises.into_iter().flatten().max_by(f64::total_cmp);
        let excludes_zero = |tail| {
            bound(Side::Lower, tail).value > self.resolution
                || bound(Side::Upper, tail).value < -self.resolution
        };
        let least = if self.kind == IntervalKind::Normal {
            1e-300
        } else {
            1.0 / (self.draws.used() + 1.0)
        };
        Interval {
            std_error: Some(moments.1),
            lower: Some(lower.value),
            upper: Some(upper.value),
            p_value: Some(2.0 * least_tail(excludes_zero, least, level.tail())),
            resampling: Some(Resampling {
                monte_carlo_error,
                units: self.support.size(),
                ..self.draws.counts()
            }),
            ..Interval::bare(self.estimate.into())
        }
    }

    /// The bounds alone, given the critical value of t.
    pub fn bounds(&self, level: Level, t: f64) -> (f64, f64) {
        [Side::Lower, Side::Upper]
            .map(|side| self.bound(side, level.tail(), || t, || self.draws.moments()).value)
            .into()
    }

    fn bound(
        &self,
        side: Side,
        tail: f64,
        t: impl Fn() -> f64,
        moments: impl Fn() -> (f64, f64, f64),
    ) -> Bound {
        let z = -side.sign() * normal_quantile(tail);
        let plain = |draws: &Draws, side: Side| {
            percentile(draws, side, if side == Side::Lower { tail } else { 1.0 - tail }, None)
        };
        match self.kind {
            IntervalKind::Percentile => plain(&self.draws, side),
            IntervalKind::Basic => {
                let Bound { value, noise } = plain(&self.draws, side.opposite());
                Bound { value: 2.0 * self.estimate - value, noise }
            }
            IntervalKind::Studentized => {
                let (ratio, scale) =
                    (plain(&self.ratios, side.opposite()), self.support.std_error());
                let value =
                    if scale > 0.0 { self.estimate - scale * ratio.value } else { self.estimate };
                Bound { value, noise: scale * ratio.noise }
            }
            IntervalKind::Normal => {
                let (mean, deviation, kurtosis) = moments();
                // The moments cannot see separated replicates, so the percentile speaks for them.
                let unbounded = plain(&self.draws, side).value == side.sign() * f64::INFINITY;
                let margin = if unbounded { side.sign() * f64::INFINITY } else { z * deviation };
                let variance = (1.0 + z * z * (kurtosis - 1.0) / 4.0) / self.draws.used();
                Bound {
                    value: 2.0 * self.estimate - mean + margin,
                    noise: deviation * variance.sqrt(),
                }
            }
            IntervalKind::Bca => {
                let bias = self.bias(3.0);
                let shrink = (1.0 - self.support.acceleration() * (bias + z)).max(1e-9);
                percentile(&self.draws, side, normal_cdf(bias + (bias + z) / shrink), Some(bias))
            }
            IntervalKind::Expanded => {
                let bias = self.corrects_bias.then(|| self.bias(0.5));
                let shift = 2.0 * bias.unwrap_or(0.0);
                let centre = self.draws.quantile(normal_cdf(shift), side);
                let centre = if centre.is_finite() { centre } else { self.estimate };
                let corrected = percentile(&self.draws, side, normal_cdf(shift + z), bias);
                let stretch = self.inflation * t() / z.abs();
                Bound {
                    value: centre + stretch * (corrected.value - centre),
                    noise: stretch * corrected.noise,
                }
            }
        }
    }

    /// `z₀`, held within `most` of zero.
    fn bias(&self, most: f64) -> f64 {
        normal_quantile(self.draws.share_below(self.estimate, self.resolution)).clamp(-most, most)
    }
}

/// The quantile at `probability`. If that came from a `bias`, the noise includes the bias's own.
fn percentile(draws: &Draws, side: Side, probability: f64, bias: Option<f64>) -> Bound {
    let count = draws.used();
    let q = probability.clamp(1.0 / (count + 1.0), count / (count + 1.0));
    let z = normal_quantile(q);
    let mut variance = q * (1.0 - q);
    if let Some(bias) = bias {
        let (share, pull) = (normal_cdf(bias), 2.0 * normal_density(z) / normal_density(bias));
        variance += pull * (pull * share * (1.0 - share) - 2.0 * (q.min(share) - q * share));
    }
    // The slope of the quantile function against z, taken on the inner side, where draws are dense.
    let inner = z - 0.5_f64.copysign(side.sign());
    let value = draws.quantile(q, side);
    let slope = 2.0 * (value - draws.quantile(normal_cdf(inner), side)).abs();
    Bound { value, noise: slope * (variance / count).sqrt() / normal_density(z) }
}

/// The smallest tail, from `least` to one half, at which `excludes` holds. The search starts from
/// the interval's `own` tail, so that the two always agree.
fn least_tail(excludes: impl Fn(f64) -> bool, least: f64, own: f64) -> f64 {
    let (mut low, mut high) = if excludes(own) { (least.min(own), own) } else { (own, 0.5) };
    if excludes(low) {
        return low;
    }
    while high > low * (1.0 + 1e-5) {
        let middle = low.sqrt() * high.sqrt();
        if excludes(middle) { high = middle } else { low = middle }
    }
    high
}
