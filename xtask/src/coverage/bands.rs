//! How often each band holds a new observation, and how often equal effects are called different.

use anyhow::Result;
use confint::{Band, Level, Method, ModelKind, Options, PredictOptions};
use rayon::prelude::*;

use super::scenario::{Kind, Scenario};

pub const LEVEL: f64 = 0.9;
const NEW_ROWS: usize = 100;

/// A mean over runs, and its standard error.
#[derive(Clone, Copy, Debug)]
pub struct Mean {
    pub value: f64,
    pub error: f64,
}

impl Mean {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.collect();
        let scaling = confint::data::Scaling::of(&values, &vec![1.0; values.len()]);
        let is_constant = values.iter().all(|&value| value == values[0]);
        Self {
            value: scaling.mean,
            error: if is_constant { 0.0 } else { scaling.deviation / (values.len() as f64).sqrt() },
        }
    }
}

/// For each band: its coverage, that in the fifth of the new rows with the largest `|x1|` (the
/// noisiest, when noise is uneven), and its width.
pub fn measure(scenario: Scenario, runs: u64) -> Result<[[Mean; 3]; 4]> {
    let (level, rows) = (Level::new(LEVEL)?, scenario.rows);
    let one_run = |run| {
        let data = Scenario { rows: rows + NEW_ROWS, ..scenario }.simulate(run);
        let (frame, ordered) = (data.frame(), scenario.kind == Kind::Autocorrelated);
        let model = (scenario.kind == Kind::Overdispersed).then_some(ModelKind::Poisson);
        let options = Options {
            level,
            ordered,
            model,
            seed: run,
            methods: vec![Method::None],
            ..Options::default()
        };
        let (_, model) = confint::fit_and_save(frame.head(Some(rows)), "y ~ .", &options)?;
        let mut noisiest: Vec<usize> = (0..NEW_ROWS).collect();
        noisiest
            .sort_by(|&a, &b| data.x[(rows + b, 1)].abs().total_cmp(&data.x[(rows + a, 1)].abs()));
        let of_band = |band| {
            let options = PredictOptions { level, band: Some(band), ..PredictOptions::default() };
            let new = model.predict(frame.tail(Some(NEW_ROWS)), &options)?.predictions;
            let holds = |&&i: &&usize| {
                new[i].lower <= Some(data.y[rows + i]) && Some(data.y[rows + i]) <= new[i].upper
            };
            let held =
                |some: &[usize]| some.iter().filter(holds).count() as f64 / some.len() as f64;
            let width = new.iter().filter_map(|row| Some(row.upper? - row.lower?)).sum::<f64>()
                / NEW_ROWS as f64;
            Ok([held(&noisiest), held(&noisiest[..NEW_ROWS / 5]), width])
        };
        Band::ALL.into_iter().map(of_band).collect::<Result<Vec<_>>>()
    };
    let outcomes = (0..runs).into_par_iter().map(one_run).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|band| {
        std::array::from_fn(|k| Mean::of(outcomes.iter().map(|run| run[band][k])))
    }))
}

/// How often the test across the default quantiles rejects at 5% for `x1`.
pub fn rejections(scenario: Scenario, runs: u64) -> Result<Mean> {
    let one_run = |run| {
        let options = Options {
            model: Some(ModelKind::Quantile),
            seed: run,
            replicates: Some(199),
            ..Options::default()
        };
        let analysis = confint::fit(scenario.simulate(run).frame(), "y ~ .", &options)?;
        Ok(f64::from(analysis.quantile_tests[0].p_value.is_some_and(|p| p <= 0.05)))
    };
    Ok(Mean::of((0..runs).into_par_iter().map(one_run).collect::<Result<Vec<_>>>()?.into_iter()))
}
