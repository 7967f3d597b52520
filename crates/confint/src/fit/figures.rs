//! An analysis as figures.

use ci_report::{Colour, Figure, Forest, ForestRow, Mark, Panel, Whisker, percent};

use super::{Analysis, Draws, Entry};
use crate::Method;
use crate::saved::most_central;

const MOST_PANELS: usize = 120;

fn grid(title: String, panels: impl Iterator<Item = Panel>) -> Option<Figure> {
    let mut panels: Vec<Panel> = panels.take(MOST_PANELS + 1).collect();
    let more = if panels.len() > MOST_PANELS {
        format!("Only the first {MOST_PANELS} terms are drawn.")
    } else {
        String::new()
    };
    panels.truncate(MOST_PANELS);
    (!panels.is_empty()).then(|| Figure::new(title, panels).caption(more))
}

impl Analysis {
    fn no_effect(&self) -> (f64, &'static str) {
        if self.exponentiated { (1.0, "ratio") } else { (0.0, "coefficient") }
    }

    /// The methods side by side for each term: one plot for each quantile.
    pub fn forests(&self) -> Vec<Forest> {
        let methods: Vec<String> = self.methods().iter().map(Method::to_string).collect();
        let whisker = |entry: &Entry| match entry.bounds() {
            Some((lower, upper)) => Whisker::Bounds(lower, upper),
            None => Whisker::Absent(entry.status.name().replace('_', " ")),
        };
        let row = |entries: &[Entry]| ForestRow {
            name: entries[0].term.clone(),
            estimate: entries[0].estimate,
            whiskers: entries.iter().map(whisker).collect(),
        };
        let forest = |entries: &[Entry]| {
            let at = entries[0]
                .quantile
                .map_or(String::new(), |quantile| format!(" at quantile {quantile}"));
            let title = format!("Estimates and {} intervals{at}", percent(self.summary.level));
            let series: Vec<&str> = methods.iter().map(String::as_str).collect();
            Forest::new(
                title,
                &series,
                self.no_effect().0,
                entries.chunks(methods.len()).map(row).collect(),
            )
        };
        self.coefficients
            .chunk_by(|a, b| a.quantile == b.quantile)
            .filter(|e| e[0].method != Method::None)
            .map(forest)
            .collect()
    }

    /// The replicates of each term that `is_shown`, with every method's interval. A quantile model
    /// shows its most central quantile.
    pub fn histograms(&self, is_shown: impl Fn(&str) -> bool) -> Option<Figure> {
        let quantiles: Vec<f64> = self.fits.iter().filter_map(|fit| fit.quantile).collect();
        let quantile = self.fits[most_central(&quantiles)].quantile;
        let panel = |draws: &Draws| {
            let values: Vec<f64> = draws.values.iter().filter_map(|value| value.finite()).collect();
            let entries: Vec<&Entry> = self
                .coefficients
                .iter()
                .filter(|e| e.term == draws.term && e.quantile == quantile)
                .collect();
            let estimate = entries[0].estimate.filter(|estimate| estimate.is_finite())?;
            let panel = Panel::new(&draws.term, self.no_effect().1, "replicates")
                .with(Mark::histogram(&values).named("replicates"))
                .with(Mark::vertical([estimate]).colour(Colour::BLACK).named("estimate"));
            Some(entries.iter().enumerate().fold(panel, |panel, (k, entry)| {
                let bounds = [entry.lower, entry.upper]
                    .into_iter()
                    .flatten()
                    .filter(|bound| bound.is_finite());
                let mark = Mark::vertical(bounds).colour(Colour::series(k)).named(format!(
                    "{} {}",
                    entry.method,
                    percent(self.summary.level)
                ));
                panel.with(if k > 0 { mark.dotted() } else { mark })
            }))
        };
        let at = quantile.map_or(String::new(), |quantile| format!(" at quantile {quantile}"));
        let shown =
            self.draws.iter().filter(|draws| draws.quantile == quantile && is_shown(&draws.term));
        grid(format!("Bootstrap replicates{at}"), shown.filter_map(panel))
    }

    /// Each coefficient across the quantiles, with the first method's intervals.
    pub fn paths(&self) -> Option<Figure> {
        let (method, (null, what)) = (self.coefficients[0].method, self.no_effect());
        let entries: Vec<&Entry> =
            self.coefficients.iter().filter(|entry| entry.method == method).collect();
        let terms = entries.len() / self.fits.len();
        let panel = |t: usize| {
            let path = || entries[t..].iter().step_by(terms);
            let point = |entry: &&Entry| entry.quantile.zip(entry.estimate);
            let spans =
                path().filter_map(|entry| Some((entry.quantile?, entry.lower?, entry.upper?)));
            let withheld = path().filter(|entry| entry.lower.is_none() && method != Method::None);
            Panel::new(&entries[t].term, "quantile", what)
                .with(Mark::horizontal(null))
                .with(
                    Mark::whiskers(spans)
                        .named(format!("{method} {} interval", percent(self.summary.level))),
                )
                .with(Mark::line(path().filter_map(point)).colour(Colour::BLACK).named("estimate"))
                .with(Mark::points(path().filter_map(point)))
                .with(
                    Mark::points(withheld.filter_map(point))
                        .colour(Colour::series(1))
                        .named("no interval (too few rows, or tied)"),
                )
        };
        grid(
            "Coefficients across quantiles".into(),
            (0..terms).filter(|_| self.fits.len() > 1).map(panel),
        )
    }
}
