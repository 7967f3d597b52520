//! How many independent units a target really rests on, and when that is too few.

use ci_linalg::vector::{dot, vectorized};
use ci_linalg::{BLOCK_ROWS, Columns, blocks, multiply, sum_over_rows, task_columns};
use ci_models::{Linearization, Solution};

use rayon::prelude::*;

use crate::target::{gradients, with_coefficients};
use crate::{Shortage, Units};

// These limits were settled by the coverage study; see docs/choosing-a-method.md.
const LEAST_UNITS: f64 = 5.0;
const LEAST_EVENTS: f64 = 10.0;
const LEAST_IN_TAIL: f64 = 1.0;
const LEAST_PER_PINNED_ROW: f64 = 3.0;
const MOST_SHRINKAGE: f64 = 3.3;

/// Targets measured in one pass over the rows.
const AT_ONCE: usize = 32;
/// Of those, the ones that a thread adds up together for clusters or blocks.
const SHARING: usize = 4;
/// With more terms, a block of rows leaves the nearest cache between one target and the next.
const WIDE: usize = 32;

/// Sums over units of a target's share of the information, `s`, and its influence value, `l`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Support {
    share: f64,
    share_squared: f64,
    influence_squared: f64,
    influence_cubed: f64,
    events: Option<f64>,
    /// See [`pinning`].
    pinning: f64,
}

impl Support {
    /// The support of each target, given its gradient.
    pub fn of(fit: &Linearization, units: &Units, gradients: &[Vec<f64>]) -> Vec<Self> {
        let of_some = |gradients: &[Vec<f64>]| {
            let reaches: Vec<Vec<f64>> = gradients.iter().map(|c| fit.reach(c)).collect();
            let reaches = Columns::from_fn(fit.data().rank(), reaches.len(), |i, t| reaches[t][i]);
            match units {
                Units::Rows => over_rows(fit, &reaches),
                _ => over_groups(fit, units, &reaches),
            }
        };
        let pinning = pinning(fit);
        let finish = |(sums, gradient): (Self, &Vec<f64>)| Self {
            events: fit.events(),
            pinning: pinning(gradient),
            ..sums
        };
        gradients.chunks(AT_ONCE).flat_map(of_some).zip(gradients).map(finish).collect()
    }

    /// The fewest degrees of freedom among the coefficients that have enough units.
    pub fn least_degrees(fit: &Linearization, units: &Units, solution: &Solution) -> Option<f64> {
        let gradients = with_coefficients(solution, |targets| gradients(targets, solution));
        let supports = Self::of(fit, units, &gradients).into_iter().zip(solution.coefficients());
        supports
            .filter(|(support, value)| {
                value.finite().is_some() && support.shortage(Some(fit)).is_none()
            })
            .map(|(support, _)| support.degrees_of_freedom())
            .min_by(f64::total_cmp)
    }

    /// The support given by units of equal share with these influence values.
    pub fn even(influences: &[f64], units: usize) -> Self {
        let sum = |power| influences.iter().map(|l| l.powi(power)).sum();
        let share = units as f64;
        Self {
            share,
            share_squared: share,
            influence_squared: sum(2),
            influence_cubed: sum(3),
            ..Self::default()
        }
    }

    /// The target's own sample size, `(Σ s)² / Σ s²`.
    pub fn size(&self) -> f64 {
        let size = self.share / self.share_squared * self.share;
        if size.is_finite() { size.max(1.0) } else { 1.0 }
    }

    /// Degrees of freedom for a variance estimated from the units. When events are rare, it is they
    /// that carry that variance.
    pub fn degrees_of_freedom(&self) -> f64 {
        (self.size().min(self.events.unwrap_or(f64::INFINITY)) - 1.0).max(1.0)
    }

    /// The sandwich standard error, without corrections.
    pub fn std_error(&self) -> f64 {
        self.influence_squared.sqrt()
    }

    /// Efron's (1987) acceleration, `Σ l³ / (6 (Σ l²)^1.5)`.
    pub fn acceleration(&self) -> f64 {
        let acceleration = self.influence_cubed / (6.0 * self.influence_squared.powf(1.5));
        if acceleration.is_finite() { acceleration } else { 0.0 }
    }

    /// Why a method that learns the noise from the units cannot keep its level, if it cannot.
    pub fn shortage(&self, fit: Option<&Linearization>) -> Option<Shortage> {
        // Five equal units must count as five, whatever the rounding.
        let size = self.size() * (1.0 + 1e-9);
        let events = self.events.filter(|&events| events < LEAST_EVENTS);
        let tail = fit.and_then(Linearization::quantile).map(|tau| size * tau.min(1.0 - tau));
        let needed = LEAST_IN_TAIL.max(LEAST_PER_PINNED_ROW * self.pinning * size.sqrt());
        let is_shrunk = fit.is_some_and(|fit| shrinkage(fit) > MOST_SHRINKAGE);
        (events.map(Shortage::Events))
            .or((size < LEAST_UNITS).then_some(Shortage::Units(size)))
            .or(tail.filter(|&tail| tail < needed || is_shrunk).map(Shortage::Tail))
    }

    /// The sums over units, given each one's share, its influence value, and one over its copies.
    #[inline(always)]
    fn over(units: impl Iterator<Item = (f64, f64, f64)>) -> Self {
        let [share, share_squared, influence_squared, influence_cubed] = vectorized(
            #[inline(always)]
            || {
                let mut sums = [0.0_f64; 4];
                for (share, influence, each) in units {
                    let single = influence * each;
                    let terms = [
                        share,
                        share.algebraic_mul(share * each),
                        influence * single,
                        single.algebraic_mul(influence * single),
                    ];
                    (0..4).for_each(|k| sums[k] = sums[k].algebraic_add(terms[k]));
                }
                sums
            },
        );
        Self { share, share_squared, influence_squared, influence_cubed, ..Self::default() }
    }

    fn merge(self, other: Self) -> Self {
        Self {
            share: self.share + other.share,
            share_squared: self.share_squared + other.share_squared,
            influence_squared: self.influence_squared + other.influence_squared,
            influence_cubed: self.influence_cubed + other.influence_cubed,
            ..self
        }
    }
}

/// A quantile fit passes through as many rows as it has terms, and takes them from its tail. This
/// gives, for the target with some gradient, `|2τ - 1| · |Σ a h| / sqrt(Σ a²)`, where `a` is a row's
/// pull on the target and `h` its leverage. Times the root of the target's size, that is about the
/// number of terms for an intercept, 1 for a rare level, and 0 for a slope.
fn pinning(fit: &Linearization) -> impl Fn(&[f64]) -> f64 {
    let drift = fit.quantile().filter(|&tau| tau != 0.5).map(|tau| {
        let (mut errors, factor) = (fit.leverages(), 2.0 * tau - 1.0);
        for (i, error) in errors.iter_mut().enumerate() {
            let copies = fit.data().counts().map_or(1.0, |counts| counts[i].max(1.0));
            *error *= factor * (fit.curvatures()[i] / copies).sqrt();
        }
        fit.data().z().transpose_times(&errors)
    });
    move |gradient| {
        drift.as_ref().map_or(0.0, |drift| {
            dot(drift, &fit.reach(gradient)).abs() / fit.inverse_form(gradient).sqrt()
        })
    }
}

/// The pinned rows also pull the whole fit towards the median, which biases every slope that the
/// noise varies with. This is twice that pull, in standard errors. Replicates spread more as the
/// terms approach the rows, and the last factor, found by simulation, allows for that.
fn shrinkage(fit: &Linearization) -> f64 {
    let (rows, terms, tau) =
        (fit.data().size(), fit.data().rank() as f64, fit.quantile().unwrap_or(0.5));
    (2.0 * tau - 1.0).abs() * terms / (rows * tau * (1.0 - tau)).sqrt()
        * (1.0 - terms / rows).powi(3)
}

fn over_rows(fit: &Linearization, reaches: &Columns) -> Vec<Support> {
    let part = |rows| {
        let (mut supports, mut pulls) =
            (vec![Support::default(); reaches.columns()], [0.0; BLOCK_ROWS]);
        for rows in blocks(rows) {
            let pulls = &mut pulls[..rows.len()];
            let (scores, curvatures) =
                (&fit.scores()[rows.clone()], &fit.curvatures()[rows.clone()]);
            let each: Option<Vec<f64>> = (fit.data().counts())
                .map(|counts| counts[rows.clone()].iter().map(|k| k.max(1.0).recip()).collect());
            let z = fit.data().z();
            let all = (z.columns() > WIDE).then(|| multiply(z.block(&rows), reaches.view()));
            for (t, support) in supports.iter_mut().enumerate() {
                match &all {
                    Some(all) => pulls.copy_from_slice(all.column(t)),
                    None => z.times_into(rows.start, reaches.column(t), pulls),
                }
                let units = (pulls.iter().zip(scores).zip(curvatures))
                    .map(|((pull, score), curvature)| (curvature * pull * pull, -pull * score));
                *support = support.merge(match &each {
                    None => Support::over(units.map(|(s, l)| (s, l, 1.0))),
                    Some(each) => Support::over(units.zip(each).map(|((s, l), &k)| (s, l, k))),
                });
            }
        }
        supports
    };
    let merge = |a: Vec<Support>, b| a.into_iter().zip(b).map(|(a, b)| a.merge(b)).collect();
    sum_over_rows(fit.data().rows(), part, merge)
}

fn over_groups(fit: &Linearization, units: &Units, reaches: &Columns) -> Vec<Support> {
    let rows = fit.data().rows();
    let (label, scores, curvatures) = (units.labels(rows), fit.scores(), fit.curvatures());
    // A unit's sums for several targets share a cache line, since clusters may be scattered.
    let of_some = |first: usize| {
        let targets = first..reaches.columns().min(first + SHARING);
        let mut sums = vec![[[0.0; SHARING]; 2]; units.count(rows)];
        let mut pulls = [[0.0; BLOCK_ROWS]; SHARING];
        for block in blocks(0..rows) {
            for (t, pulls) in targets.clone().zip(&mut pulls) {
                fit.data().z().times_into(
                    block.start,
                    reaches.column(t),
                    &mut pulls[..block.len()],
                );
            }
            for (k, i) in block.enumerate() {
                let [shares, influences] = &mut sums[label(i)];
                for (t, pulls) in pulls.iter().enumerate() {
                    shares[t] += pulls[k] * pulls[k] * curvatures[i];
                    influences[t] -= pulls[k] * scores[i];
                }
            }
        }
        (0..targets.len()).map(move |t| Support::over(sums.iter().map(|[s, l]| (s[t], l[t], 1.0))))
    };
    let firsts = (0..reaches.columns()).into_par_iter().step_by(SHARING);
    firsts.with_min_len(task_columns(rows * SHARING)).flat_map_iter(of_some).collect()
}
