//! Every feature, through the library and the command, beside a peer that has it.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use ci_report::Table;
use confint::polars::prelude::DataFrame;
use confint::{
    Analysis, CalibrateOptions, HoldOut, Level, Method, PredictOptions, Predicted, Report,
};
use confint_benches::{Shape, frame};

use super::catalogue::{Feature, Verb, features};
use super::peers::{self, Timing};
use super::{Settings, best_of, milliseconds, process};

const TERMS: usize = 10;
const LARGE: usize = 1_000_000;

pub fn table(settings: &Settings) -> Result<Table> {
    let (confint, folder) = (process::build()?, tempfile::tempdir()?);
    let header = [
        "feature",
        "rows",
        "library, ms",
        "command, ms",
        "peak MB",
        "fastest peer",
        "its ms",
        "ratio",
    ];
    let mut table = Table::new(format!("Features, with {TERMS} terms"), &header);
    for rows in [100, 10_000, LARGE] {
        let (data, right) = frame(rows, TERMS, Shape::Plain);
        process::write(&data, &folder.path().join("data.parquet"))?;
        let mut timed: HashMap<&str, Timing> = HashMap::new();
        for feature in features() {
            if !settings.wants(&format!("{}, {rows} rows", feature.name)) {
                continue;
            }
            let formula = format!("{} ~ {right}", feature.response);
            let (seconds, answer) = feature.time(&data, &formula, folder.path())?;
            let (whole, peak) =
                process::measure(&mut feature.command(&confint, folder.path(), &formula))?;
            let mut cells = vec![feature.name.clone(), rows.to_string()];
            cells.extend([milliseconds(seconds), milliseconds(whole), peak]);
            let has_peer = !(settings.no_peers || feature.peer_is_slow && rows == LARGE);
            if let Some(task) = feature.peer.filter(|_| has_peer) {
                if !timed.contains_key(task) {
                    timed.insert(task, feature.time_peer(task, &data, &answer)?);
                }
                cells.extend(timed[task].cells(seconds));
            }
            table = super::add_row(table, cells);
        }
    }
    Ok(table)
}

impl Feature {
    /// The library's time, and what the peer must agree with. A model to predict from is left in
    /// `folder` for the command.
    fn time(&self, frame: &DataFrame, formula: &str, folder: &Path) -> Result<(f64, Vec<f64>)> {
        let (data, options) = (|| frame.clone(), &self.options);
        let fit = || confint::fit(data(), formula, options);
        let save = || confint::fit_and_save(data(), formula, options).map(|(_, model)| model);
        fn unchecked<T>(work: impl Fn() -> confint::Result<T>) -> Result<(f64, Vec<f64>)> {
            Ok((best_of(|| Ok(work()?))?.0, Vec::new()))
        }
        match self.verb {
            Verb::Fit => {
                let (seconds, analysis) = best_of(|| Ok(fit()?))?;
                Ok((seconds, comparable(&analysis)))
            }
            Verb::Report => unchecked(|| Ok(fit()?.page().html())),
            Verb::Save => unchecked(|| Ok(save()?.to_json())),
            Verb::Check => {
                unchecked(|| confint::check(data(), formula, options, HoldOut::Folds(10)))
            }
            Verb::Influence => unchecked(|| confint::influence(data(), formula, options, 5, false)),
            Verb::Predict(band) => {
                let model = save()?;
                std::fs::write(folder.join("model.json"), model.to_json())?;
                let options = PredictOptions { band: Some(band), ..PredictOptions::default() };
                let (seconds, new) = best_of(|| Ok(model.predict(data(), &options)?.frame()))?;
                let first = |name| Ok(confint::Table::from(new.clone()).numbers(name)?[0]);
                Ok((
                    seconds,
                    ["mean_lower", "lower"].into_iter().map(first).collect::<Result<_>>()?,
                ))
            }
            Verb::Calibrate => {
                let options = CalibrateOptions {
                    actual: "y".into(),
                    predicted: Predicted::Point("x1".into()),
                    by: None,
                    level: Level::default(),
                    keep: Vec::new(),
                };
                let (seconds, new) =
                    best_of(|| Ok(confint::calibrate(data(), data(), &options)?.frame()))?;
                // The peer does not slice, so it is the share of rows held that must agree.
                let (new, actuals) =
                    (confint::Table::from(new), confint::Table::from(data()).numbers("y")?);
                let rows =
                    new.numbers("lower")?.into_iter().zip(new.numbers("upper")?).zip(&actuals);
                let held = rows.filter(|&((lower, upper), y)| (lower..=upper).contains(y));
                Ok((seconds, vec![held.count() as f64 / actuals.len() as f64]))
            }
        }
    }

    fn command(&self, confint: &Path, folder: &Path, formula: &str) -> Command {
        let (mut command, data) = (Command::new(confint), "data.parquet");
        let options = process::arguments(&self.options);
        command.current_dir(folder).arg("--format=csv");
        match self.verb {
            Verb::Fit => command.args(["fit", data, formula]).args(options),
            Verb::Report => {
                command.args(["fit", data, formula, "--report=page.html"]).args(options)
            }
            Verb::Save => command.args(["fit", data, formula, "--save=saved.json"]).args(options),
            Verb::Predict(band) => {
                command.args(["predict", "model.json", data, &format!("--band={band}")])
            }
            Verb::Check => command.args(["check", data, formula]).args(options),
            Verb::Influence => command.args(["influence", data, formula]).args(options),
            Verb::Calibrate => {
                command.args(["calibrate", data, data, "--actual=y", "--predicted=x1"])
            }
        };
        command
    }

    fn time_peer(&self, task: &str, data: &DataFrame, ours: &[f64]) -> Result<Timing> {
        let (table, roles) = (confint::Table::from(data.clone()), &self.options.roles);
        let mut x = vec![1.0; data.height()];
        for j in 1..TERMS {
            x.extend(table.numbers(&format!("x{j}"))?);
        }
        let given =
            match [&roles.weights, &roles.counts, &roles.cluster].into_iter().flatten().next() {
                Some(name) => table.numbers(name)?,
                None => vec![1.0; data.height()],
            };
        let arrays = [&x[..], &table.numbers(self.response)?, &given];
        peers::fastest(peers::run(task, arrays, &self.options.quantiles)?, ours, 2e-3)
    }
}

/// The numbers that a fit's method is there to give.
fn comparable(analysis: &Analysis) -> Vec<f64> {
    let Analysis { coefficients, marginal_effects, fits, .. } = analysis;
    let entries = if marginal_effects.is_empty() { coefficients } else { marginal_effects };
    match (entries[0].quantile, entries[0].method) {
        (Some(_), _) => vec![fits[0].objective],
        (_, Method::Sandwich) => entries.iter().filter_map(|entry| entry.std_error).collect(),
        (_, Method::Profile) => entries.iter().filter_map(|entry| entry.lower).collect(),
        _ => entries.iter().filter_map(|entry| entry.estimate).collect(),
    }
}
