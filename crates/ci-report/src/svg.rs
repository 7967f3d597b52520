//! The few SVG elements that figures are made of.

use crate::Mark;
use crate::text::{escaped, fitted, wrapped};

/// About the width of a character of ordinary text, in pixels.
pub(crate) const CHARACTER: f64 = 6.8;
pub(crate) const GRID: &str = "#e8e8e8";

#[derive(Default)]
pub(crate) struct Svg(pub String);

impl Svg {
    pub fn line(&mut self, (x1, y1): (f64, f64), (x2, y2): (f64, f64), colour: &str, width: f64) {
        self.0 += &format!(
            r#"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="{colour}" stroke-width="{width}"/>"#
        );
    }

    pub fn circle(&mut self, (x, y): (f64, f64), radius: f64, colour: &str) {
        self.0 += &format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{colour}"/>"#);
    }

    pub fn path(&mut self, points: impl IntoIterator<Item = (f64, f64)>, style: &str) {
        let points: Vec<String> =
            points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        self.0 += &format!(r#"<polyline points="{}" {style}/>"#, points.join(" "));
    }

    /// Text cut to `room` pixels, with the whole of it as a tooltip.
    pub fn text(&mut self, (x, y): (f64, f64), text: &str, room: f64, style: &str) {
        let shown = fitted(text, (room / CHARACTER).max(3.0) as usize);
        let tip =
            if shown == text { String::new() } else { format!("<title>{}</title>", escaped(text)) };
        self.0 +=
            &format!(r#"<text x="{x:.1}" y="{y:.1}" {style}>{}{tip}</text>"#, escaped(&shown));
    }

    pub fn place(&mut self, (x, y): (f64, f64), inner: &Self) {
        self.0 += &format!("<g transform=\"translate({x:.1} {y:.1})\">{}</g>\n", inner.0);
    }

    pub fn document(&self, (width, height): (f64, f64), label: &str) -> String {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
             role=\"img\" aria-label=\"{}\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" fill=\"#222\">\
             <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>{}</svg>\n",
            escaped(label),
            self.0
        )
    }
}

/// The title, caption and legend over a drawing.
pub(crate) struct Heading<'a> {
    pub title: &'a str,
    pub caption: &'a str,
    pub legend: Vec<&'a Mark>,
}

impl Heading<'_> {
    /// One file, with the heading over `body`.
    pub fn svg(&self, body: &Svg, (width, height): (f64, f64)) -> String {
        let (mut svg, mut y) = (Svg::default(), 4.0);
        for (text, size, style) in [
            (self.title, 15.0, r#"font-size="15" font-weight="bold""#),
            (self.caption, 12.0, r##"fill="#555""##),
        ] {
            for line in wrapped(text, ((width - 24.0) / (0.53 * size)) as usize) {
                y += size + 5.0;
                svg.text((12.0, y), &line, 2.0 * width, style);
            }
        }
        let mut x = f64::INFINITY;
        for mark in &self.legend {
            let room = 44.0 + CHARACTER * unicode_width::UnicodeWidthStr::width(&*mark.name) as f64;
            if x + room > width {
                (x, y) = (12.0, y + 20.0);
            }
            svg.place((x, y - 10.0), &mark.swatch());
            svg.text((x + 28.0, y), &mark.name, width - 40.0, "");
            x += room;
        }
        svg.place((0.0, y + 8.0), body);
        svg.document((width, y + 12.0 + height), self.title)
    }

    /// A part of a page, with the heading as text over `drawings` in a box of this `class`.
    pub fn html(&self, class: &str, drawings: &str) -> String {
        let entry = |mark: &&Mark| {
            format!(
                "<span>{} {}</span>",
                mark.swatch().document((22.0, 12.0), ""),
                escaped(&mark.name)
            )
        };
        let legend: String = self.legend.iter().map(entry).collect();
        let (title, caption) = (escaped(self.title), escaped(self.caption));
        format!(
            "<figure><h3>{title}</h3><p>{caption}</p><div class=legend>{legend}</div><div class={class}>{drawings}</div></figure>\n"
        )
    }
}
