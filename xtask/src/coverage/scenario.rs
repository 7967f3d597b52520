//! Simulated data whose truth is known.

use ci_inference::distribution::normal_quantile;
use ci_inference::faer::Mat;
use ci_inference::{Clusters, Units};
use confint::polars::prelude::{Column, DataFrame};
use rand::{RngExt, SeedableRng};
use rand_distr::{Gamma, Poisson, StandardNormal, StudentT};
use rand_pcg::Pcg64;

const SLOPE: f64 = 0.5;
const AUTOCORRELATION: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Even,
    Uneven,
    Skewed,
    HeavyTailed,
    SkewedMean,
    RareLevel,
    Clusters,
    Autocorrelated,
    Logistic,
    RareEvents,
    Overdispersed,
    Median,
    Tail,
    TailIntercept,
    TailLevel,
}

use Kind::*;

impl Kind {
    pub const ALL: [Self; 15] = [
        Even,
        Uneven,
        Skewed,
        HeavyTailed,
        SkewedMean,
        RareLevel,
        Clusters,
        Autocorrelated,
        Logistic,
        RareEvents,
        Overdispersed,
        Median,
        Tail,
        TailIntercept,
        TailLevel,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Even => "even noise",
            Uneven => "uneven noise",
            Skewed => "skewed noise",
            HeavyTailed => "heavy tails",
            SkewedMean => "skewed mean",
            RareLevel => "rare level",
            Clusters => "clusters",
            Autocorrelated => "autocorrelated",
            Logistic => "logistic",
            RareEvents => "rare events",
            Overdispersed => "overdispersed counts",
            Median => "median",
            Tail => "quantile 0.95",
            TailIntercept => "intercept at 0.95",
            TailLevel => "rare level at 0.85",
        }
    }

    pub fn quantile(self) -> Option<f64> {
        match self {
            Median => Some(0.5),
            Tail | TailIntercept => Some(0.95),
            TailLevel => Some(0.85),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub kind: Kind,
    pub rows: usize,
    pub terms: usize,
}

pub struct Data {
    /// An intercept, the predictor that matters, and any others, which do not.
    pub x: Mat<f64>,
    pub y: Vec<f64>,
    pub units: Units,
}

impl Scenario {
    /// The place and true value of the coefficient that is judged.
    pub fn truth(self) -> (usize, f64) {
        match self.kind {
            SkewedMean => (0, 0.5_f64.exp()),
            TailIntercept => (0, normal_quantile(self.kind.quantile().unwrap_or(0.5))),
            Median | Tail => {
                (1, SLOPE + 0.25 * normal_quantile(self.kind.quantile().unwrap_or(0.5)))
            }
            _ => (1, SLOPE),
        }
    }

    pub fn simulate(self, run: u64) -> Data {
        let Self { kind, rows, terms } = self;
        let rng = &mut Pcg64::seed_from_u64(
            run << 32 | (rows * 1000 + terms * 20 + kind as usize) as u64,
        );
        let cluster_size = (rows / 20).clamp(3, 20);
        // Standard normal, and alike within clusters or over time where the scenario says so.
        let mut series = || -> Vec<f64> {
            let mut normal = || rng.sample::<f64, _>(StandardNormal);
            let mut shared = normal();
            let next = |i: usize| match kind {
                Autocorrelated => {
                    shared = AUTOCORRELATION * shared
                        + (1.0 - AUTOCORRELATION.powi(2)).sqrt() * normal();
                    shared
                }
                Clusters => {
                    shared = if i.is_multiple_of(cluster_size) { normal() } else { shared };
                    (shared + normal()) * 0.5_f64.sqrt()
                }
                _ => normal(),
            };
            (0..rows).map(next).collect()
        };
        let (noise, columns): (_, Vec<Vec<f64>>) =
            (series(), (0..terms).map(|_| series()).collect());
        let x = Mat::from_fn(rows, terms, |i, j| match (j, kind) {
            (0, _) => 1.0,
            // Levels of 2 to 11 rows at the smaller sizes, so that runs fall on both sides of the limit.
            (1, RareLevel) => f64::from(i < (rows / 100).max(2 + run as usize % 10)),
            (1, TailLevel) => f64::from(i < (rows / 100).max(2 + run as usize % 20)),
            (1, Median | Tail) => columns[1][i].clamp(-3.0, 3.0),
            _ => columns[j][i],
        });
        let response = |i: usize| {
            let (first, noise) = (x[(i, 1.min(terms - 1))], noise[i]);
            let mut event = |odds: f64| f64::from(rng.random_bool(odds / (1.0 + odds)));
            match kind {
                Even | RareLevel | Clusters | Autocorrelated | TailIntercept | TailLevel => {
                    SLOPE * first + noise
                }
                Uneven => SLOPE * first + noise * (0.2 + first.abs()),
                Skewed => SLOPE * first + noise.exp(),
                HeavyTailed => {
                    SLOPE * first + rng.sample(StudentT::new(3.0).expect("3 is positive"))
                }
                SkewedMean => noise.exp(),
                Logistic => event((SLOPE * first).exp()),
                RareEvents => event(0.035 * (SLOPE * first).exp()),
                Overdispersed => {
                    let mean = 3.0
                        * (SLOPE * first).exp()
                        * rng.sample(Gamma::new(2.0, 0.5).expect("both are positive"));
                    rng.sample(Poisson::new(mean).expect("the mean is positive"))
                }
                Median | Tail => SLOPE * first + noise * (1.0 + 0.25 * first),
            }
        };
        let y = (0..rows).map(response).collect();
        let units = match kind {
            Clusters => Units::Clusters(Clusters::new((0..rows).map(|i| i / cluster_size))),
            Autocorrelated => Units::ordered(rows),
            _ => Units::Rows,
        };
        Data { x, y, units }
    }
}

impl Data {
    /// The columns `y`, `x1`, `x2` and so on.
    pub fn frame(&self) -> DataFrame {
        let predictor = |j| Column::new(format!("x{j}").into(), self.x.col_as_slice(j));
        let columns = (1..self.x.ncols()).map(predictor).chain([Column::new("y".into(), &self.y)]);
        DataFrame::new_infer_height(columns.collect()).expect("the columns are equally long")
    }
}
