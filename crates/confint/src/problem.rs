//! A table and a formula, made into the numbers that a model is fitted to.

use std::sync::Arc;

use ci_data::{Blueprint, Column, Formula, Response, Rows, Sample, Scaling, Table};
use ci_inference::{Clusters, Firth, Linear, Logistic, Model, Observations, Poisson, Units};
use ci_linalg::Columns;
use ci_models::{Dataset, Fit, SmoothLoss};
use ci_report::{count, list};
use polars_buffer::Buffer;
use serde::Serialize;

use crate::{Error, ModelKind, Options, Result, suitability};

/// What was fitted, to how much data.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The model.
    pub model: ModelKind,
    /// The formula, as it was given.
    pub formula: String,
    /// What counts as 1, for a response that is a comparison or text.
    pub event: Option<String>,
    /// The level of the intervals.
    pub level: f64,
    /// The seed.
    pub seed: u64,
    /// The data rows in the fit.
    pub rows_used: usize,
    /// The data rows left out, for a missing value or a weight of zero.
    pub rows_dropped: usize,
}

impl Summary {
    pub(crate) fn title(&self) -> String {
        let model = self.model.to_string();
        format!("{}{} regression: {}", model[..1].to_uppercase(), &model[1..], self.formula)
    }

    pub(crate) fn rows(&self) -> String {
        format!("{} used, {} dropped.", count(self.rows_used, "row"), self.rows_dropped)
    }
}

impl ModelKind {
    /// The loss whose link the model has.
    pub(crate) fn loss(self) -> &'static dyn SmoothLoss {
        match self {
            Self::Logistic => &Logistic,
            Self::Poisson => &Poisson,
            Self::Linear | Self::Quantile => &Linear,
        }
    }
}

/// One value for each row of a fit.
#[derive(Clone, Debug)]
pub(crate) struct Outcomes {
    pub y: Buffer<f64>,
    pub weights: Option<Buffer<f64>>,
    pub counts: Option<Buffer<f64>>,
    pub offset: Option<Buffer<f64>>,
}

impl Outcomes {
    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |values: &Buffer<f64>| rows.iter().map(|&i| values[i]).collect();
        let [weights, counts, offset] =
            [&self.weights, &self.counts, &self.offset].map(|v| v.as_ref().map(pick));
        Self { y: pick(&self.y), weights, counts, offset }
    }

    pub fn dataset(&self, x: Columns) -> Result<Arc<Dataset>> {
        let observations = Observations::owning(x, &self.y).weights(self.weights.as_deref());
        Ok(observations.counts(self.counts.as_deref()).offset(self.offset.as_deref()).prepare()?)
    }

    pub fn copies(&self, row: usize) -> f64 {
        self.counts.as_ref().map_or(1.0, |counts| counts[row])
    }

    pub fn offset_at(&self, row: usize) -> f64 {
        self.offset.as_ref().map_or(0.0, |offset| offset[row])
    }
}

pub(crate) struct Problem {
    pub summary: Summary,
    /// With `--trials`, a row is here once for its successes and once for its failures.
    pub sample: Sample,
    pub blueprint: Blueprint,
    pub outcomes: Outcomes,
    pub response: String,
    pub is_log: bool,
    /// From the response's own units to those of the fit.
    pub scaling: Scaling,
    pub units: Units,
    pub firth: bool,
    pub notes: Vec<String>,
}

impl Problem {
    pub fn new(table: Table, formula: &str, options: &Options) -> Result<Self> {
        suitability::check_options(options)?;
        let mut sample = Sample::new(&table, &Formula::parse(formula)?, &options.roles)?;
        drop(table);
        let blueprint = Blueprint::learn(&sample, options.standardize)?;
        let (rows_used, terms) = (sample.rows.len(), blueprint.names().len());
        let size = sample.copies().map_or(rows_used as f64, |copies| copies.iter().sum());
        if size <= terms as f64 {
            let gaps = if sample.dropped > 0 {
                format!(" ({})", missing_note(&sample))
            } else {
                String::new()
            };
            return Err(Error::Unsuited(format!(
                "{size} rows are too few for {terms} terms; use more rows than terms{gaps}"
            )));
        }
        let response = sample.shared_response()?;
        let model = suitability::choose_model(options, &response, blueprint.has_offset())?;
        let summary = Summary {
            model,
            formula: formula.into(),
            event: response.event.clone(),
            level: options.level.get(),
            seed: options.seed,
            rows_used,
            rows_dropped: sample.dropped + sample.weightless,
        };
        let mut notes = describe(&sample, &blueprint, &response);

        let column = |name: &Option<String>| {
            name.as_ref().map(|n| sample.rows.shared_values(n).cloned()).transpose()
        };
        let (roles, trials) = (&options.roles, column(&options.roles.trials)?);
        check_response(model, &response, trials.as_deref(), &sample.rows)?;
        let Response { name, values, is_log, .. } = response;
        let offset = blueprint.offset(&sample.rows)?.map(Buffer::from);
        let mut outcomes = Outcomes {
            y: values,
            weights: column(&roles.weights)?,
            counts: column(&roles.counts)?,
            offset,
        };
        if let Some(trials) = trials {
            (sample, outcomes) = one_row_a_class(&sample, &outcomes, &trials, &name)?;
        }
        let mut scaling = Scaling::default();
        if options.standardize {
            let is_continuous = matches!(model, ModelKind::Linear | ModelKind::Quantile)
                && outcomes.y.iter().any(|&y| y != 0.0 && y != 1.0);
            if is_continuous {
                scaling = standardize(&mut outcomes);
            }
            let also = if is_continuous { " and the response" } else { "" };
            notes.push(format!("Numeric predictors{also} were standardised to mean 0 and SD 1."));
        }
        let units = units_of(&sample, options, &mut notes)?;
        Ok(Self {
            summary,
            sample,
            blueprint,
            outcomes,
            response: name,
            is_log,
            scaling,
            units,
            firth: options.firth,
            notes,
        })
    }

    pub fn matrix(&self) -> Result<Columns> {
        Ok(self.blueprint.matrix(&self.sample.rows)?)
    }

    /// The design, after which the columns, which are as large, are let go.
    pub fn take_matrix(&mut self) -> Result<Columns> {
        let x = self.matrix()?;
        self.sample = self.sample.select(&[]);
        Ok(x)
    }

    /// The fit of any model but the quantile one.
    pub fn fit_smooth(&self, data: &Arc<Dataset>) -> Result<Fit> {
        Ok(match self.summary.model {
            ModelKind::Logistic if self.firth => Firth.fit_to(data),
            ModelKind::Logistic => Logistic.fit_to(data),
            ModelKind::Poisson => Poisson.fit_to(data),
            ModelKind::Linear | ModelKind::Quantile => Linear.fit_to(data),
        }?)
    }
}

fn check_response(
    model: ModelKind,
    response: &Response<Buffer<f64>>,
    trials: Option<&[f64]>,
    rows: &Rows,
) -> Result<()> {
    let Response { name, values, .. } = response;
    let fault = match trials {
        Some(trials) => (0..values.len())
            .find(|&i| values[i].fract() != 0.0 || !(0.0..=trials[i]).contains(&values[i]))
            .map(|i| {
                let most = trials[i];
                (
                    i,
                    format!(
                        "a whole number of successes from 0 to its {most} trials; mend that row"
                    ),
                )
            }),
        None => model.loss().first_rejected(values).map(|(i, expected)| {
            let remedy = match model {
                ModelKind::Logistic => format!(
                    "write a comparison such as `{name} == {} ~ ...`, or give --trials",
                    values[i]
                ),
                _ => "for a rate, model the count with offset(log(...))".into(),
            };
            (i, format!("{expected}; {remedy}"))
        }),
    };
    let Some((i, expected)) = fault else { return Ok(()) };
    let problem = format!("but must be {expected}");
    Err(ci_data::Error::cell(name, rows.number(i), values[i], &problem).into())
}

/// Successes out of trials, as a counted row of ones and a counted row of zeros.
fn one_row_a_class(
    sample: &Sample,
    outcomes: &Outcomes,
    trials: &[f64],
    name: &str,
) -> Result<(Sample, Outcomes)> {
    let classes = |i: usize| [(i, (1.0, outcomes.y[i])), (i, (0.0, trials[i] - outcomes.y[i]))];
    let counted = |(i, (y, count)): (usize, (f64, f64))| {
        (count > 0.0).then(|| (i, (y, count * outcomes.copies(i))))
    };
    let (rows, (y, counts)): (Vec<usize>, (Vec<f64>, Vec<f64>)) =
        (0..trials.len()).flat_map(classes).filter_map(counted).unzip();
    if y.iter().all(|&class| class == y[0]) {
        let which = if y[0] == 1.0 { "every" } else { "no" };
        return Err(Error::Unsuited(format!(
            "`{name}` says that {which} trial succeeded, so there is nothing to model"
        )));
    }
    Ok((
        sample.select(&rows),
        Outcomes { y: y.into(), counts: Some(counts.into()), ..outcomes.select(&rows) },
    ))
}

fn standardize(outcomes: &mut Outcomes) -> Scaling {
    let copies: Vec<f64> = (0..outcomes.y.len()).map(|i| outcomes.copies(i)).collect();
    let scaling = Scaling::of(&outcomes.y, &copies);
    outcomes.y = outcomes.y.iter().map(|&y| scaling.apply(y)).collect();
    if let Some(offsets) = &mut outcomes.offset {
        *offsets = offsets.iter().map(|offset| offset / scaling.deviation).collect();
    }
    scaling
}

fn units_of(sample: &Sample, options: &Options, notes: &mut Vec<String>) -> Result<Units> {
    let rows = sample.rows.len();
    if let Some(name) = &options.roles.cluster {
        let clusters = match sample.rows.column(name)? {
            // Adding zero turns -0 into 0.
            Column::Numbers(labels) => Clusters::new(labels.iter().map(|v| (v + 0.0).to_bits())),
            Column::Text { codes, .. } => Clusters::new(codes),
        };
        notes.push(format!(
            "Rows may depend on each other within the {} of {name}.",
            count(clusters.count(), "cluster")
        ));
        return Ok(Units::Clusters(clusters));
    }
    let units = match options.lags {
        _ if !options.ordered => Units::Rows,
        None => Units::ordered(rows),
        Some(lags) if lags < rows => Units::Blocks(lags + 1),
        Some(lags) => {
            return Err(Error::Unsuited(format!(
                "--lags {lags} reaches past all {rows} rows; use fewer"
            )));
        }
    };
    if let Units::Blocks(length) = units {
        notes.push(format!(
            "Rows are in time order: blocks of {}, and {}.",
            count(length, "row"),
            count(length - 1, "lag")
        ));
    }
    Ok(units)
}

fn missing_note(sample: &Sample) -> String {
    let columns: Vec<String> =
        sample.missing.iter().map(|(name, count)| format!("{name} ({count})")).collect();
    format!("{} dropped for missing values in {}", count(sample.dropped, "row"), list(&columns, 20))
}

fn describe(
    sample: &Sample,
    blueprint: &Blueprint,
    response: &Response<Buffer<f64>>,
) -> Vec<String> {
    let references: Vec<String> =
        blueprint.references().iter().map(|(name, level)| format!("{name} = {level}")).collect();
    let blank = |(name, cells)| {
        format!(
            "{name} has {}, kept as the level (blank); --na '' drops them.",
            count(cells, "empty cell")
        )
    };
    let notes = [
        response.event.as_ref().map(|event| format!("The event is {event}.")),
        (sample.dropped > 0).then(|| missing_note(sample) + "."),
        (sample.weightless > 0).then(|| {
            format!("{} dropped for a weight or count of zero.", count(sample.weightless, "row"))
        }),
        (!references.is_empty()).then(|| format!("Reference levels: {}.", references.join("; "))),
    ];
    notes
        .into_iter()
        .flatten()
        .chain(blueprint.blanks(&sample.rows).into_iter().map(blank))
        .collect()
}
