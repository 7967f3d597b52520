//! The things that a panel draws.

use crate::axis::Axis;
use crate::svg::Svg;

const BINS: usize = 32;

/// Colours that stay apart for colour-blind readers (Okabe and Ito), and two neutral ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour(pub(crate) &'static str);

impl Colour {
    /// For data.
    pub const BLACK: Self = Self("#222222");
    /// For references and backgrounds.
    pub const GREY: Self = Self("#8a8a8a");

    /// The colour of the series at `index`.
    pub fn series(index: usize) -> Self {
        Self(["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"][index % 6])
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Line,
    Points,
    Band,
    Whiskers,
    Bars,
    Vertical,
    Horizontal,
}

/// One series. Marks with a name appear in the legend. Infinite values run to the panel's edge.
#[derive(Clone, Debug)]
pub struct Mark {
    shape: Shape,
    /// An x, and the lower and upper y there.
    spans: Vec<(f64, f64, f64)>,
    pub(crate) name: String,
    colour: Colour,
    is_dotted: bool,
}

impl Mark {
    fn new(shape: Shape, spans: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        let spans = spans
            .into_iter()
            .filter(|(x, low, high)| !(x.is_nan() || low.is_nan() || high.is_nan()));
        Self {
            shape,
            spans: spans.collect(),
            name: String::new(),
            colour: Colour::series(0),
            is_dotted: false,
        }
    }

    /// A line through points.
    pub fn line(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(Shape::Line, points.into_iter().map(|(x, y)| (x, y, y)))
    }

    /// Dots.
    pub fn points(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { shape: Shape::Points, ..Self::line(points) }
    }

    /// A shaded band through each `(x, lower, upper)`.
    pub fn band(spans: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        Self::new(Shape::Band, spans)
    }

    /// A vertical interval at each `(x, lower, upper)`.
    pub fn whiskers(spans: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        Self::new(Shape::Whiskers, spans)
    }

    /// The counts of the finite `values` in equal bins.
    pub fn histogram(values: &[f64]) -> Self {
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let (low, high) =
            (finite().fold(f64::INFINITY, f64::min), finite().fold(f64::NEG_INFINITY, f64::max));
        let (width, mut counts) = ((high - low) / BINS as f64, [0.0; BINS]);
        finite().for_each(|value| counts[(((value - low) / width) as usize).min(BINS - 1)] += 1.0);
        let corners = (0..BINS)
            .flat_map(|k| [k, k + 1].map(|edge| (low + edge as f64 * width, 0.0, counts[k])));
        Self::new(Shape::Bars, corners).colour(Colour::GREY)
    }

    /// Upright lines at these places.
    pub fn vertical(places: impl IntoIterator<Item = f64>) -> Self {
        Self::new(
            Shape::Vertical,
            places.into_iter().map(|x| (x, f64::NEG_INFINITY, f64::INFINITY)),
        )
    }

    /// A level line for reference.
    pub fn horizontal(y: f64) -> Self {
        Self::new(Shape::Horizontal, [(f64::NEG_INFINITY, y, y), (f64::INFINITY, y, y)])
            .colour(Colour::GREY)
    }

    /// Its name in the legend.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Another colour.
    pub fn colour(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    /// Dotted in place of solid.
    pub fn dotted(self) -> Self {
        Self { is_dotted: true, ..self }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub(crate) fn xs(&self) -> impl Iterator<Item = f64> {
        self.spans.iter().map(|span| span.0)
    }

    pub(crate) fn ys(&self) -> impl Iterator<Item = f64> {
        self.spans.iter().flat_map(|span| [span.1, span.2])
    }

    pub(crate) fn draw(&self, svg: &mut Svg, x: &Axis, y: &Axis) {
        self.draw_pixels(
            svg,
            &self.spans.iter().map(|s| (x.at(s.0), y.at(s.1), y.at(s.2))).collect::<Vec<_>>(),
        );
    }

    pub(crate) fn swatch(&self) -> Svg {
        let mut svg = Svg::default();
        self.draw_pixels(
            &mut svg,
            match self.shape {
                Shape::Band | Shape::Bars => &[(0.0, 12.0, 0.0), (22.0, 12.0, 0.0)],
                Shape::Line | Shape::Horizontal => &[(0.0, 6.0, 6.0), (22.0, 6.0, 6.0)],
                Shape::Points => &[(11.0, 6.0, 6.0)],
                Shape::Whiskers | Shape::Vertical => &[(11.0, 12.0, 0.0)],
            },
        );
        svg
    }

    fn draw_pixels(&self, svg: &mut Svg, spans: &[(f64, f64, f64)]) {
        let (colour, is_crowded) = (self.colour.0, spans.len() > 300);
        let dots = if self.is_dotted { r#" stroke-dasharray="2 3""# } else { "" };
        let width = if self.shape == Shape::Horizontal || is_crowded { 1.0 } else { 1.8 };
        let stroke = format!(r#"fill="none" stroke="{colour}" stroke-width="{width}"{dots}"#);
        let lows = spans.iter().map(|span| (span.0, span.1));
        match self.shape {
            Shape::Line | Shape::Horizontal => svg.path(lows, &stroke),
            Shape::Points => {
                lows.for_each(|at| svg.circle(at, if is_crowded { 1.5 } else { 2.8 }, colour))
            }
            Shape::Whiskers | Shape::Vertical => {
                spans.iter().for_each(|&(x, low, high)| svg.path([(x, low), (x, high)], &stroke));
            }
            Shape::Band | Shape::Bars => {
                let opacity = if self.shape == Shape::Band { 0.22 } else { 0.5 };
                let outline = lows.chain(spans.iter().rev().map(|span| (span.0, span.2)));
                svg.path(outline, &format!(r#"fill="{colour}" fill-opacity="{opacity}""#));
            }
        }
    }
}
