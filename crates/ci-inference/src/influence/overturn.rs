//! The search for a small set of groups whose removal overturns a conclusion.

use ci_linalg::vector::dot;
use ci_models::{Linearization, Solution};

use super::{Influence, largest};
use crate::{Level, Result, Target};

/// The search gives up at one group in this many.
const BUDGET: usize = 10;

/// What is to be overturned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conclusion {
    /// The sign of the estimate.
    Sign,
    /// Whether the interval at this level leaves out zero.
    Significance(Level),
}

/// The groups that a search removed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Removal {
    /// In the order of their removal.
    pub groups: Vec<usize>,
    /// Whether a refit without them has the opposite conclusion.
    pub overturns: bool,
}

/// A quantity that is positive while the conclusion stands:
/// `of_estimate · estimate + of_margin · half the interval's width`.
struct Search<'a> {
    influence: &'a Influence<'a>,
    target: &'a dyn Target,
    level: Option<Level>,
    of_estimate: f64,
    of_margin: f64,
}

/// A refit, and how far it is from overturning. That is NaN if it has no conclusion.
struct State {
    solution: Solution,
    fit: Linearization,
    lead: f64,
    margin: f64,
}

impl Influence<'_> {
    /// The fewest groups found, up to a tenth of them all, whose removal overturns `conclusion`.
    pub fn overturn(&self, target: &dyn Target, conclusion: Conclusion) -> Result<Removal> {
        let Some(value) = target.estimate(self.fit.solution()).finite() else {
            return Ok(Removal::default());
        };
        let search = |level, of_estimate, of_margin, budget| {
            Search { influence: self, target, level, of_estimate, of_margin }.run(budget)
        };
        let (sign, budget) = (value.signum(), self.count() / BUDGET);
        let Conclusion::Significance(level) = conclusion else {
            return search(None, sign, 0.0, budget);
        };
        let interval = self.interval(target, self.fit.solution(), self.fit.linearized(), level)?;
        match interval.bounds() {
            None => Ok(Removal::default()),
            Some((lower, upper)) if lower > 0.0 || upper < 0.0 => {
                search(Some(level), sign, -1.0, budget)
            }
            Some(_) => {
                let near = search(Some(level), -sign, 1.0, budget)?;
                let far = search(
                    Some(level),
                    sign,
                    1.0,
                    if near.overturns { near.groups.len() - 1 } else { budget },
                )?;
                Ok(if far.overturns { far } else { near })
            }
        }
    }
}

impl Search<'_> {
    /// Removes most of what the first order says is needed, ranks the rest again, and repeats.
    fn run(&self, budget: usize) -> Result<Removal> {
        let mut groups = Vec::new();
        let mut state = self.state(&groups)?;
        for round in 0.. {
            let (kept, gains) = (groups.len(), self.gains(&state, &groups));
            let mut ranked = largest(&gains, budget - kept);
            ranked.retain(|&group| gains[group] > 0.0);
            if ranked.is_empty() || state.lead.is_nan() {
                break;
            }
            let mut left = state.lead;
            let needed = ranked.iter().position(|&group| {
                left -= gains[group];
                left < 0.0
            });
            let taken = match needed {
                // Removal usually gains speed, so what is just out of reach is worth a second look.
                None if left < 0.5 * state.lead && round < 3 => ranked.len().div_ceil(2),
                None => ranked.len(),
                Some(needed) if round < 6 => ((needed + 1) * 4).div_ceil(5),
                Some(needed) => (needed + (1 << (round - 6).min(30))).min(ranked.len()),
            };
            groups.extend(&ranked[..taken]);
            let next = self.state(&groups)?;
            if next.lead < 0.0 || next.lead.is_nan() {
                return self.trim(groups, (kept, state.lead), next.lead);
            }
            state = next;
        }
        Ok(Removal { groups, overturns: false })
    }

    /// The shortest start of `groups` at which the conclusion ends, given one where it `stands`.
    fn trim(
        &self,
        mut groups: Vec<usize>,
        mut stands: (usize, f64),
        mut fallen: f64,
    ) -> Result<Removal> {
        for round in 0.. {
            let gap = groups.len() - stands.0;
            if gap == 1 {
                break;
            }
            let share = if fallen.is_finite() && round % 3 != 2 {
                stands.1 / (stands.1 - fallen)
            } else {
                0.5
            };
            let length = stands.0 + ((share * gap as f64).round() as usize).clamp(1, gap - 1);
            let lead = self.state(&groups[..length])?.lead;
            if lead >= 0.0 {
                stands = (length, lead);
            } else {
                groups.truncate(length);
                fallen = lead;
            }
        }
        Ok(Removal { groups, overturns: fallen < 0.0 })
    }

    fn state(&self, removed: &[usize]) -> Result<State> {
        let (solution, fit) = self.influence.without(removed)?;
        let value = self.target.estimate(&solution).limit().unwrap_or(f64::NAN);
        let margin = match self.level {
            Some(level) => {
                let bounds = self.influence.interval(self.target, &solution, &fit, level)?.bounds();
                bounds.map_or(f64::NAN, |(lower, upper)| (upper - lower) / 2.0)
            }
            None => 0.0,
        };
        Ok(State {
            lead: self.of_estimate * value + self.of_margin * margin,
            solution,
            fit,
            margin,
        })
    }

    /// How much the removal of each group would take from the lead, to first order.
    fn gains(&self, state: &State, removed: &[usize]) -> Vec<f64> {
        let State { solution, fit, margin, .. } = state;
        let gradient = self.target.gradient(solution.values());
        let (pulls, whole) =
            (fit.data().z().times(&fit.reach(&gradient)), fit.inverse_form(&gradient));
        let leverages = &self.influence.leverages;
        let by_group = |of_row: Vec<f64>| match &self.influence.groups {
            Some(groups) => {
                groups.iter().map(|(rows, _)| rows.iter().map(|&i| of_row[i]).sum()).collect()
            }
            None => of_row,
        };
        let rows = || 0..pulls.len();
        let steps = by_group(
            rows().map(|i| pulls[i] * fit.scores()[i] / (1.0 - leverages[i]).max(0.01)).collect(),
        );
        let shares =
            by_group(rows().map(|i| pulls[i].powi(2) * fit.curvatures()[i] / whole).collect());
        let variance = dot(&steps, &steps).max(f64::MIN_POSITIVE);
        // A group takes its own score out of the variance, and its information out of the Hessian.
        let gain = |(step, share): (&f64, f64)| {
            -self.of_estimate * step
                - self.of_margin * margin * (share - 0.5 * step * step / variance)
        };
        let mut gains: Vec<f64> = steps.iter().zip(shares).map(gain).collect();
        removed.iter().for_each(|&group| gains[group] = 0.0);
        gains
    }
}
