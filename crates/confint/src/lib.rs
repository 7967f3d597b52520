//! How far to trust a fitted model: a data frame and a formula in, intervals out.
//!
//! | Question | Function | Result |
//! |---|---|---|
//! | Where do the coefficients lie? | [`fit`] | [`Analysis`] |
//! | Where will new rows fall? | [`fit_and_save`], [`SavedModel::predict`] | [`Predictions`] |
//! | Do the bands hold on held-out rows? | [`check`] | [`Check`] |
//! | How far off is an outside model? | [`calibrate`] | [`Calibrated`] |
//! | Do a few rows decide a finding? | [`influence`] | [`Fragility`] |
//!
//! Data is a polars `DataFrame`, or a [`Table`] read from a file. Every result is typed, serialises
//! with serde, and is a [`Report`], which gives it as a `DataFrame`, CSV, text or HTML.
//!
//! ```
//! use confint::{Method, Options, Report, polars::df};
//!
//! let dose: Vec<f64> = (0..200).map(|i| f64::from(i % 10)).collect();
//! let cured: Vec<bool> = (0..200).map(|i| i * 7 % 13 <= i % 10).collect();
//! let data = df!("dose" => dose, "cured" => cured)?;
//!
//! let analysis = confint::fit(data, "cured ~ dose", &Options { exp: true, ..Options::default() })?;
//! let odds_ratio = analysis.coefficient("dose", Method::Bootstrap).unwrap();
//! assert!(odds_ratio.lower > Some(1.0));
//! assert_eq!(analysis.frame().height(), 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bands;
mod calibrate;
mod check;
mod error;
mod files;
mod fit;
mod influence;
mod options;
mod output;
mod predict;
mod problem;
mod records;
mod saved;
mod suitability;

pub use calibrate::{CalibrateOptions, Calibrated, CalibratedRow, Predicted, calibrate};
pub use check::{BandRecord, Bin, Check, HoldOut, check};
pub use ci_data::{self as data, Decimal, ReadOptions, Roles, Table, polars};
pub use ci_inference::{self as inference, Correction, IntervalKind, Level, Scheme, Status};
pub use ci_report as report;
pub use error::{Error, Result};
pub use files::{check_outputs, write_files};
pub use fit::{
    Analysis, Draws, Entry, Objective, QuantileTest, ReplicateCounts, fit, fit_and_save,
};
pub use influence::{Fragility, InfluentialRow, Step, TermFragility, influence};
pub use options::{Band, Method, ModelKind, Options, Progress};
pub use output::Report;
pub use predict::{PredictOptions, Prediction, Predictions};
pub use problem::Summary;
pub use records::{Kept, Records};
pub use saved::SavedModel;
