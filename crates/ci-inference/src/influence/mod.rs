//! How much a conclusion leans on a few rows.

mod overturn;

use std::borrow::Cow;

use ci_linalg::vector::dot;
use ci_models::{Estimate, Fit, Linearization, Solution};
use rayon::prelude::*;

pub use self::overturn::{Conclusion, Removal};
use crate::error::same_length;
use crate::sandwich::unit_score;
use crate::{Clusters, Error, Interval, Level, Result, Sandwich, Target, Units};

/// A group that leaves less than this of its direction to the others alone determines it.
const ALONE: f64 = 1e-8;

/// Leaves groups of rows out of a smooth fit. A group is one row, or one cluster.
///
/// Groups are ranked by their first-order influence (Broderick, Giordano and Meager 2020), but
/// every number that is returned is that of a refit.
///
/// ```
/// use ci_inference::{Coefficient, Influence, Linear, Model, Units, faer::Mat};
///
/// let fit = Linear.fit(Mat::full(4, 1, 1.0).as_ref(), &[1.0, 2.0, 3.0, 10.0])?;
/// let top = Influence::of(&fit, Units::Rows)?.most_influential(&Coefficient(0), 1)?;
/// assert!(top[0].group == 3 && (top[0].change.unwrap() + 2.0).abs() < 1e-12);
/// # Ok::<(), ci_inference::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Influence<'a> {
    fit: &'a Fit,
    units: Units,
    leverages: Vec<f64>,
    /// The rows of each group and the Newton step on leaving them out, unless groups are rows.
    groups: Option<Vec<(Vec<usize>, Vec<f64>)>>,
}

/// One group left out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LeftOut {
    /// The row or cluster, counted from 0.
    pub group: usize,
    /// The sum of its rows' hat values.
    pub leverage: f64,
    /// The estimate without it, less the estimate with it. `None` if there is none without it.
    pub change: Option<f64>,
}

impl<'a> Influence<'a> {
    /// Significance is by the HC3 sandwich over `units`. Clusters are left out whole.
    pub fn of(fit: &'a Fit, units: Units) -> Result<Self> {
        units.check(fit.data().rows())?;
        if fit.is_penalized() {
            return Err(Error::Unsuited(
                "influence is judged by the sandwich, which a Firth fit lacks",
            ));
        }
        let influence = Self {
            fit,
            units: units.clone(),
            leverages: fit.linearized().leverages(),
            groups: None,
        };
        if let Units::Clusters(clusters) = &units {
            influence.removing(clusters)
        } else {
            Ok(influence)
        }
    }

    /// Leaves out these groups, whatever the units are.
    pub fn removing(self, groups: &Clusters) -> Result<Self> {
        same_length("group labels", groups.of_row().len(), self.leverages.len())?;
        let with_step = |rows: Vec<usize>| {
            let step = unit_score(self.fit.linearized(), &rows, 1.0);
            (rows, step)
        };
        Ok(Self { groups: Some(groups.members().into_par_iter().map(with_step).collect()), ..self })
    }

    /// The number of groups.
    pub fn count(&self) -> usize {
        self.groups.as_ref().map_or(self.leverages.len(), Vec::len)
    }

    /// The rows of a group.
    pub fn rows(&self, group: usize) -> Cow<'_, [usize]> {
        self.groups.as_ref().map_or_else(|| vec![group].into(), |groups| groups[group].0[..].into())
    }

    /// The `count` groups that move `target` most, largest first.
    pub fn most_influential(&self, target: &dyn Target, count: usize) -> Result<Vec<LeftOut>> {
        let (solution, fit) = (self.fit.solution(), self.fit.linearized());
        let Some(value) = target.estimate(solution).finite() else { return Ok(Vec::new()) };
        let gradient = target.gradient(solution.values());
        let half = fit.inverse_root().transpose_times(&fit.data().whiten_gradient(&gradient));
        let (pulls, whole) = (fit.data().z().times(&fit.reach(&gradient)), dot(&half, &half));
        let decides = |i: usize| {
            self.leverages[i] > 1.0 - ALONE
                && pulls[i].powi(2) * fit.curvatures()[i] > ALONE * whole
        };
        let step = |group: usize| match &self.groups {
            Some(groups) if groups[group].0.iter().any(|&i| decides(i)) => f64::INFINITY,
            Some(groups) => dot(&half, &groups[group].1),
            None if decides(group) => f64::INFINITY,
            None => pulls[group] * fit.scores()[group] / (1.0 - self.leverages[group]).max(ALONE),
        };
        let steps: Vec<f64> = (0..self.count()).map(step).collect();
        let is_exact = fit.is_least_squares() && target.is_linear() && self.groups.is_none();
        let left_out = |group: usize| {
            let leverage: f64 = self.rows(group).iter().map(|&i| self.leverages[i]).sum();
            let change = match is_exact && leverage < 0.99 {
                true => Some(steps[group]),
                false => target
                    .estimate(&self.without(&[group])?.0)
                    .limit()
                    .map(|without| without - value),
            };
            Ok(LeftOut { group, leverage, change })
        };
        // In a small sample the first order may misjudge the ranks, so a few more are refitted.
        let spare = if is_exact || self.count() > 10_000 { 0 } else { 3 };
        let candidates = largest(
            &steps.iter().map(|s| s.abs()).collect::<Vec<_>>(),
            count.saturating_add(spare),
        );
        let mut found = candidates.into_par_iter().map(left_out).collect::<Result<Vec<_>>>()?;
        let size = |one: &LeftOut| one.change.map_or(f64::INFINITY, f64::abs);
        found.sort_by(|a, b| size(b).total_cmp(&size(a)));
        found.truncate(count);
        Ok(found)
    }

    /// The sandwich interval of `target` in a refit without these groups.
    pub fn interval_without(
        &self,
        target: &dyn Target,
        groups: &[usize],
        level: Level,
    ) -> Result<Interval> {
        let (solution, fit) = self.without(groups)?;
        self.interval(target, &solution, &fit, level)
    }

    fn interval(
        &self,
        target: &dyn Target,
        solution: &Solution,
        fit: &Linearization,
        level: Level,
    ) -> Result<Interval> {
        if let open @ Estimate::Lost = target.estimate(solution) {
            return Ok(Interval::bare(open));
        }
        let sandwich = Sandwich::new(self.units.clone()).around(solution, Cow::Borrowed(fit))?;
        Ok(sandwich.intervals_for(&[target], level)[0])
    }

    fn without(&self, groups: &[usize]) -> Result<(Solution, Linearization)> {
        if groups.is_empty() {
            return Ok((self.fit.solution().clone(), self.fit.linearized().clone()));
        }
        let mut kept = vec![1.0; self.leverages.len()];
        groups.iter().for_each(|&group| self.rows(group).iter().for_each(|&row| kept[row] = 0.0));
        Ok(self.fit.with_rows(&kept)?)
    }
}

/// The places of the `count` largest values, largest first.
fn largest(values: &[f64], count: usize) -> Vec<usize> {
    let order = |a: &usize, b: &usize| values[*b].total_cmp(&values[*a]).then(a.cmp(b));
    let mut places: Vec<usize> = (0..values.len()).collect();
    if count < places.len() {
        places.select_nth_unstable_by(count, order);
        places.truncate(count);
    }
    places.sort_unstable_by(order);
    places
}
