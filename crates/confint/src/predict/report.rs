//! Predictions as a figure, a frame and a page.

use std::collections::HashMap;

use ci_linalg::task_columns;
use ci_report::{Colour, Figure, Mark, Page, Panel, percent};
use polars::prelude::{ChunkCompareEq, DataFrame, IntoColumn};
use rayon::prelude::*;

use super::{EXTRAPOLATED, FIELDS, Prediction, Predictions, QUANTILES};
use crate::Report;
use crate::output::{frame_of, shown, thinned};

impl Predictions {
    /// The bands against the predictions, with the response if the new rows have it.
    pub fn figure(&self) -> Figure {
        let all =
            thinned(self.predictions.len()).map(|i| Prediction::at(&self.predictions.cells, i));
        let mut rows: Vec<Prediction> = all.collect();
        let actuals: HashMap<usize, f64> =
            rows.iter().zip(&self.actuals).filter_map(|(row, &y)| Some((row.row, y?))).collect();
        rows.retain(|row| row.prediction.is_some());
        rows.sort_by(|a, b| {
            a.prediction.partial_cmp(&b.prediction).expect("predictions are not NaN")
        });
        let ranked = || (1..).map(f64::from).zip(&rows);
        let level = percent(self.level);
        let outside = ranked().filter(|(_, row)| row.extrapolated == Some(true));
        let panel =
            Panel::new("", "rows, from the lowest prediction to the highest", &self.response)
                .with(
                    Mark::band(ranked().filter_map(|(k, row)| Some((k, row.lower?, row.upper?))))
                        .named(format!("{level} band for a new observation")),
                )
                .with(
                    Mark::whiskers(
                        ranked().filter_map(|(k, row)| Some((k, row.mean_lower?, row.mean_upper?))),
                    )
                    .colour(Colour::series(2))
                    .named(format!("{level} interval for the true value")),
                )
                .with(
                    Mark::points(
                        ranked().filter_map(|(k, row)| Some((k, *actuals.get(&row.row)?))),
                    )
                    .colour(Colour::GREY)
                    .named("actual"),
                )
                .with(
                    Mark::line(ranked().filter_map(|(k, row)| Some((k, row.prediction?))))
                        .colour(Colour::BLACK)
                        .named("prediction"),
                )
                .with(
                    Mark::points(outside.filter_map(|(k, row)| Some((k, row.prediction?))))
                        .colour(Colour::series(1))
                        .named("outside the training range"),
                );
        Figure::new("Predictions and their bands", vec![panel])
    }
}

impl Report for Predictions {
    fn frame(&self) -> DataFrame {
        let cells = &self.predictions.cells;
        let own = FIELDS[1..=QUANTILES].iter().map(|name| name.to_string());
        let names: Vec<String> =
            own.chain(self.quantiles.iter().map(|tau| format!("quantile_{tau}"))).collect();
        let column = |(place, name): (usize, &String)| match cells.column(name, place) {
            flags if place == EXTRAPOLATED => {
                flags.f64().expect("they are numbers").equal(1.0).into_column()
            }
            column => column,
        };
        let columns = names.par_iter().with_min_len(task_columns(self.predictions.len()));
        frame_of(cells.leading_columns().chain(columns.enumerate().map(column).collect::<Vec<_>>()))
    }

    fn page(&self) -> Page {
        let table = shown(&format!("With {} intervals", percent(self.level)), &self.frame());
        Page::new(format!("Predictions: {}", self.formula))
            .figure(self.figure())
            .table(table)
            .notes(&self.notes)
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}
