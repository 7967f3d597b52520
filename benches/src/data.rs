//! Data for the workloads.

use std::path::Path;

use ci_inference::faer::Mat;
use confint::data::{Blueprint, Formula, Sample};
use confint::{ReadOptions, Roles, Table};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

/// Every pair of simulated predictors has this correlation, as real ones are seldom independent.
const CORRELATION: f64 = 0.3;

/// The kind of a simulated response.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Response {
    /// From a logistic model.
    Binary,
    /// With normal noise.
    Continuous,
}

/// A design with its intercept first, and a response.
#[derive(Clone, Debug)]
pub struct Data {
    /// The design.
    pub x: Mat<f64>,
    /// The response.
    pub y: Vec<f64>,
}

impl Data {
    /// Correlated normal predictors, whose effects add up to a standard deviation of about 1.
    pub fn simulated(rows: usize, columns: usize, response: Response) -> Self {
        let mut rng = Pcg64::seed_from_u64((rows + columns) as u64);
        let mut normals =
            || -> Vec<f64> { (0..rows).map(|_| rng.sample(StandardNormal)).collect() };
        let (common, mut y, mut x) = (normals(), vec![0.0; rows], Mat::full(rows, columns, 1.0));
        for j in 1..columns {
            let slope = if j % 2 == 0 { 1.0 } else { -1.0 } / (columns as f64).sqrt();
            for (i, own) in normals().into_iter().enumerate() {
                x[(i, j)] = CORRELATION.sqrt() * common[i] + (1.0 - CORRELATION).sqrt() * own;
                y[i] += slope * x[(i, j)];
            }
        }
        for y in &mut y {
            *y = match response {
                Response::Binary => f64::from(rng.random_bool(1.0 / (1.0 + (-*y).exp()))),
                Response::Continuous => *y + rng.sample::<f64, _>(StandardNormal),
            };
        }
        Self { x, y }
    }

    /// A file under `datasets`, with its predictors standardised, which helps the peers' solvers.
    pub fn file(name: &str, formula: &str) -> Self {
        let read = || {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("datasets").join(name);
            let table = Table::read(path, &ReadOptions::default())?;
            let sample = Sample::new(&table, &Formula::parse(formula)?, &Roles::default())?;
            let x = Blueprint::learn(&sample, true)?.matrix(&sample.rows)?.view().to_owned();
            confint::data::Result::Ok(Self { x, y: sample.response()?.values })
        };
        read().expect("the datasets can be read")
    }

    /// The real marketing file if it has been fetched, and the simulated one otherwise.
    pub fn marketing() -> Self {
        let is_fetched =
            Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("datasets/mktmix.csv").exists();
        Self::file(
            if is_fetched { "mktmix.csv" } else { "mktmix-simulated.csv" },
            "NewVolSales ~ .",
        )
    }
}
