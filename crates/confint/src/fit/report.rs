//! An analysis as tables.

use ci_inference::Status;
use ci_report::{Page, Table, number, percent};
use polars::prelude::DataFrame;

use super::{Analysis, Draws, Entry};
use crate::output::{column, csv, frame_of, optional};
use crate::{Method, Report};

/// A report draws a forest plot for each quantile, up to this many.
const MOST_FORESTS: usize = 9;

impl Analysis {
    /// The replicates, one a row. A term that a replicate cannot estimate is null there.
    pub fn draws_frame(&self) -> DataFrame {
        let of = |draws: &Draws| {
            let name = draws
                .quantile
                .map_or(draws.term.clone(), |quantile| format!("{} @ {quantile}", draws.term));
            column(&name, &draws.values, |value| value.limit())
        };
        frame_of(self.draws.iter().map(of))
    }

    /// The [`draws_frame`](Self::draws_frame) as CSV.
    pub fn draws_csv(&self) -> String {
        csv(&self.draws_frame())
    }

    pub(super) fn methods(&self) -> Vec<Method> {
        let first = &self.coefficients[0];
        let same = |entry: &&Entry| entry.term == first.term && entry.quantile == first.quantile;
        self.coefficients.iter().take_while(same).map(|entry| entry.method).collect()
    }

    /// The coefficients, with the methods side by side: one table for each quantile.
    pub fn tables(&self) -> Vec<Table> {
        self.tables_of(
            if self.exponentiated { "Ratios" } else { "Coefficients" },
            &self.coefficients,
        )
    }

    fn tables_of(&self, title: &str, entries: &[Entry]) -> Vec<Table> {
        let (methods, level) = (self.methods(), percent(self.summary.level));
        let mut header = vec!["term".to_string(), "estimate".into()];
        for method in &methods {
            header.extend(match method {
                Method::None => vec!["status".into()],
                _ => vec![format!("{method} {level}"), "se".into(), "p".into()],
            });
        }
        let row = |entries: &[Entry]| {
            let cells = |entry: &Entry| {
                [
                    interval(entry),
                    optional(entry.std_error),
                    entry.p_value.map_or(String::new(), p_value),
                ]
            };
            [entries[0].term.clone(), optional(entries[0].estimate)]
                .into_iter()
                .chain(entries.iter().flat_map(cells))
                .collect::<Vec<_>>()
        };
        let table = |entries: &[Entry]| {
            let at = entries[0]
                .quantile
                .map_or(String::new(), |quantile| format!("at quantile {quantile}"));
            Table::new(title, &header).subtitled(&at).rows(entries.chunks(methods.len()).map(row))
        };
        entries.chunk_by(|a, b| a.quantile == b.quantile).map(table).collect()
    }

    /// Whether each effect differs across the quantiles, if that was tested.
    pub fn quantile_test_table(&self) -> Option<Table> {
        let row = |test: &super::QuantileTest| {
            let quantiles: Vec<String> = test.quantiles.iter().map(f64::to_string).collect();
            [
                test.term.clone(),
                test.p_value.map_or("untested".into(), p_value),
                ci_report::list(&quantiles, 9) + " ",
            ]
        };
        let table = Table::new(
            "Does the effect differ across quantiles?",
            &["term", "p", "quantiles compared"],
        );
        (!self.quantile_tests.is_empty()).then(|| table.rows(self.quantile_tests.iter().map(row)))
    }
}

fn interval(entry: &Entry) -> String {
    match entry.bounds() {
        Some((lower, upper)) => format!("[{}, {}]", number(lower), number(upper)),
        None if entry.status == Status::Ok => String::new(),
        None => entry.status.name().into(),
    }
}

fn p_value(p: f64) -> String {
    match p {
        0.001.. => format!("{p:.3}"),
        1e-300.. => format!("{p:.0e}"),
        _ => "<1e-300".into(),
    }
}

impl Report for Analysis {
    /// The coefficients, then any marginal effects, which a `kind` column then tells apart.
    fn frame(&self) -> DataFrame {
        let all: Vec<(usize, &Entry)> =
            self.coefficients.iter().chain(&self.marginal_effects).enumerate().collect();
        let numbers =
            |name, of: fn(&Entry) -> Option<f64>| column(name, &all, |(_, entry)| of(entry));
        let mut columns = vec![
            column("term", &all, |(_, entry)| entry.term.clone()),
            numbers("quantile", |entry| entry.quantile),
            column("method", &all, |(_, entry)| entry.method.to_string()),
            column("status", &all, |(_, entry)| entry.status.name()),
            numbers("estimate", |entry| entry.estimate),
            numbers("std_error", |entry| entry.std_error),
            numbers("lower", |entry| entry.lower),
            numbers("upper", |entry| entry.upper),
            numbers("p_value", |entry| entry.p_value),
            column("replicates_used", &all, |(_, entry)| {
                entry.replicates.map(|counts| counts.replicates_used as u64)
            }),
            numbers("monte_carlo_error", |entry| entry.replicates?.monte_carlo_error),
        ];
        let kind = |&(place, _): &(usize, &Entry)| {
            if place < self.coefficients.len() { "coefficient" } else { "marginal_effect" }
        };
        columns.extend((!self.marginal_effects.is_empty()).then(|| column("kind", &all, kind)));
        columns.extend(
            self.summary.event.as_ref().map(|event| column("event", &all, |_| event.clone())),
        );
        frame_of(columns)
    }

    fn page(&self) -> Page {
        let effects = self.tables_of("Average marginal effects", &self.marginal_effects);
        let tables = self.tables().into_iter().chain(self.quantile_test_table()).chain(effects);
        let page = tables
            .fold(Page::new(self.summary.title()).paragraph(self.summary.rows()), Page::table)
            .notes(&self.notes);
        let page = self.paths().into_iter().fold(page, Page::figure);
        let forests = self.forests().into_iter().filter(|_| self.fits.len() <= MOST_FORESTS);
        self.histograms(|_| true).into_iter().fold(forests.fold(page, Page::forest), Page::figure)
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}
