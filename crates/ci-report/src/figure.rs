//! Panels under one title and legend.

use crate::Panel;
use crate::svg::{Heading, Svg};

const WIDE: (f64, f64) = (860.0, 340.0);
const SMALL: (f64, f64) = (310.0, 210.0);

/// One wide panel, or a grid of small ones.
#[derive(Clone, Debug)]
pub struct Figure {
    title: String,
    caption: String,
    panels: Vec<Panel>,
    is_stacked: bool,
}

impl Figure {
    /// A figure of these panels.
    pub fn new(title: impl Into<String>, panels: Vec<Panel>) -> Self {
        Self { title: title.into(), caption: String::new(), is_stacked: panels.len() == 1, panels }
    }

    /// Adds a sentence under the title.
    pub fn caption(self, sentence: impl AsRef<str>) -> Self {
        Self { caption: format!("{} {}", self.caption, sentence.as_ref()).trim().into(), ..self }
    }

    /// Draws every panel wide, one under another.
    pub fn stacked(self) -> Self {
        Self { is_stacked: true, ..self }
    }

    fn heading(&self) -> Heading<'_> {
        let mut names = std::collections::HashSet::from([""]);
        let marks = self.panels.iter().flat_map(|panel| &panel.marks);
        Heading {
            title: &self.title,
            caption: &self.caption,
            legend: marks.filter(|m| names.insert(&m.name)).collect(),
        }
    }

    fn panel_size(&self) -> (f64, f64) {
        match (self.is_stacked, self.panels.len()) {
            (true, 1) => WIDE,
            (true, _) => (WIDE.0, 240.0),
            (false, _) => SMALL,
        }
    }

    /// The figure as one SVG file.
    pub fn svg(&self) -> String {
        let (mut body, size) = (Svg::default(), self.panel_size());
        let across = if self.is_stacked { 1 } else { self.panels.len().clamp(1, 3) };
        for (k, panel) in self.panels.iter().enumerate() {
            body.place(
                ((k % across) as f64 * size.0, (k / across) as f64 * size.1),
                &panel.draw(size),
            );
        }
        self.heading().svg(
            &body,
            (across as f64 * size.0, self.panels.len().div_ceil(across) as f64 * size.1),
        )
    }

    /// Each panel is its own drawing, so that a narrow screen can put them under each other.
    pub(crate) fn html(&self) -> String {
        let size = self.panel_size();
        let draw = |panel: &Panel| {
            panel
                .draw(size)
                .document(size, if panel.title.is_empty() { &self.title } else { &panel.title })
        };
        let drawings: String = self.panels.iter().map(draw).collect();
        self.heading().html(if self.is_stacked { "scroll" } else { "panels" }, &drawings)
    }
}
