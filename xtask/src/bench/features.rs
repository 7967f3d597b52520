//! Every feature, through the library and the command, beside a peer that has it.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use ci_report::Table;
use confint::polars::prelude::DataFrame;
use confint::{
    CalibrateOptions, Correction, HoldOut, IntervalKind, Level, Method, ModelKind, Options,
    PredictOptions, Predicted, Report, Roles, Scheme,
};
use confint_benches::{Shape, frame};

use super::peers::{self, Timing};
use super::{Settings, best_of, milliseconds, process};

const TERMS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Fit,
    Report,
    /// Saves a model, then predicts as many rows.
    Predict,
    Check,
    Calibrate,
    Influence,
}

struct Feature {
    name: &'static str,
    verb: Verb,
    response: &'static str,
    options: Options,
    /// The peers' task, and the most rows on which it ends in reasonable time and memory.
    peer: (&'static str, usize),
    most_rows: usize,
}

fn features() -> Vec<Feature> {
    const ALL: usize = usize::MAX;
    let by = |method| Options { methods: vec![method], ..Options::default() };
    let (hessian, sandwich, bootstrap) =
        (|| by(Method::Hessian), || by(Method::Sandwich), || by(Method::Bootstrap));
    let clusters = || Roles { cluster: Some("site".into()), ..Roles::default() };
    let weights = Roles { weights: Some("w".into()), ..Roles::default() };
    let fit = |name, response, options: Options, task| {
        let model = (response == "visits").then_some(ModelKind::Poisson);
        Feature {
            name,
            verb: Verb::Fit,
            response,
            options: Options { model, ..options },
            peer: (task, ALL),
            most_rows: ALL,
        }
    };
    let linear = |name, options| fit(name, "y", options, "linear_bootstrap");
    let other = |name, verb, options, peer, most_rows| Feature {
        verb,
        peer,
        most_rows,
        ..fit(name, "y", options, "")
    };
    vec![
        fit("linear, hessian", "y", hessian(), "linear_fit"),
        fit("logistic, hessian", "won", hessian(), "logistic_fit"),
        fit("poisson, hessian", "visits", hessian(), "poisson_fit"),
        fit("linear, weights", "y", Options { roles: weights, ..hessian() }, "linear_weighted"),
        fit("linear, HC3", "y", sandwich(), "linear_hc3"),
        fit(
            "linear, cluster sandwich",
            "y",
            Options { roles: clusters(), cov: Some(Correction::Hc1), ..sandwich() },
            "linear_cluster",
        ),
        fit(
            "linear, Newey-West",
            "y",
            Options { ordered: true, lags: Some(10), ..sandwich() },
            "linear_newey_west",
        ),
        fit(
            "median, sandwich",
            "y",
            Options { quantiles: vec![0.5], ..sandwich() },
            "quantile_sandwich",
        ),
        Feature {
            peer: ("profile", 10_000),
            ..fit("logistic, profile", "won", by(Method::Profile), "")
        },
        Feature {
            peer: ("firth", 10_000),
            ..fit("Firth, profile", "won", Options { firth: true, ..Options::default() }, "")
        },
        fit(
            "logistic, marginal effects",
            "won",
            Options { marginal: true, ..hessian() },
            "logistic_marginal",
        ),
        linear("linear bootstrap", bootstrap()),
        linear(
            "linear bootstrap, BCa",
            Options { interval: Some(IntervalKind::Bca), ..bootstrap() },
        ),
        linear(
            "linear bootstrap, exponential",
            Options { resample: Some(Scheme::Exponential), ..bootstrap() },
        ),
        linear(
            "linear bootstrap, multinomial",
            Options { resample: Some(Scheme::Multinomial), ..bootstrap() },
        ),
        linear("linear bootstrap, clusters", Options { roles: clusters(), ..bootstrap() }),
        linear("linear bootstrap, blocks", Options { ordered: true, ..bootstrap() }),
        Feature {
            most_rows: 10_000,
            ..fit(
                "linear bootstrap, studentized",
                "y",
                Options { interval: Some(IntervalKind::Studentized), ..bootstrap() },
                "linear_studentized",
            )
        },
        fit("logistic bootstrap", "won", bootstrap(), "logistic_bootstrap"),
        fit("poisson bootstrap", "visits", bootstrap(), "poisson_bootstrap"),
        fit(
            "median bootstrap",
            "y",
            Options { quantiles: vec![0.5], ..bootstrap() },
            "quantile_bootstrap",
        ),
        other("linear bootstrap, report", Verb::Report, bootstrap(), ("", 0), ALL),
        other("save and predict", Verb::Predict, hessian(), ("", 0), ALL),
        other("check", Verb::Check, Options::default(), ("", 0), 10_000),
        other("calibrate", Verb::Calibrate, Options::default(), ("", 0), ALL),
        other("influence", Verb::Influence, Options::default(), ("", 0), ALL),
    ]
}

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
    for rows in [100, 10_000, 1_000_000] {
        let (data, right) = frame(rows, TERMS, Shape::Plain);
        process::write(&data, &folder.path().join("data.parquet"))?;
        for feature in features() {
            if rows > feature.most_rows
                || !settings.wants(&format!("{}, {rows} rows", feature.name))
            {
                continue;
            }
            let formula = format!("{} ~ {right}", feature.response);
            let (seconds, answer) = best_of(|| feature.call(&data, &formula))?;
            let (mut whole, mut peak) = (0.0, String::new());
            for mut command in feature.commands(&confint, folder.path(), &formula) {
                let (seconds, megabytes) = process::measure(&mut command)?;
                whole += seconds;
                peak = std::cmp::max_by_key(peak, megabytes, |text| text.parse::<usize>().ok());
            }
            let peer = (rows <= feature.peer.1 && !settings.no_peers)
                .then(|| feature.peer(&data, &answer))
                .transpose()?;
            let ours = [
                feature.name.into(),
                rows.to_string(),
                milliseconds(seconds),
                milliseconds(whole),
                peak,
            ];
            table =
                table.row(ours.into_iter().chain(peer.iter().flat_map(|peer| peer.cells(seconds))));
        }
    }
    Ok(table)
}

impl Feature {
    /// Does the work, and gives what the peer must agree with.
    fn call(&self, data: &DataFrame, formula: &str) -> Result<Vec<f64>> {
        let (data, options) = (|| data.clone(), &self.options);
        match self.verb {
            Verb::Fit => {}
            Verb::Report => drop(confint::fit(data(), formula, options)?.page().html()),
            Verb::Predict => drop(
                confint::fit_and_save(data(), formula, options)?
                    .1
                    .predict(data(), &PredictOptions::default())?,
            ),
            Verb::Check => drop(confint::check(data(), formula, options, HoldOut::Folds(10))?),
            Verb::Influence => drop(confint::influence(data(), formula, options, 5, false)?),
            Verb::Calibrate => {
                let predicted = Predicted::Point("x1".into());
                let options = CalibrateOptions {
                    actual: "y".into(),
                    predicted,
                    by: None,
                    level: Level::default(),
                    keep: Vec::new(),
                };
                confint::calibrate(data(), data(), &options)?;
            }
        }
        if self.verb != Verb::Fit {
            return Ok(Vec::new());
        }
        let analysis = confint::fit(data(), formula, options)?;
        let entries =
            if options.marginal { &analysis.marginal_effects } else { &analysis.coefficients };
        Ok(match (entries[0].quantile, entries[0].method) {
            (Some(_), _) => vec![analysis.fits[0].objective],
            (_, Method::Sandwich) => entries.iter().filter_map(|entry| entry.std_error).collect(),
            (_, Method::Profile) => entries.iter().filter_map(|entry| entry.lower).collect(),
            _ => entries.iter().filter_map(|entry| entry.estimate).collect(),
        })
    }

    fn commands(&self, confint: &Path, folder: &Path, formula: &str) -> Vec<Command> {
        let [data, page, model] = ["data.parquet", "page.html", "model.json"]
            .map(|name| folder.join(name).display().to_string());
        let options = process::arguments(&self.options);
        let command = |words: &[&str], options: &[String]| {
            let mut command = Command::new(confint);
            command.args(words).args(options).arg("--format=csv");
            command
        };
        match self.verb {
            Verb::Fit => vec![command(&["fit", &data, formula], &options)],
            Verb::Report => vec![command(&["fit", &data, formula, "--report", &page], &options)],
            Verb::Predict => vec![
                command(&["fit", &data, formula, "--save", &model], &options),
                command(&["predict", &model, &data], &[]),
            ],
            Verb::Check => vec![command(&["check", &data, formula], &options)],
            Verb::Influence => vec![command(&["influence", &data, formula], &options)],
            Verb::Calibrate => {
                vec![command(&["calibrate", &data, &data, "--actual=y", "--predicted=x1"], &[])]
            }
        }
    }

    fn peer(&self, data: &DataFrame, ours: &[f64]) -> Result<Timing> {
        let (table, task) = (confint::Table::from(data.clone()), self.peer.0);
        let mut x = vec![1.0; data.height()];
        for j in 1..TERMS {
            x.extend(table.numbers(&format!("x{j}"))?);
        }
        let given = match task {
            "linear_weighted" => table.numbers("w")?,
            "linear_cluster" => table.numbers("site")?,
            _ => vec![1.0; data.height()],
        };
        let timings = peers::run(
            task,
            [&x, &table.numbers(self.response)?, &given],
            &self.options.quantiles,
        )?;
        peers::fastest(timings, ours, 2e-3)
    }
}
