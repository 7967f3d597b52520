//! One pair of axes.

use crate::Mark;
use crate::axis::Axis;
use crate::svg::{CHARACTER, GRID, Svg};

/// Marks on a pair of labelled axes, which grow to hold them.
#[derive(Clone, Debug)]
pub struct Panel {
    pub(crate) title: String,
    x_label: String,
    y_label: String,
    pub(crate) categories: Vec<String>,
    pub(crate) marks: Vec<Mark>,
}

impl Panel {
    /// An empty panel.
    pub fn new(
        title: impl Into<String>,
        x_label: impl Into<String>,
        y_label: impl Into<String>,
    ) -> Self {
        let (title, x_label, y_label) = (title.into(), x_label.into(), y_label.into());
        Self { title, x_label, y_label, categories: Vec::new(), marks: Vec::new() }
    }

    /// Adds a mark, over the earlier ones.
    pub fn with(mut self, mark: Mark) -> Self {
        self.marks.extend((!mark.is_empty()).then_some(mark));
        self
    }

    /// Names the places 0, 1, 2 and so on of the x axis.
    pub fn categories(self, categories: Vec<String>) -> Self {
        Self { categories, ..self }
    }

    pub(crate) fn draw(&self, (width, height): (f64, f64)) -> Svg {
        const CENTRED: &str = r#"text-anchor="middle""#;
        let (mut svg, top) = (Svg::default(), if self.title.is_empty() { 8.0 } else { 26.0 });
        let y = Axis::holding(self.marks.iter().flat_map(Mark::ys), height - 40.0, top);
        let y_ticks = y.ticks(24.0);
        let left = 28.0
            + CHARACTER * y_ticks.iter().map(|(_, label)| label.len()).fold(3, usize::max) as f64;
        let named = self.categories.len() as f64;
        let ends = [-0.4, named - 0.6].into_iter().filter(|_| named > 0.0);
        let x = Axis::holding(self.marks.iter().flat_map(Mark::xs).chain(ends), left, width - 16.0);
        let longest = x.ticks(40.0).iter().map(|(_, label)| label.len()).max().unwrap_or(0) as f64;
        let (x_ticks, room) = match self.categories.is_empty() {
            true => (x.ticks((CHARACTER * longest + 8.0).max(width / 12.0).max(36.0)), width),
            false => {
                ((0..).map(f64::from).zip(self.categories.clone()).collect(), x.at(1.0) - x.at(0.0))
            }
        };
        for (value, label) in &y_ticks {
            svg.line((x.from, y.at(*value)), (x.to, y.at(*value)), GRID, 1.0);
            svg.text(
                (x.from - 5.0, y.at(*value) + 4.0),
                label,
                width,
                r#"text-anchor="end" font-size="11""#,
            );
        }
        for (value, label) in &x_ticks {
            svg.line((x.at(*value), y.from), (x.at(*value), y.from + 4.0), "#888", 1.0);
            let room = if named == 1.0 { width } else { room };
            svg.text(
                (x.at(*value), y.from + 16.0),
                label,
                room,
                r#"text-anchor="middle" font-size="11""#,
            );
        }
        self.marks.iter().for_each(|mark| mark.draw(&mut svg, &x, &y));
        svg.path(
            [(x.from, y.to), (x.from, y.from), (x.to, y.from)],
            r##"fill="none" stroke="#888""##,
        );
        svg.text((x.from, 17.0), &self.title, 0.92 * (width - left), r#"font-weight="bold""#);
        svg.text(
            (x.from.midpoint(x.to), height - 7.0),
            &self.x_label,
            1.1 * (width - left),
            CENTRED,
        );
        let upright = r#"text-anchor="middle" transform="rotate(-90)""#;
        svg.text((-y.from.midpoint(y.to), 15.0), &self.y_label, height - 20.0, upright);
        svg
    }
}
