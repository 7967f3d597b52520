//! Intervals of the form estimate ± t · standard error.

use std::borrow::Cow;

use ci_linalg::faer::Mat;
use ci_linalg::vector::norm;
use ci_linalg::{Columns, multiply};
use ci_models::{Fit, Linearization, Solution};

use crate::stored::{Covariance, Kept, Stored};
use crate::support::Support;
use crate::target::{gradients, with_coefficients};
use crate::{Interval, Level, Target, Units};

/// The textbook method: the covariance is the inverse Hessian, times the residual variance for a
/// linear model. It assumes that the model is right and that rows are independent.
///
/// It uses t with `n - p` degrees of freedom for a linear model, and the normal otherwise.
#[derive(Clone, Copy, Debug)]
pub struct Hessian;

impl Hessian {
    /// The covariance of `fit`.
    pub fn of(fit: &Fit) -> Wald<'_> {
        let linearized = fit.linearized();
        let scale = fit.dispersion().map_or(1.0, f64::sqrt);
        let root = linearized.inverse_root();
        let root = Columns::from_fn(root.rows(), root.columns(), |i, j| scale * root.column(j)[i]);
        Wald::new(fit.solution(), Cow::Borrowed(linearized), &root, Spread::Modelled(degrees(fit)))
    }
}

/// The degrees of freedom of the model's own estimate of its noise.
pub(crate) fn degrees(fit: &Fit) -> f64 {
    fit.dispersion().map_or(f64::INFINITY, |_| fit.linearized().residual_degrees_of_freedom())
}

/// Where a covariance comes from.
#[derive(Clone, Debug)]
pub(crate) enum Spread {
    /// The model, with these degrees of freedom.
    Modelled(f64),
    /// The scores of these units.
    Observed(Units),
    /// Nowhere, since the response is tied around the quantile.
    Tied,
}

/// A fit with a covariance, from [`Hessian`] or [`Sandwich`](crate::Sandwich).
#[derive(Clone, Debug)]
pub struct Wald<'a> {
    solution: &'a Solution,
    linearized: Cow<'a, Linearization>,
    root: Columns,
    spread: Spread,
}

impl<'a> Wald<'a> {
    pub(crate) fn new(
        solution: &'a Solution,
        linearized: Cow<'a, Linearization>,
        whitened_root: &Columns,
        spread: Spread,
    ) -> Self {
        let root = multiply(linearized.data().transform().view(), whitened_root.view());
        Self { solution, linearized, root, spread }
    }

    /// The covariance of the coefficients. Entries of aliased or separated ones mean nothing.
    pub fn covariance(&self) -> Mat<f64> {
        self.root.view() * self.root.view().transpose()
    }

    /// The standard error of a function of the coefficients with this gradient.
    pub fn std_error(&self, gradient: &[f64]) -> f64 {
        norm(&self.root.transpose_times(gradient))
    }

    /// What is needed to bound the mean of new rows, or `None` if no coefficient has an interval.
    pub fn stored(&self) -> Option<Stored> {
        self.kept().map(|covariance| Stored(Kept::Covariance(covariance)))
    }

    pub(crate) fn kept(&self) -> Option<Covariance> {
        let degrees = match &self.spread {
            Spread::Modelled(degrees) => *degrees,
            Spread::Observed(units) => {
                Support::least_degrees(&self.linearized, units, self.solution)?
            }
            Spread::Tied => return None,
        };
        let root = (0..self.root.rows()).map(|j| self.root.row(j).collect()).collect();
        Some(Covariance { root, degrees_of_freedom: degrees.is_finite().then_some(degrees) })
    }

    /// An interval for each coefficient.
    pub fn intervals(&self, level: Level) -> Vec<Interval> {
        with_coefficients(self.solution, |targets| self.intervals_for(targets, level))
    }

    /// An interval for each target, by the delta method.
    pub fn intervals_for(&self, targets: &[&dyn Target], level: Level) -> Vec<Interval> {
        let gradients = gradients(targets, self.solution);
        let supports = match &self.spread {
            Spread::Observed(units) => Support::of(&self.linearized, units, &gradients),
            _ => Vec::new(),
        };
        let interval = |(t, target): (usize, &&dyn Target)| {
            let estimate = target.estimate(self.solution);
            let Some(value) = estimate.finite() else { return Interval::bare(estimate) };
            let degrees = match self.spread {
                Spread::Modelled(degrees) => degrees,
                Spread::Tied => return Interval::tied(value),
                Spread::Observed(_) => match supports[t].shortage(Some(&self.linearized)) {
                    Some(shortage) => return Interval::too_few(value, shortage),
                    None => supports[t].degrees_of_freedom(),
                },
            };
            Interval::symmetric(value, self.std_error(&gradients[t]), degrees, level)
        };
        targets.iter().enumerate().map(interval).collect()
    }
}
