//! Profile likelihood intervals.

use ci_linalg::vector::dot;
use ci_models::{Estimate, Fit, ProfilePoint};
use rayon::prelude::*;

use crate::distribution::{normal_cdf, normal_quantile};
use crate::target::with_coefficients;
use crate::{Error, Hessian, Interval, Level, Result, Target};

/// The values that a likelihood ratio test does not reject, as from R's `confint` on a `glm`.
///
/// It assumes that the model is right, but not that the likelihood is quadratic, so it suits few
/// events, and gives a separated term its one finite bound. A Firth fit profiles its penalised
/// likelihood (Heinze and Schemper 2002). For a linear model it is the [`Hessian`] interval.
#[derive(Clone, Copy, Debug)]
pub struct Profile<'a> {
    fit: &'a Fit,
}

impl<'a> Profile<'a> {
    /// The profile of `fit`.
    pub fn of(fit: &'a Fit) -> Self {
        Self { fit }
    }

    /// An interval for each coefficient.
    pub fn intervals(&self, level: Level) -> Result<Vec<Interval>> {
        with_coefficients(self.fit.solution(), |targets| self.intervals_for(targets, level))
    }

    /// An interval for each target, which must be linear in the coefficients.
    pub fn intervals_for(&self, targets: &[&dyn Target], level: Level) -> Result<Vec<Interval>> {
        if !targets.iter().all(|target| target.is_linear()) {
            return Err(Error::Unsuited(
                "the profile is for coefficients and their sums, not ratios or marginal effects; \
                 use the bootstrap or the Hessian",
            ));
        }
        let quadratic = Hessian::of(self.fit).intervals_for(targets, level);
        if self.fit.loss().is_least_squares() {
            return Ok(quadratic);
        }
        let critical = -normal_quantile(level.tail());
        let interval =
            |(target, quadratic): (&&dyn Target, _)| self.interval(*target, quadratic, critical);
        targets.par_iter().zip(quadratic).map(interval).collect()
    }

    fn interval(
        &self,
        target: &dyn Target,
        quadratic: Interval,
        critical: f64,
    ) -> Result<Interval> {
        let (fit, values) = (self.fit, self.fit.solution().values());
        let gradient = target.gradient(values);
        let constant = target.value(&vec![0.0; values.len()]);
        let curve = || Curve { fit, gradient: &gradient, constant, critical, last: None };
        let (start, stride) = (target.value(values), gentle_step(fit, &gradient));
        let (lower, upper) = match target.estimate(fit.solution()) {
            Estimate::Aliased | Estimate::Lost => return Ok(quadratic),
            Estimate::Unsigned => (f64::NEG_INFINITY, f64::INFINITY),
            Estimate::PlusInfinity => (curve().bound_of_separated(start, stride)?, f64::INFINITY),
            Estimate::MinusInfinity => {
                (f64::NEG_INFINITY, curve().bound_of_separated(start, -stride)?)
            }
            Estimate::Finite(_) if quadratic.std_error == Some(0.0) => return Ok(quadratic),
            Estimate::Finite(_) => {
                let step = (critical * quadratic.std_error.unwrap_or(stride)).min(10.0 * stride);
                (curve().bound((start, 0.0), -step)?, curve().bound((start, 0.0), step)?)
            }
        };
        let p_value = Some(2.0 * normal_cdf(-curve().root_deviance(0.0)?));
        Ok(Interval { lower: Some(lower), upper: Some(upper), p_value, ..quadratic })
    }
}

/// A change in the target that need move no linear predictor by more than 1.
fn gentle_step(fit: &Fit, gradient: &[f64]) -> f64 {
    let direction = fit.data().whiten_gradient(gradient);
    let most = fit.data().z().times(&direction).iter().fold(0.0_f64, |most, v| most.max(v.abs()));
    dot(&direction, &direction) / most
}

/// One side of one target's profile.
struct Curve<'a> {
    fit: &'a Fit,
    gradient: &'a [f64],
    constant: f64,
    critical: f64,
    last: Option<ProfilePoint>,
}

impl Curve<'_> {
    /// The root of the likelihood ratio statistic, which is nearly straight in the value.
    fn root_deviance(&mut self, value: f64) -> Result<f64> {
        // A separated fit has drifted off along its flat directions, which makes a poor start.
        let near = self.last.as_ref().filter(|_| self.fit.solution().is_determined());
        let point = self.fit.profile(self.gradient, value - self.constant, near)?;
        Ok((2.0 * self.last.insert(point).excess).sqrt())
    }

    /// The finite bound of a target that runs off in the direction of `stride`.
    fn bound_of_separated(&mut self, mut value: f64, mut stride: f64) -> Result<f64> {
        for _ in 0..60 {
            let height = self.root_deviance(value)?;
            if height < self.critical {
                return self.bound((value, height), -stride);
            }
            value += stride;
            stride *= 2.0;
        }
        Err(ci_models::Error::NotConverged.into())
    }

    /// Where the curve reaches the critical value, going by `step` from a point `inside`: the
    /// secant method, kept within the bracket once there is one.
    fn bound(&mut self, mut inside: (f64, f64), step: f64) -> Result<f64> {
        let (start, mut previous, mut outside) = (inside.0, inside, None);
        let mut value = start + step;
        for round in 0..200 {
            let height = self.root_deviance(value)?;
            let secant =
                value + (self.critical - height) * (value - previous.0) / (height - previous.1);
            if (height - self.critical).abs() < 1e-7 && secant.is_finite() {
                return Ok(secant);
            }
            previous = (value, height);
            if height < self.critical {
                inside = previous;
            } else {
                outside = Some(value);
            }
            let end = outside.unwrap_or(start + 5.0 * (inside.0 - start));
            if (end - inside.0).abs() <= 1e-10 * (end - start).abs() {
                return Ok(end);
            }
            let is_between = (secant - inside.0) * (end - secant) > 0.0 && round % 6 != 5;
            value = if is_between { secant } else { 0.5 * (inside.0 + end) };
        }
        Err(ci_models::Error::NotConverged.into())
    }
}
