//! Tables, SVG figures and self-contained HTML pages from plain numbers. It knows no model.
//!
//! Whatever text it is given stays text: names are escaped in HTML and SVG, and control characters
//! are replaced on a terminal.
//!
//! ```
//! use ci_report::{Figure, Mark, Page, Panel, Table, number};
//!
//! let table = Table::new("Slopes", &["term", "estimate"]).row(["<b>", &number(-0.71611)]);
//! let line = Mark::line(vec![(0.0, 1.0), (1.0, 3.0)]).named("fit");
//! let figure = Figure::new("A line", vec![Panel::new("", "x", "y").with(line)]);
//! let html = Page::new("Results").table(table).figure(figure).html();
//! assert!(html.contains("&lt;b&gt;") && html.contains("-0.7161") && html.contains("<svg"));
//! ```

mod axis;
mod figure;
mod forest;
mod mark;
mod page;
mod panel;
mod svg;
mod table;
mod text;

pub use figure::Figure;
pub use forest::{Forest, ForestRow, Whisker};
pub use mark::{Colour, Mark};
pub use page::Page;
pub use panel::Panel;
pub use table::Table;
pub use text::{count, list, number, percent, spreadsheet_text};
