//! How well a band held on rows that it had not seen.

use rayon::prelude::*;

use super::{Bounds, score};
use crate::distribution::normal_quantile;
use crate::{Level, Units};

/// An observation, and the band that was given for it without its help.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeldOut {
    /// Its place among the rows.
    pub row: usize,
    /// How many observations it stands for.
    pub copies: f64,
    /// Its value.
    pub actual: f64,
    /// Its band.
    pub bounds: Bounds,
}

impl HeldOut {
    /// Whether the band holds it. One on the edge, to within rounding, is held.
    pub fn is_held(&self) -> bool {
        let size = self.actual.abs() * 1e-13 + (self.bounds.1 - self.bounds.0) * 1e-10;
        score(self.bounds, self.actual) <= size
    }
}

/// A share, with Wilson's interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    /// The observations counted.
    pub size: f64,
    /// The share of them.
    pub share: f64,
    /// Where the true share lies.
    pub bounds: Bounds,
}

impl Rate {
    /// The share of outcomes `(row, copies, is a hit)` among `rows` rows. If the `units` make rows
    /// depend on each other, the interval widens by the variance between them.
    pub fn of(outcomes: &[(usize, f64, bool)], rows: usize, units: &Units, level: Level) -> Self {
        let size: f64 = outcomes.iter().map(|outcome| outcome.1).sum();
        let share =
            outcomes.iter().map(|&(_, copies, hit)| copies * f64::from(hit)).sum::<f64>() / size;
        let mut effective = size;
        if *units != Units::Rows {
            let (mut sums, label) = (vec![0.0; units.count(rows)], units.labels(rows));
            outcomes
                .iter()
                .for_each(|&(row, k, hit)| sums[label(row)] += k * (f64::from(hit) - share) / size);
            effective =
                size.min(share * (1.0 - share) / sums.iter().map(|sum| sum * sum).sum::<f64>());
        }
        let pull = normal_quantile(level.tail()).powi(2) / effective;
        let (centre, half) =
            (share + pull / 2.0, (pull * (share * (1.0 - share) + pull / 4.0)).sqrt());
        let bounds =
            (((centre - half) / (1.0 + pull)).max(0.0), ((centre + half) / (1.0 + pull)).min(1.0));
        Self { size, share, bounds }
    }
}

/// The record of a band.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coverage {
    /// The share held, with a 95% interval.
    pub rate: Rate,
    /// The mean width.
    pub mean_width: f64,
    /// Gneiting and Raftery's (2007) score: the width, plus `2 / (1 - level)` times any miss.
    pub interval_score: f64,
}

impl Coverage {
    /// The record on `held_out`, which are among `rows` rows, of a band that claims `level`.
    pub fn of(held_out: &[HeldOut], rows: usize, units: &Units, level: Level) -> Self {
        let outcomes: Vec<_> =
            held_out.iter().map(|one| (one.row, one.copies, one.is_held())).collect();
        let rate = Rate::of(&outcomes, rows, units, Level::default());
        let mean = |of: fn(&HeldOut) -> f64| {
            held_out.iter().map(|one| one.copies * of(one)).sum::<f64>() / rate.size
        };
        let mean_width = mean(|one| one.bounds.1 - one.bounds.0);
        let mean_miss = mean(|one| score(one.bounds, one.actual).max(0.0));
        Self { rate, mean_width, interval_score: mean_width + mean_miss / level.tail() }
    }
}

/// Places in order of `keys`, cut into groups of at least `least` copies. Ties stay together.
pub fn ranked_groups(keys: &[f64], copies: impl Fn(usize) -> f64, least: f64) -> Vec<Vec<usize>> {
    let mut order: Vec<(f64, usize)> = keys.iter().copied().zip(0..).collect();
    order.par_sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut groups, mut size) = (vec![Vec::new()], 0.0);
    let mut left: f64 = (0..keys.len()).map(&copies).sum();
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        if size >= least && left >= least {
            groups.push(Vec::new());
            size = 0.0;
        }
        let added: f64 = tied.iter().map(|&(_, i)| copies(i)).sum();
        (size, left) = (size + added, left - added);
        groups.last_mut().expect("there is always a group").extend(tied.iter().map(|&(_, i)| i));
    }
    groups
}
