//! How the bands do on weeks that they have not seen, and whether drift explains their misses.

use anyhow::Result;
use ci_inference::{Linear, Model, faer::Mat};
use ci_report::{Colour, Figure, Mark, Panel, Table, number};
use confint::data::{BLANK, Column};
use confint::polars::prelude::{self as polars, DataFrame};
use confint::{Band, BandRecord, Check, HoldOut, Level, Options};

use super::{FORMULA, Marketing};
use crate::exhibit::{Exhibit, share};

const LEVEL: f64 = 0.9;
const DRIFTING: &str = "Stout";
const CAMPAIGNS: [&str; 2] = ["NewspaperInserts", "Website_Campaign"];
/// A trend needs this many past weeks; before that, departures are from the past mean.
const LEAST_PAST: usize = 10;
const WIDEST: usize = 10;
const RAW: usize = Band::Quantile as usize;
const CALIBRATED: usize = Band::ConformalQuantile as usize;

pub(super) fn check(
    table: &confint::Table,
    formula: &str,
    ordered: bool,
    hold_out: HoldOut,
) -> Result<Check> {
    let options = Options { level: Level::new(LEVEL)?, ordered, ..Options::default() };
    Ok(confint::check(table.clone(), formula, &options, hold_out)?)
}

fn cells(test: &str, record: &BandRecord) -> [String; 6] {
    let interval = format!("[{}, {}]", share(record.coverage_lower), share(record.coverage_upper));
    [
        test.into(),
        record.band.to_string(),
        share(record.coverage),
        interval,
        number(record.mean_width),
        number(record.interval_score),
    ]
}

pub(super) fn add(exhibit: Exhibit, marketing: &Marketing) -> Result<Exhibit> {
    let each = |table, formula, ordered| check(table, formula, ordered, HoldOut::Each);
    let (left_out, forward) =
        (each(&marketing.table, FORMULA, false)?, each(&marketing.table, FORMULA, true)?);
    let tests = [("left out", &left_out), ("forward", &forward)];
    let header = |first| [first, "band", "coverage", "its interval", "width", "interval score"];
    let rows = tests
        .iter()
        .flat_map(|(test, check)| check.bands.iter().map(move |record| cells(test, record)));

    let (one, all) =
        (detrended(marketing, |name| name == DRIFTING)?, detrended(marketing, |_| true)?);
    let without = format!("{FORMULA} - {DRIFTING}");
    let remedies = [
        ("as recorded", forward.clone()),
        ("Stout detrended", each(&one, FORMULA, true)?),
        ("all detrended", each(&all, FORMULA, true)?),
        ("Stout left out", each(&marketing.table, &without, true)?),
    ];
    let remedy_rows = remedies
        .iter()
        .flat_map(|(name, check)| [RAW, CALIBRATED].map(|band| cells(name, &check.bands[band])));
    let held = |check: &Check, band: usize| share(check.bands[band].coverage);
    let is_mended = remedies[1..3]
        .iter()
        .any(|(_, check)| check.bands[RAW].coverage > forward.bands[RAW].coverage_upper);

    Ok(exhibit
        .table("marketing-bands", Table::new("90% bands on unseen weeks; a lower score is better", &header("weeks")).rows(rows))
        .finding(format!(
            "The raw 5-95% band holds {} of left-out weeks and {} of future ones. Calibrated, it holds {} and {}.",
            held(&left_out, RAW), held(&forward, RAW), held(&left_out, CALIBRATED), held(&forward, CALIBRATED),
        ))
        .figure("marketing-bands", comparison(&tests))
        .figure("marketing-forward", forward.figure().caption("Each week is predicted from the weeks before it."))
        .table("marketing-drift", Table::new("Forward bands, with departures from each column's past trend", &header("columns")).rows(remedy_rows))
        .finding(format!(
            "With {DRIFTING} detrended the raw band holds {} of future weeks, and with every column detrended {}, against {}: {}.",
            held(&remedies[1].1, RAW), held(&remedies[2].1, RAW), held(&forward, RAW),
            if is_mended { "a gain beyond chance, so drift explains some misses" } else { "no gain beyond chance, so nothing shows that drift causes the misses" },
        ))
        .finding(widest_weeks(marketing, &left_out.bands[CALIBRATED])?))
}

fn comparison(tests: &[(&str, &Check)]) -> Figure {
    let panel = |title: &str, unit: &str, value: fn(&BandRecord) -> f64| {
        let panel = Panel::new(title, "", unit).categories(vec!["raw".into(), "calibrated".into()]);
        tests.iter().enumerate().fold(panel, |panel, (k, (name, check))| {
            let records = || {
                [(0.0, RAW), (1.0, CALIBRATED)]
                    .map(|(at, band)| (at + 0.2 * k as f64 - 0.1, &check.bands[band]))
                    .into_iter()
            };
            let spans = records()
                .filter(|_| title == "Coverage")
                .map(|(at, r)| (at, 100.0 * r.coverage_lower, 100.0 * r.coverage_upper));
            let points =
                Mark::points(records().map(|(at, record)| (at, value(record)))).named(*name);
            panel
                .with(Mark::whiskers(spans).colour(Colour::series(k)))
                .with(points.colour(Colour::series(k)))
        })
    };
    let panels = vec![
        panel("Coverage", "% of weeks", |record| 100.0 * record.coverage)
            .with(Mark::horizontal(100.0 * LEVEL).named("the level")),
        panel("Mean width", "sales", |record| record.mean_width).with(Mark::horizontal(0.0)),
        panel("Interval score", "sales", |record| record.interval_score)
            .with(Mark::horizontal(0.0)),
    ];
    Figure::new("The quantile band on unseen weeks, raw and calibrated", panels)
}

/// Each value less the straight line through the values before it.
fn departures(values: &[f64]) -> Result<Vec<f64>> {
    let departure = |week: usize| {
        let trend = Mat::from_fn(week, 2, |i, j| if j == 0 { 1.0 } else { i as f64 - week as f64 });
        let expected = match week {
            0 => values[0],
            1..LEAST_PAST => values[..week].iter().sum::<f64>() / week as f64,
            _ => Linear.fit(trend.as_ref(), &values[..week])?.solution().values()[0],
        };
        Ok(values[week] - expected)
    };
    (0..values.len()).map(departure).collect()
}

fn detrended(marketing: &Marketing, applies: impl Fn(&str) -> bool) -> Result<confint::Table> {
    let column = |name: &str| {
        Ok(match marketing.sample.rows.column(name)? {
            Column::Numbers(values) if applies(name) && !FORMULA.starts_with(name) => {
                polars::Column::new(name.into(), departures(values)?)
            }
            Column::Numbers(values) => polars::Column::new(name.into(), &values[..]),
            Column::Text { levels, codes } => polars::Column::new(
                name.into(),
                codes.iter().flatten().map(|&code| &*levels[code as usize]).collect::<Vec<_>>(),
            ),
        })
    };
    Ok(DataFrame::new_infer_height(
        marketing.table.names().into_iter().map(column).collect::<Result<_>>()?,
    )?
    .into())
}

fn widest_weeks(marketing: &Marketing, record: &BandRecord) -> Result<String> {
    let mut has_campaign = vec![false; marketing.sales.len()];
    for name in CAMPAIGNS {
        let (levels, codes) = marketing.sample.rows.column(name)?.clone().into_levels();
        has_campaign
            .iter_mut()
            .zip(codes.iter().flatten())
            .for_each(|(has, &code)| *has |= levels[code as usize] != BLANK);
    }
    let mut weeks: Vec<(f64, bool)> = record
        .held_out
        .iter()
        .map(|week| week.bounds.1 - week.bounds.0)
        .zip(has_campaign)
        .collect();
    weeks.sort_by(|a, b| b.0.total_cmp(&a.0));
    let campaigns = |weeks: &[(f64, bool)]| weeks.iter().filter(|week| week.1).count();
    let mean = |has: bool| {
        let widths: Vec<f64> =
            weeks.iter().filter(|week| week.1 == has).map(|week| week.0).collect();
        number(widths.iter().sum::<f64>() / widths.len() as f64)
    };
    Ok(format!(
        "Of the {WIDEST} widest calibrated bands, {} in weeks with a rare campaign, which are {} of {}. The mean width is {} in those weeks and {} in the others.",
        match campaigns(&weeks[..WIDEST.min(weeks.len())]) {
            1 => "1 falls".into(),
            count => format!("{count} fall"),
        },
        campaigns(&weeks),
        weeks.len(),
        mean(true),
        mean(false),
    ))
}
