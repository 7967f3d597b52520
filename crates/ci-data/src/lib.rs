//! From a file as people really save it, and a formula in R's notation, to a design matrix.
//!
//! | Stage | Type |
//! |---|---|
//! | Read a file, or take a polars `DataFrame` | [`Table`] |
//! | Parse the formula | [`Formula`] |
//! | Type the columns it uses, and drop incomplete rows | [`Sample`] |
//! | Learn levels, means and knots, to reuse on new rows | [`Blueprint`] |
//!
//! ```
//! use ci_data::{Blueprint, Formula, ReadOptions, Roles, Sample, Table};
//!
//! let text = "price;city;sales\n1,5;Bern;10\n2,5;Chur;8\nNA;Bern;9\n3;Chur;5\n";
//! let table = Table::from_bytes(text, &ReadOptions::default())?;
//! let sample = Sample::new(&table, &Formula::parse("sales ~ .")?, &Roles::default())?;
//! let blueprint = Blueprint::learn(&sample, false)?;
//!
//! assert_eq!(blueprint.names(), ["(Intercept)", "price", "city[Chur]"]);
//! assert_eq!(blueprint.matrix(&sample.rows)?.column(1), [1.5, 2.5, 3.0]);
//! assert_eq!(sample.missing, [("price".to_string(), 1)]);
//! # Ok::<(), ci_data::Error>(())
//! ```

mod column;
mod design;
mod error;
mod formula;
mod number;
mod read;
mod rows;
mod sample;
mod table;

pub use column::{BLANK, Column, Kind};
pub use design::{Blueprint, Change, Response, Scaling};
pub use error::{Error, Result};
pub use formula::{Expr, Formula};
pub use number::Decimal;
pub use polars;
pub use read::ReadOptions;
pub use rows::Rows;
pub use sample::{Roles, Sample};
pub use table::{Table, series_of};

/// The most levels of one factor.
pub const MOST_LEVELS: usize = 1000;
/// The most columns of a design matrix.
pub const MOST_TERMS: usize = 2000;
