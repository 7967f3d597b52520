//! Influence as tables and a figure.

use ci_report::{Colour, Figure, Mark, Page, Panel, Table, list, number, percent};
use polars::prelude::DataFrame;

use super::{Fragility, InfluentialRow, TermFragility};
use crate::Report;
use crate::output::{column, frame_of, optional};

impl Fragility {
    /// The rows that it takes to overturn each term.
    pub fn table(&self) -> Table {
        let row = |term: &TermFragility| {
            let count = |count: Option<usize>, was_tried: bool| {
                count.map_or(if was_tried { "not found" } else { "" }.into(), |c| c.to_string())
            };
            let significant =
                term.significant.map_or(term.status.name(), |is| if is { "yes" } else { "no" });
            [
                term.term.clone(),
                optional(term.estimate),
                significant.into(),
                count(term.rows_to_flip_significance, term.significant.is_some()),
                count(term.rows_to_flip_sign, term.estimate.is_some_and(f64::is_finite)),
            ]
        };
        let header =
            ["term", "estimate", "significant", "rows to flip that", "rows to flip the sign"];
        Table::new(
            format!("What overturns each finding at {}", percent(self.summary.level)),
            &header,
        )
        .rows(self.terms.iter().map(row))
    }

    /// Each estimate as rows are removed, if the paths were traced.
    pub fn figure(&self) -> Option<Figure> {
        let panel = |term: &TermFragility| {
            let steps = || term.path.iter().map(|step| (step.removed as f64, step.interval));
            Panel::new(&term.term, "rows removed", "coefficient")
                .with(Mark::horizontal(0.0))
                .with(
                    Mark::band(steps().filter_map(|(at, i)| Some((at, i.lower?, i.upper?))))
                        .named(format!("{} sandwich interval", percent(self.summary.level))),
                )
                .with(
                    Mark::line(steps().filter_map(|(at, i)| Some((at, i.estimate?))))
                        .colour(Colour::BLACK)
                        .named("refitted estimate"),
                )
        };
        let panels: Vec<Panel> =
            self.terms.iter().filter(|term| term.path.len() > 1).map(panel).collect();
        let caption = "The rows that most support the sign go first, until it flips or a tenth of the data is gone.";
        (!panels.is_empty())
            .then(|| Figure::new("Estimates as rows are removed", panels).caption(caption))
    }
}

impl Report for Fragility {
    /// The terms, with their rows separated by spaces.
    fn frame(&self) -> DataFrame {
        let terms = &self.terms;
        let spaced =
            |rows: &[usize]| rows.iter().map(usize::to_string).collect::<Vec<_>>().join(" ");
        frame_of([
            column("term", terms, |term| term.term.clone()),
            column("status", terms, |term| term.status.name()),
            column("estimate", terms, |term| term.estimate),
            column("significant", terms, |term| term.significant),
            column("rows_to_flip_sign", terms, |term| {
                term.rows_to_flip_sign.map(|count| count as u64)
            }),
            column("rows_to_flip_significance", terms, |term| {
                term.rows_to_flip_significance.map(|count| count as u64)
            }),
            column("sign_rows", terms, |term| spaced(&term.sign_rows)),
            column("significance_rows", terms, |term| spaced(&term.significance_rows)),
        ])
    }

    fn page(&self) -> Page {
        let unit =
            if self.rows.iter().any(|row| row.cluster.is_some()) { "cluster" } else { "row" };
        let row = |row: &InfluentialRow| {
            let which = row.cluster.clone().unwrap_or_else(|| row.row.to_string());
            [
                row.term.clone(),
                which,
                number(row.leverage),
                row.change.map_or("no estimate".into(), number),
            ]
        };
        let top = Table::new(
            format!("The most influential {unit}s"),
            &["term", unit, "leverage", "change without it"],
        );
        let named =
            |rows: &[usize]| list(&rows.iter().map(usize::to_string).collect::<Vec<_>>(), 6) + " ";
        let overturned = self
            .terms
            .iter()
            .filter(|term| term.rows_to_flip_sign.or(term.rows_to_flip_significance).is_some());
        let sets = Table::new(
            "The rows to remove (--format json lists all)",
            &["term", "to flip significance", "to flip the sign"],
        )
        .rows(overturned.map(|term| {
            [term.term.clone(), named(&term.significance_rows), named(&term.sign_rows)]
        }));
        let page =
            Page::new(self.summary.title()).paragraph(self.summary.rows()).table(self.table());
        self.figure()
            .into_iter()
            .fold(page, Page::figure)
            .table(sets)
            .table(top.rows(self.rows.iter().map(row)))
            .notes(&self.notes)
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}
