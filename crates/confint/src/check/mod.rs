//! How often each band holds on rows that it has not seen.

mod report;

use ci_data::Table;
use ci_inference::band::{Bounds, Coverage, Fold, Folds, HeldOut, Rate, ranked_groups};
use ci_inference::{Clusters, Estimate, Units};
use ci_report::{count, percent};
use rayon::prelude::*;
use serde::Serialize;

use crate::bands::Bands;
use crate::output::extended;
use crate::problem::Problem;
use crate::{Band, Error, ModelKind, Options, Progress, Result, Summary};

const MOST_FOLDS: usize = 10_000;
/// Past this many values the folds take turns, since each makes several copies of the design and
/// keeps the threads busy by itself.
const LARGE_DESIGN: usize = 1 << 22;
const SLICES: f64 = 5.0;
const BINS: f64 = 10.0;

/// How rows are held out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldOut {
    /// In this many folds.
    Folds(usize),
    /// One row, or one cluster, at a time.
    Each,
}

/// The record of a model on held-out rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    /// What was fitted.
    #[serde(flatten)]
    pub summary: Summary,
    /// One for each band, unless the model is logistic.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bands: Vec<BandRecord>,
    /// Predicted against observed rates, for a logistic model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calibration: Vec<Bin>,
    /// What was done, and what to beware of.
    pub notes: Vec<String>,
    #[serde(skip)]
    response: String,
    /// Where each held-out row goes in a figure, and what that is.
    #[serde(skip)]
    places: (Vec<f64>, &'static str),
}

/// How one band did.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BandRecord {
    /// The band.
    pub band: Band,
    /// The observations held out.
    pub rows: usize,
    /// The share of them that it held.
    pub coverage: f64,
    /// The lower end of an interval for that share.
    pub coverage_lower: f64,
    /// The upper end.
    pub coverage_upper: f64,
    /// The least coverage in any fifth of the rows, by prediction or by expected noise.
    pub worst_slice_coverage: f64,
    /// The mean width.
    #[serde(serialize_with = "extended")]
    pub mean_width: f64,
    /// The width plus a charge for misses; lower is better.
    #[serde(serialize_with = "extended")]
    pub interval_score: f64,
    /// Each held-out observation with its band, in row order. `row` counts data rows from 1.
    #[serde(skip)]
    pub held_out: Vec<HeldOut>,
}

/// Held-out rows with similar predicted probabilities.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bin {
    /// Counted from 1, from the lowest probabilities.
    pub bin: usize,
    /// The observations in it.
    pub rows: usize,
    /// Their mean predicted probability.
    pub predicted: f64,
    /// The share with the event.
    pub observed: f64,
    /// The lower end of an interval for that share.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
}

/// A held-out row's place and copies, with its bounds by each band or else its probability.
type Forecast = (usize, f64, Vec<Bounds>);

/// Refits everything without each part of the rows in turn, and scores the predictions for it.
/// With `ordered`, the second half of the rows is predicted from what came before.
pub fn check(
    data: impl Into<Table>,
    formula: &str,
    options: &Options,
    hold_out: HoldOut,
) -> Result<Check> {
    let problem = Problem::new(data.into(), formula, options)?;
    let wanted = if let HoldOut::Folds(count) = hold_out { count } else { usize::MAX };
    let folds = Folds::new(
        wanted,
        problem.outcomes.y.len(),
        &problem.units,
        problem.outcomes.counts.as_deref(),
        options.seed,
    )?;
    if folds.count() > MOST_FOLDS {
        return Err(Error::Unsuited(format!(
            "{} folds are past the limit of {MOST_FOLDS}; use --folds 10",
            folds.count()
        )));
    }
    let run = |index| {
        let forecasts = forecast(&problem, options, &folds.get(index));
        options.progress.iter().for_each(|Progress(report)| report(1, folds.count()));
        forecasts.map_err(|error| Error::Unsuited(format!("with some rows held out, {error}")))
    };
    let is_large = problem.outcomes.y.len() * problem.blueprint.names().len() > LARGE_DESIGN;
    let indices = (0..folds.count()).into_par_iter();
    let parts: Vec<Result<Vec<Forecast>>> =
        indices.with_min_len(if is_large { folds.count() } else { 1 }).map(run).collect();
    let mut forecasts: Vec<Forecast> =
        parts.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    forecasts.sort_by_key(|forecast| forecast.0);

    let is_logistic = problem.summary.model == ModelKind::Logistic;
    let bands = if is_logistic { Vec::new() } else { records(&problem, options, &forecasts) };
    let calibration = if is_logistic { bins(&problem, options, &forecasts) } else { Vec::new() };
    let mut notes = problem.notes.clone();
    notes.push(match options.ordered {
        true => format!(
            "The second half of the rows was predicted in {}, each from the rows before it.",
            count(folds.count(), "step")
        ),
        false => format!(
            "Everything was refitted without each of {} in turn (seed {}).",
            count(folds.count(), "fold"),
            options.seed
        ),
    });
    notes.extend(bands.iter().filter_map(|record| verdict(record, options)));
    let places = match options.ordered {
        true => (
            forecasts
                .iter()
                .map(|forecast| problem.sample.rows.numbers()[forecast.0] as f64)
                .collect(),
            "row",
        ),
        false => (
            forecasts.iter().map(|forecast| middle(forecast.2[0])).collect(),
            "held-out prediction",
        ),
    };
    Ok(Check {
        summary: problem.summary,
        bands,
        calibration,
        notes,
        response: problem.response,
        places,
    })
}

fn middle((lower, upper): Bounds) -> f64 {
    lower.midpoint(upper)
}

fn forecast(problem: &Problem, options: &Options, fold: &Fold) -> Result<Vec<Forecast>> {
    let training: Vec<usize> =
        (0..fold.training.len()).filter(|&i| fold.training[i] > 0.0).collect();
    let held: Vec<usize> = fold.held_out.iter().map(|&(row, _)| row).collect();
    let (sample, mut outcomes) =
        (problem.sample.select(&training), problem.outcomes.select(&training));
    if let Some(counts) = &mut outcomes.counts {
        *counts =
            counts.iter().zip(&training).map(|(k, &i)| (k * fold.training[i]).round()).collect();
    }
    let blueprint = problem.blueprint.relearn(&sample, options.standardize)?;
    let (x, new) =
        (blueprint.matrix(&sample.rows)?, blueprint.matrix(&problem.sample.rows.select(&held))?);
    drop(sample);
    let (model, unseen) = (problem.summary.model, problem.outcomes.select(&held));

    let columns: Vec<Vec<Bounds>> = if model == ModelKind::Logistic {
        let fit = problem.fit_smooth(&outcomes.dataset(x)?)?;
        // Where separation leaves even the sign open, the model has no opinion.
        let chance = |(i, eta): (usize, Estimate)| {
            eta.limit().map_or(0.5, |eta| model.loss().mean(eta + unseen.offset_at(i)))
        };
        vec![
            fit.solution()
                .estimates(new.view())
                .into_iter()
                .enumerate()
                .map(chance)
                .map(|p| (p, p))
                .collect(),
        ]
    } else {
        let units = match &problem.units {
            Units::Clusters(clusters) => {
                Units::Clusters(Clusters::new(training.iter().map(|&i| clusters.of_row()[i])))
            }
            other => other.clone(),
        };
        let bands = Bands::fit(model, x, &outcomes, &units, options.level, options.seed)?;
        Band::ALL
            .iter()
            .map(|&band| bands.bounds(band, &new, unseen.offset.as_deref(), options.level))
            .collect::<Result<_>>()?
    };
    let row = |(i, &(row, copies)): (usize, &(usize, f64))| {
        (row, copies, columns.iter().map(|column| column[i]).collect())
    };
    Ok(fold.held_out.iter().enumerate().map(row).collect())
}

/// The forecasts in about `parts` groups, by a key.
fn groups(forecasts: &[Forecast], parts: f64, key: impl Fn(&[Bounds]) -> f64) -> Vec<Vec<usize>> {
    let size: f64 = forecasts.iter().map(|forecast| forecast.1).sum();
    let keys: Vec<f64> = forecasts.iter().map(|forecast| key(&forecast.2)).collect();
    ranked_groups(&keys, |i| forecasts[i].1, (size / parts).floor().max(1.0))
}

fn records(problem: &Problem, options: &Options, forecasts: &[Forecast]) -> Vec<BandRecord> {
    let (y, numbers) = (&problem.outcomes.y, problem.sample.rows.numbers());
    let [normal, quantile] = [Band::Normal as usize, Band::Quantile as usize];
    let slices = [
        groups(forecasts, SLICES, |b| middle(b[normal])),
        groups(forecasts, SLICES, |b| b[quantile].1 - b[quantile].0),
    ]
    .concat();
    let record = |band: Band| {
        let one = |(row, copies, bounds): &Forecast| HeldOut {
            row: *row,
            copies: *copies,
            actual: y[*row],
            bounds: bounds[band as usize],
        };
        let held_out: Vec<HeldOut> = forecasts.iter().map(one).collect();
        let of = |rows: &[HeldOut], units| Coverage::of(rows, y.len(), units, options.level);
        let share = |slice: &Vec<usize>| {
            of(&slice.iter().map(|&i| held_out[i]).collect::<Vec<_>>(), &Units::Rows).rate.share
        };
        let Coverage { rate, mean_width, interval_score } = of(&held_out, &problem.units);
        BandRecord {
            band,
            rows: rate.size as usize,
            coverage: rate.share,
            coverage_lower: rate.bounds.0,
            coverage_upper: rate.bounds.1,
            worst_slice_coverage: slices.iter().map(share).fold(1.0, f64::min),
            mean_width,
            interval_score,
            held_out: held_out
                .into_iter()
                .map(|one| HeldOut { row: numbers[one.row], ..one })
                .collect(),
        }
    };
    Band::ALL.map(record).into()
}

fn bins(problem: &Problem, options: &Options, forecasts: &[Forecast]) -> Vec<Bin> {
    let y = &problem.outcomes.y;
    let bin = |(rows, bin): (Vec<usize>, usize)| {
        let members = || rows.iter().map(|&i| &forecasts[i]);
        let outcomes: Vec<_> =
            members().map(|&(row, copies, _)| (row, copies, y[row] == 1.0)).collect();
        let Rate { size, share, bounds: (lower, upper) } =
            Rate::of(&outcomes, y.len(), &problem.units, options.level);
        let predicted =
            members().map(|(_, copies, chance)| copies * chance[0].0).sum::<f64>() / size;
        Bin { bin, rows: size as usize, predicted, observed: share, lower, upper }
    };
    groups(forecasts, BINS, |chance| chance[0].0).into_iter().zip(1..).map(bin).collect()
}

fn verdict(record: &BandRecord, options: &Options) -> Option<String> {
    let (band, level) = (record.band, options.level.get());
    if record.mean_width.is_infinite() {
        return Some(format!(
            "The {band} band is infinite for some rows: too few are left to calibrate this level."
        ));
    }
    let falls_short = || {
        format!(
            "The {band} band held {:.0}%, short of {} by more than chance.",
            100.0 * record.coverage,
            percent(level)
        )
    };
    (record.coverage_upper < level).then(falls_short)
}
