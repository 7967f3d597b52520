//! How few rows it takes to overturn each conclusion.

mod report;

use ci_data::Table;
use ci_inference::{
    Clusters, Coefficient, Conclusion, Influence, Interval, Removal, Sandwich, Status,
};
use rayon::prelude::*;
use serde::Serialize;

use crate::output::extended;
use crate::problem::Problem;
use crate::{Options, Progress, Result, Summary, suitability};

/// A traced path has this many refits.
const STEPS: usize = 10;

/// How much each term leans on a few rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fragility {
    /// What was fitted.
    #[serde(flatten)]
    pub summary: Summary,
    /// One for each term.
    pub terms: Vec<TermFragility>,
    /// The most influential rows for each term.
    pub rows: Vec<InfluentialRow>,
    /// What was done, and what to beware of.
    pub notes: Vec<String>,
}

/// What it takes to overturn one term. A count is `None` if a tenth of the data was not enough.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TermFragility {
    /// The term.
    pub term: String,
    /// The status of its sandwich interval.
    pub status: Status,
    /// Its estimate.
    #[serde(serialize_with = "extended")]
    pub estimate: Option<f64>,
    /// Whether its HC3 sandwich interval leaves out zero.
    pub significant: Option<bool>,
    /// The fewest rows found whose removal changes its sign.
    pub rows_to_flip_sign: Option<usize>,
    /// The fewest found whose removal makes it significant, or no longer so.
    pub rows_to_flip_significance: Option<usize>,
    /// The rows that flip the sign, counted from 1.
    pub sign_rows: Vec<usize>,
    /// The rows that flip the significance.
    pub significance_rows: Vec<usize>,
    /// Refits as rows are removed against its sign, if they were asked for.
    #[serde(skip)]
    pub path: Vec<Step>,
}

/// A refit without some rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// How many rows were removed.
    pub removed: usize,
    /// The estimate and sandwich interval without them.
    pub interval: Interval,
}

/// One row, or one cluster, left out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct InfluentialRow {
    /// The term.
    pub term: String,
    /// The data row counted from 1, or the first row of the cluster.
    pub row: usize,
    /// The cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// Its hat value.
    pub leverage: f64,
    /// The estimate without it, less the estimate with it. `None` if there is none without it.
    #[serde(serialize_with = "extended")]
    pub change: Option<f64>,
}

/// Finds the `top` rows that move each term most, and the fewest that flip its sign and its
/// significance. Clusters are removed whole. With `trace`, each term also gets a `path`.
pub fn influence(
    data: impl Into<Table>,
    formula: &str,
    options: &Options,
    top: usize,
    trace: bool,
) -> Result<Fragility> {
    let mut problem = Problem::new(data.into(), formula, options)?;
    suitability::check_influence(options, problem.summary.model)?;
    let (numbers, level) = (&problem.sample.rows.numbers().to_vec(), options.level);
    let clusters =
        options.roles.cluster.as_ref().map(|name| problem.sample.rows.column(name)).transpose()?;
    let clusters = clusters.map(|column| column.clone().into_levels());
    let x = problem.take_matrix()?;
    let fit = problem.fit_smooth(&problem.outcomes.dataset(x)?)?;
    let mut influence = Influence::of(&fit, problem.units.clone())?;
    if options.roles.trials.is_some() && clusters.is_none() {
        influence = influence.removing(&Clusters::new(numbers))?;
    }
    let data_rows = |groups: &[usize]| {
        let mut rows: Vec<usize> = groups
            .iter()
            .flat_map(|&group| influence.rows(group).into_owned())
            .map(|i| numbers[i])
            .collect();
        rows.dedup();
        rows
    };
    let names = problem.blueprint.names();
    let intervals = Sandwich::new(problem.units.clone()).of(&fit)?.intervals(level);

    let of_term = |(j, interval): (usize, &Interval)| {
        let (target, term) = (Coefficient(j), &names[j]);
        let sign = influence.overturn(&target, Conclusion::Sign)?;
        let significance = influence.overturn(&target, Conclusion::Significance(level))?;
        let confirmed = |removal: &Removal| {
            if removal.overturns { data_rows(&removal.groups) } else { Vec::new() }
        };
        let (sign_rows, significance_rows) = (confirmed(&sign), confirmed(&significance));
        let mut lengths: Vec<usize> = (0..=STEPS)
            .filter(|_| trace)
            .map(|k| (k * sign.groups.len()).div_ceil(STEPS))
            .collect();
        lengths.dedup();
        let step = |length: usize| {
            let groups = &sign.groups[..length];
            Ok(Step {
                removed: data_rows(groups).len(),
                interval: influence.interval_without(&target, groups, level)?,
            })
        };
        let fragility = TermFragility {
            term: term.clone(),
            status: interval.status,
            estimate: interval.estimate,
            significant: interval.bounds().map(|(lower, upper)| lower > 0.0 || upper < 0.0),
            rows_to_flip_sign: sign.overturns.then_some(sign_rows.len()),
            rows_to_flip_significance: significance.overturns.then_some(significance_rows.len()),
            sign_rows,
            significance_rows,
            path: lengths.into_iter().map(step).collect::<Result<_>>()?,
        };
        let shown = |left: ci_inference::LeftOut| {
            let first = influence.rows(left.group)[0];
            let cluster = clusters
                .as_ref()
                .and_then(|(levels, codes)| Some(levels[codes[first]? as usize].clone()));
            InfluentialRow {
                term: term.clone(),
                row: numbers[first],
                cluster,
                leverage: left.leverage,
                change: left.change,
            }
        };
        let rows: Vec<InfluentialRow> =
            influence.most_influential(&target, top)?.into_iter().map(shown).collect();
        options.progress.iter().for_each(|Progress(report)| report(1, names.len()));
        Ok((fragility, rows))
    };
    let (terms, rows): (Vec<_>, Vec<_>) =
        intervals.par_iter().enumerate().map(of_term).collect::<Result<_>>()?;

    let mut notes = problem.notes.clone();
    let sandwich = if options.ordered { "Newey-West" } else { "HC3" };
    notes.push(format!("Each count is confirmed by a refit; a smaller set may exist. The search stops at a tenth of the data. Significance is by the {sandwich} sandwich."));
    notes.extend(
        clusters
            .as_ref()
            .map(|_| "Clusters are removed whole; the counts are of their rows.".into()),
    );
    notes.extend(
        problem
            .outcomes
            .counts
            .as_ref()
            .map(|_| "A row is removed with all its counts or trials.".into()),
    );
    Ok(Fragility { summary: problem.summary.clone(), terms, rows: rows.concat(), notes })
}
