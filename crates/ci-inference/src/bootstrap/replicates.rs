//! The result of a bootstrap.

use std::fmt;

use ci_models::{Estimate, Linearization, Multipliers, Solution};
use rayon::prelude::*;

use super::bounds::{Evidence, IntervalKind};
use super::draws::Draws;
use super::stored::StoredReplicates;
use super::weights::Weights;
use crate::stored::{Kept, Stored};
use crate::support::Support;
use crate::target::{gradients, with_coefficients};
use crate::{Interval, Level, Result, Shortage, Target};

/// An outside model's acceleration comes from leaving out at most this many groups of units.
const JACKKNIFE_GROUPS: usize = 200;

type Refit<'a> = Box<dyn Fn(&[f64]) -> ci_models::Result<Solution> + Send + Sync + 'a>;

/// The refits of a [`Bootstrap`](crate::Bootstrap).
///
/// A replicate that loses the rows behind a target is left out of that target's interval, and only
/// that one. A replicate that separates counts at plus or minus infinity.
pub struct Replicates<'a> {
    pub(super) estimate: Solution,
    pub(super) solutions: Vec<Solution>,
    pub(super) kind: IntervalKind,
    pub(super) weights: Weights<'a>,
    pub(super) linearized: Option<&'a Linearization>,
    pub(super) refit: Refit<'a>,
}

impl fmt::Debug for Replicates<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Replicates({} of {:?})", self.solutions.len(), self.estimate)
    }
}

impl Replicates<'_> {
    /// The coefficients of each replicate.
    pub fn solutions(&self) -> &[Solution] {
        &self.solutions
    }

    /// The row weights that gave a replicate.
    pub fn weights(&self, replicate: usize) -> Multipliers {
        self.weights.draw(replicate)
    }

    /// A target's value in each replicate.
    pub fn draws(&self, target: &dyn Target) -> Vec<Estimate> {
        self.solutions
            .par_iter()
            .with_min_len(256)
            .map(|solution| target.estimate(solution))
            .collect()
    }

    /// The kind of interval that these replicates give.
    pub fn kind(&self) -> IntervalKind {
        self.kind
    }

    /// The same replicates, giving another kind of interval.
    pub fn with_kind(self, kind: IntervalKind) -> Self {
        Self { kind, ..self }
    }

    /// An interval for each coefficient.
    pub fn intervals(&self, level: Level) -> Result<Vec<Interval>> {
        with_coefficients(&self.estimate, |targets| self.intervals_for(targets, level))
    }

    /// An interval for each target.
    pub fn intervals_for(&self, targets: &[&dyn Target], level: Level) -> Result<Vec<Interval>> {
        level.check_replicates(self.solutions.len())?;
        self.kind.check_model(self.linearized)?;
        let gradients = gradients(targets, &self.estimate);
        let supports = match self.linearized {
            Some(fit) => Support::of(fit, &self.weights.units, &gradients),
            None => self.outside_supports(targets)?,
        };
        let errors = self.replicate_errors(targets);
        let interval = |t: usize| {
            let estimate = targets[t].estimate(&self.estimate);
            let Some(value) = estimate.finite() else { return Interval::bare(estimate) };
            let values = self.draws(targets[t]);
            let ratio = |(draw, errors): (&Estimate, &Vec<f64>)| {
                draw.finite().map_or(*draw, |draw| ((draw - value) / errors[t]).into())
            };
            let ratios = values.iter().zip(&errors).map(ratio).collect();
            let draws: Draws = values.into_iter().collect();
            let counts = draws.counts();
            let few = (counts.used < level.least_replicates())
                .then_some(Shortage::Replicates(counts.used));
            if let Some(shortage) = supports[t].shortage(self.linearized).or(few) {
                return Interval { resampling: Some(counts), ..Interval::too_few(value, shortage) };
            }
            let (support, inflation) = (supports[t], self.inflation());
            let resolution = self.resolution(&gradients[t]);
            Evidence {
                kind: self.kind,
                estimate: value,
                draws,
                ratios,
                support,
                inflation,
                corrects_bias: self.corrects_bias(),
                resolution,
            }
            .interval(level)
        };
        Ok((0..targets.len()).into_par_iter().map(interval).collect())
    }

    /// What is needed to bound the mean of new rows, or `None` if no coefficient has enough units.
    pub fn stored(&self) -> Option<Stored> {
        let units = &self.weights.units;
        let degrees_of_freedom = match self.linearized {
            Some(fit) => Support::least_degrees(fit, units, &self.estimate)?,
            None => Support::even(&[], units.count(self.weights.rows)).degrees_of_freedom(),
        };
        let (solutions, interval, inflation) =
            (self.solutions.clone(), self.kind, self.inflation());
        Some(Stored(Kept::Replicates(StoredReplicates {
            solutions,
            interval,
            degrees_of_freedom,
            inflation,
            corrects_bias: self.corrects_bias(),
        })))
    }

    fn corrects_bias(&self) -> bool {
        !self.linearized.is_some_and(Linearization::is_least_squares)
    }

    /// `sqrt(n / (n - p))`.
    fn inflation(&self) -> f64 {
        let (rows, terms) = match self.linearized {
            Some(fit) => (fit.data().size(), fit.data().rank() as f64),
            None => (self.weights.rows as f64, self.estimate.values().len() as f64),
        };
        if rows > terms { (rows / (rows - terms)).sqrt() } else { 1.0 }
    }

    /// What a change of the fit's resolution in every row could do to a target.
    fn resolution(&self, gradient: &[f64]) -> f64 {
        let of = |fit: &Linearization| {
            fit.resolution() * ci_linalg::vector::norm(&fit.data().whiten_gradient(gradient))
        };
        self.linearized.map_or(0.0, of)
    }

    /// Each replicate's own standard error for each target, if the interval needs them.
    fn replicate_errors(&self, targets: &[&dyn Target]) -> Vec<Vec<f64>> {
        let Some(fit) = self.linearized.filter(|_| self.kind == IntervalKind::Studentized) else {
            return Vec::new();
        };
        let errors = |(replicate, solution)| {
            let refit = fit.of_replicate(&self.weights(replicate));
            let supports = Support::of(&refit, &self.weights.units, &gradients(targets, solution));
            supports.iter().map(Support::std_error).collect()
        };
        self.solutions.par_iter().enumerate().map(errors).collect()
    }

    /// For a model that cannot say how it leans on its rows: equal shares, and for BCa a jackknife.
    fn outside_supports(&self, targets: &[&dyn Target]) -> Result<Vec<Support>> {
        let (rows, units) = (self.weights.rows, &self.weights.units);
        let (count, label) = (units.count(rows), units.labels(rows));
        let groups = if self.kind == IntervalKind::Bca { count.min(JACKKNIFE_GROUPS) } else { 0 };
        let without = |group| {
            (self.refit)(
                &(0..rows).map(|i| f64::from(label(i) % groups != group)).collect::<Vec<_>>(),
            )
        };
        let refits =
            (0..groups).into_par_iter().map(without).collect::<ci_models::Result<Vec<_>>>()?;
        let support = |target: &&dyn Target| {
            let values: Vec<f64> =
                refits.iter().filter_map(|s| target.estimate(s).finite()).collect();
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            Support::even(&values.iter().map(|value| mean - value).collect::<Vec<_>>(), count)
        };
        Ok(targets.iter().map(support).collect())
    }
}
