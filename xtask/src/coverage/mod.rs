//! The coverage study: every method on simulated data, and the promises that the defaults keep.

mod bands;
mod intervals;
mod scenario;

use anyhow::{Result, ensure};
use ci_report::{Colour, Figure, Mark, Panel, Table, count, number};
use confint::Band;

use self::bands::Mean;
use self::intervals::{HESSIAN, METHODS, Record};
use self::scenario::{Kind, Scenario};
use crate::exhibit::{Exhibit, publish, share};

const SIZES: [usize; 3] = [30, 200, 2000];
/// Rows, and the most terms for which they still give slopes at quantile 0.95 an interval.
const AT_LIMIT: [(usize, usize); 3] = [(100, 11), (400, 18), (1000, 27)];

#[derive(clap::Args)]
pub struct Settings {
    /// Runs of each scenario in the coverage study
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u64).range(2..))]
    runs: u64,
    /// Only the scenarios whose label has this text, such as "clusters" or "n = 200,"
    #[arg(long, default_value = "", hide_default_value = true)]
    only: String,
}

/// Promises checked so far, and those broken by more than two standard errors.
#[derive(Default)]
struct Promises {
    checked: usize,
    broken: Vec<String>,
}

impl Promises {
    fn within(&mut self, label: &str, what: &str, found: Mean, (least, most): (f64, f64)) {
        self.checked += 1;
        if found.value + 2.0 * found.error < least || found.value - 2.0 * found.error > most {
            self.broken
                .push(format!("{label}: {what} is {:.3}, outside {least} to {most}.", found.value));
        }
    }

    fn check_default(&mut self, scenario: Scenario, records: &[Option<Record>], runs: u64) {
        let (Scenario { kind, rows, terms }, label) = (scenario, label("", scenario));
        let Some(default) = records[0] else { return };
        let rate = |value: f64, runs: f64, promised: f64| Mean {
            value,
            error: (promised * (1.0 - promised) / runs).sqrt(),
        };
        let range = match (kind, rows) {
            (_, 2000) => (0.94, 0.97),
            (Kind::SkewedMean, 30) => (0.88, 1.0),
            _ => (0.91, 1.0),
        };
        if default.given > 0 {
            let nearest = default.coverage.clamp(range.0, range.1);
            self.within(
                &label,
                "coverage",
                rate(default.coverage, default.given as f64, nearest),
                range,
            );
        }
        if rows > 30
            && !matches!(kind, Kind::RareLevel | Kind::RareEvents)
            && kind.quantile().is_none_or(|tau| tau == 0.5)
        {
            let most = if rows == 2000 { 0.01 } else { 0.05 };
            self.within(
                &label,
                "the share withheld",
                rate(default.withheld, runs as f64, most),
                (0.0, most),
            );
        }
        if let (Kind::Even | Kind::Logistic, 200, 3, Some(hessian)) =
            (kind, rows, terms, records[HESSIAN])
        {
            self.within(
                &label,
                "width over the Hessian's",
                Mean { value: default.width / hessian.width, error: 0.0 },
                (0.0, 1.1),
            );
        }
    }
}

fn label(study: &str, Scenario { kind, rows, terms }: Scenario) -> String {
    format!("{study}{}, n = {rows}, p = {terms}", kind.name())
}

impl Settings {
    fn scenarios(
        &self,
        study: &str,
        kinds: &[Kind],
        sizes: &[usize],
        terms: &[usize],
    ) -> Vec<Scenario> {
        let mut scenarios = Vec::new();
        for &kind in kinds {
            for &terms in if kind == Kind::SkewedMean { &[1] } else { terms } {
                scenarios.extend(sizes.iter().map(|&rows| Scenario { kind, rows, terms }));
            }
        }
        scenarios.retain(|&scenario| label(study, scenario).contains(&self.only));
        scenarios
    }
}

fn cells(scenario: Scenario) -> Vec<String> {
    vec![scenario.kind.name().into(), scenario.rows.to_string(), scenario.terms.to_string()]
}

pub fn run(settings: &Settings) -> Result<()> {
    let mut promises = Promises::default();
    let exhibit = Exhibit::new("Coverage study", "");
    let exhibit = coefficients(exhibit, settings, &mut promises)?;
    let exhibit = predictions(exhibit, settings, &mut promises)?;
    let Promises { checked, broken } = promises;

    let verdict = format!(
        "With {} a scenario, the defaults keep {} of {} within two standard errors.",
        count(settings.runs as usize, "run"),
        checked - broken.len(),
        count(checked, "promise"),
    );
    publish("coverage", vec![exhibit.finding(verdict).notes(&broken)])?;
    ensure!(broken.is_empty(), "the defaults broke {}", count(broken.len(), "promise"));
    Ok(())
}

fn coefficients(exhibit: Exhibit, settings: &Settings, promises: &mut Promises) -> Result<Exhibit> {
    let mut results = Vec::new();
    let at_limit = |(rows, terms)| settings.scenarios("", &[Kind::Tail], &[rows], &[terms]);
    let scenarios = settings.scenarios("", &Kind::ALL, &SIZES, &[3, 15]);
    for scenario in scenarios.into_iter().chain(AT_LIMIT.into_iter().flat_map(at_limit)) {
        eprintln!("{}", label("", scenario));
        let records = intervals::measure(scenario, settings.runs)?;
        promises.check_default(scenario, &records, settings.runs);
        results.push((scenario, records));
    }
    let table = |title: &str, show: fn(&Record) -> String| {
        let row = |(scenario, records): &(Scenario, [Option<Record>; 6])| {
            cells(*scenario)
                .into_iter()
                .chain(records.map(|record| record.as_ref().map_or(String::new(), show)))
        };
        Table::new(title, &[&["scenario", "n", "p"], &METHODS[..]].concat())
            .rows(results.iter().map(row))
    };
    let panel = |results: &[(Scenario, [Option<Record>; 6])]| {
        let first = results[0].0;
        let panel = Panel::new(
            format!("{}, p = {}", first.kind.name(), first.terms),
            "rows",
            "coverage, %",
        );
        let panel = panel
            .categories(results.iter().map(|(s, _)| s.rows.to_string()).collect())
            .with(Mark::horizontal(95.0).named("the level"));
        [1, 4, HESSIAN, 0].into_iter().fold(panel, |panel, method| {
            let enough = |record: &Record| record.given >= 100;
            let points = || {
                (0..).zip(results).filter_map(|(k, (_, records))| {
                    Some((f64::from(k), 100.0 * records[method].filter(enough)?.coverage))
                })
            };
            let colour = Colour::series([0, 3, 0, 1, 2][method]);
            panel
                .with(Mark::line(points()).colour(colour).named(METHODS[method]))
                .with(Mark::points(points()).colour(colour))
        })
    };
    let panels = results
        .chunk_by(|a, b| (a.0.kind, a.0.terms) == (b.0.kind, b.0.terms))
        .filter(|sizes| sizes.len() > 1)
        .map(panel)
        .collect();
    Ok(exhibit
        .figure(
            "coverage",
            Figure::new("Coverage of 95% intervals", panels)
                .caption("Of the intervals that were given, where there were at least 100."),
        )
        .table(
            "coverage",
            table("Coverage of the 95% intervals that were given", |r| {
                if r.given > 0 { share(r.coverage) } else { String::new() }
            }),
        )
        .table("coverage-withheld", table("Share withheld", |record| share(record.withheld)))
        .table(
            "coverage-width",
            table("Median width", |r| if r.given > 0 { number(r.width) } else { String::new() }),
        )
        .table(
            "coverage-time",
            table("Milliseconds on one thread, after the fit", |record| {
                format!("{:.2}", 1e3 * record.seconds)
            }),
        ))
}

fn predictions(exhibit: Exhibit, settings: &Settings, promises: &mut Promises) -> Result<Exhibit> {
    let mut bands = Table::new(
        "90% bands on new rows",
        &["scenario", "n", "p", "band", "coverage", "in the outer fifth of x", "width"],
    );
    let kinds = [
        Kind::Even,
        Kind::Uneven,
        Kind::Skewed,
        Kind::HeavyTailed,
        Kind::Autocorrelated,
        Kind::Overdispersed,
    ];
    for scenario in settings.scenarios("bands: ", &kinds, &SIZES[1..], &[3]) {
        let label = label("bands: ", scenario);
        eprintln!("{label}");
        let records = bands::measure(scenario, settings.runs)?;
        let [coverage, noisiest, _] = records[Band::default() as usize];
        promises.within(
            &label,
            "coverage",
            coverage,
            match scenario.kind {
                Kind::Autocorrelated => (0.87, 1.0),
                // Whole counts cannot be split at the edge of a band.
                Kind::Overdispersed => (0.89, 1.0),
                _ => (0.89, 0.93),
            },
        );
        if scenario.rows == 2000 {
            promises.within(&label, "coverage in the outer fifth", noisiest, (0.87, 1.0));
        }
        for (band, [coverage, noisiest, width]) in Band::ALL.into_iter().zip(records) {
            bands = bands.row(cells(scenario).into_iter().chain([
                band.to_string(),
                share(coverage.value),
                share(noisiest.value),
                number(width.value),
            ]));
        }
    }
    let mut tests = Table::new(
        "The test across quantiles, at 5%",
        &["scenario", "n", "p", "the effect", "rejections"],
    );
    for scenario in
        settings.scenarios("test: ", &[Kind::Even, Kind::Skewed, Kind::Median], &SIZES, &[3])
    {
        let (label, differs) = (label("test: ", scenario), scenario.kind == Kind::Median);
        eprintln!("{label}");
        let rejections = bands::rejections(scenario, settings.runs)?;
        if !differs {
            promises.within(&label, "the share rejected", rejections, (0.0, 0.05));
        }
        tests = tests.row(cells(scenario).into_iter().chain([
            if differs { "differs" } else { "is constant" }.into(),
            share(rejections.value),
        ]));
    }
    Ok(exhibit.table("coverage-bands", bands).table("coverage-test", tests))
}
