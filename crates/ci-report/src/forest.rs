//! Intervals side by side, one term a row.

use crate::svg::{GRID, Heading, Svg};
use crate::{Colour, Mark, number};

const WIDTH: f64 = 860.0;
const CENTRE: f64 = 445.0;
const REACH: f64 = 190.0;
const LINE: f64 = 15.0;

/// One series' interval for one row.
#[derive(Clone, Debug)]
pub enum Whisker {
    /// Its bounds, which may be infinite.
    Bounds(f64, f64),
    /// Why it has none.
    Absent(String),
}

/// One term of a [`Forest`].
#[derive(Clone, Debug)]
pub struct ForestRow {
    /// Its name.
    pub name: String,
    /// Its estimate, if there is one.
    pub estimate: Option<f64>,
    /// One for each series.
    pub whiskers: Vec<Whisker>,
}

/// A forest plot. Each row has its own scale, since terms come in different units; all share the
/// line of no effect.
#[derive(Clone, Debug)]
pub struct Forest {
    title: String,
    caption: String,
    null: f64,
    legend: Vec<Mark>,
    rows: Vec<ForestRow>,
}

impl Forest {
    /// A plot of the named `series`, in which the value `null` means no effect.
    pub fn new(title: impl Into<String>, series: &[&str], null: f64, rows: Vec<ForestRow>) -> Self {
        let entry =
            |(k, name): (usize, &&str)| Mark::line([]).named(*name).colour(Colour::series(k));
        let caption = format!(
            "Each row has its own scale. An interval that crosses the line cannot be told from {null}."
        );
        Self {
            title: title.into(),
            caption,
            null,
            legend: series.iter().enumerate().map(entry).collect(),
            rows,
        }
    }

    fn heading(&self) -> Heading<'_> {
        Heading { title: &self.title, caption: &self.caption, legend: self.legend.iter().collect() }
    }

    /// The plot as one SVG file.
    pub fn svg(&self) -> String {
        let (body, height) = self.draw();
        self.heading().svg(&body, (WIDTH, height))
    }

    pub(crate) fn html(&self) -> String {
        let (body, height) = self.draw();
        self.heading().html("scroll", &body.document((WIDTH, height), &self.title))
    }

    fn draw(&self) -> (Svg, f64) {
        let (mut svg, mut y) = (Svg::default(), 20.0);
        svg.text((CENTRE, 14.0), &self.null.to_string(), REACH, r#"text-anchor="middle""#);
        for row in &self.rows {
            svg.line((12.0, y), (WIDTH - 12.0, y), GRID, 1.0);
            svg.place((0.0, y + 4.0), &self.draw_row(row));
            y += 8.0 + LINE * row.whiskers.len().max(1) as f64;
        }
        svg.line((CENTRE, 20.0), (CENTRE, y), "#666", 1.0);
        (svg, y + 4.0)
    }

    fn draw_row(&self, row: &ForestRow) -> Svg {
        let mut svg = Svg::default();
        svg.text(
            (12.0, 4.0 + LINE * row.whiskers.len().max(1) as f64 / 2.0),
            &row.name,
            CENTRE - REACH - 24.0,
            "",
        );
        let ends = row
            .whiskers
            .iter()
            .flat_map(|w| if let Whisker::Bounds(a, b) = *w { [a, b] } else { [self.null; 2] });
        let distances = ends.chain(row.estimate).map(|end| (end - self.null).abs());
        let scale =
            distances.filter(|distance| distance.is_finite()).fold(f64::MIN_POSITIVE, f64::max);
        let at = |value: f64| CENTRE + REACH * (0.9 * (value - self.null) / scale).clamp(-1.0, 1.0);
        for (k, whisker) in row.whiskers.iter().enumerate() {
            let (y, colour) = (LINE * (k as f64 + 0.5), Colour::series(k).0);
            let label = match *whisker {
                Whisker::Absent(ref reason) => reason.clone(),
                Whisker::Bounds(lower, upper) => {
                    svg.line((at(lower), y), (at(upper), y), colour, 2.5);
                    for (end, back) in
                        [(lower, 6.0), (upper, -6.0)].into_iter().filter(|end| end.0.is_infinite())
                    {
                        let tip = at(end);
                        svg.path(
                            [(tip + back, y - 4.0), (tip, y), (tip + back, y + 4.0)],
                            &format!(r#"fill="{colour}""#),
                        );
                    }
                    // An estimate alone would sit at the end of its own scale, like a sure effect.
                    if let Some(estimate) = row.estimate.filter(|estimate| estimate.is_finite()) {
                        svg.circle((at(estimate), y), 3.2, colour);
                    }
                    format!("{} to {}", number(lower), number(upper))
                }
            };
            svg.text(
                (CENTRE + REACH + 16.0, y + 4.0),
                &label,
                200.0,
                &format!(r#"fill="{colour}" font-size="11""#),
            );
        }
        svg
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_estimate_with_an_interval_is_drawn() {
        let dots = |whisker| {
            let row = ForestRow { name: "x".into(), estimate: Some(2.0), whiskers: vec![whisker] };
            Forest::new("", &["bootstrap"], 0.0, vec![row]).svg().matches("<circle").count()
        };
        assert_eq!(dots(Whisker::Bounds(1.0, 3.0)), 1);
        assert_eq!(dots(Whisker::Absent("too few rows".into())), 0);
    }
}
