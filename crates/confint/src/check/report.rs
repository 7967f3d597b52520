//! A check as tables and figures.

use ci_inference::band::HeldOut;
use ci_report::{Colour, Figure, Mark, Page, Panel, Table, percent};
use polars::prelude::DataFrame;

use super::{BandRecord, Check};
use crate::Report;
use crate::output::{column, frame_of, shown, thinned};

impl Check {
    /// The record of each band, or the calibration of a logistic model.
    pub fn table(&self) -> Table {
        let bands = format!("{} bands on held-out rows", percent(self.summary.level));
        shown(
            if self.bands.is_empty() {
                "Predicted and observed rates on held-out rows"
            } else {
                &bands
            },
            &self.frame(),
        )
    }

    /// Each band against the held-out rows, or the calibration curve.
    pub fn figure(&self) -> Figure {
        if self.bands.is_empty() {
            let bins = || self.calibration.iter();
            let panel = Panel::new("", "predicted probability", "observed rate")
                .with(
                    Mark::line(bins().map(|bin| (bin.predicted, bin.predicted)))
                        .colour(Colour::GREY)
                        .dotted()
                        .named("perfect calibration"),
                )
                .with(
                    Mark::whiskers(bins().map(|bin| (bin.predicted, bin.lower, bin.upper)))
                        .named(format!("{} interval", percent(self.summary.level))),
                )
                .with(
                    Mark::points(bins().map(|bin| (bin.predicted, bin.observed)))
                        .named("observed rate"),
                );
            return Figure::new("Calibration on held-out rows", vec![panel]);
        }
        let panel = |record: &BandRecord| {
            let mut rows: Vec<(f64, &HeldOut)> = thinned(record.held_out.len())
                .map(|i| (self.places.0[i], &record.held_out[i]))
                .collect();
            rows.sort_by(|a, b| a.0.total_cmp(&b.0));
            let points = |is_held| {
                Mark::points(
                    rows.iter()
                        .filter(|(_, one)| one.is_held() == is_held)
                        .map(|(at, one)| (*at, one.actual)),
                )
            };
            Panel::new(
                format!("{}: held {:.1}%", record.band, 100.0 * record.coverage),
                self.places.1,
                &self.response,
            )
            .with(
                Mark::band(rows.iter().map(|(at, one)| (*at, one.bounds.0, one.bounds.1)))
                    .named(format!("{} band", percent(self.summary.level))),
            )
            .with(points(true).colour(Colour::GREY).named("held"))
            .with(points(false).colour(Colour::series(1)).named("missed"))
        };
        Figure::new("Bands against held-out rows", self.bands.iter().map(panel).collect()).stacked()
    }
}

impl Report for Check {
    fn frame(&self) -> DataFrame {
        let (bands, bins) = (&self.bands, &self.calibration);
        if bands.is_empty() {
            return frame_of([
                column("bin", bins, |bin| bin.bin as u64),
                column("rows", bins, |bin| bin.rows as u64),
                column("predicted", bins, |bin| bin.predicted),
                column("observed", bins, |bin| bin.observed),
                column("lower", bins, |bin| bin.lower),
                column("upper", bins, |bin| bin.upper),
            ]);
        }
        frame_of([
            column("band", bands, |band| band.band.to_string()),
            column("rows", bands, |band| band.rows as u64),
            column("coverage", bands, |band| band.coverage),
            column("coverage_lower", bands, |band| band.coverage_lower),
            column("coverage_upper", bands, |band| band.coverage_upper),
            column("worst_slice_coverage", bands, |band| band.worst_slice_coverage),
            column("mean_width", bands, |band| band.mean_width),
            column("interval_score", bands, |band| band.interval_score),
        ])
    }

    fn page(&self) -> Page {
        Page::new(self.summary.title())
            .paragraph(self.summary.rows())
            .table(self.table())
            .notes(&self.notes)
            .figure(self.figure())
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}
