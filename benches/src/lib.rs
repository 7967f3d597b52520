//! The workloads behind confint's speed targets, shared by criterion and `cargo xtask bench`.

mod data;
mod frames;

use ci_inference::band::{Conformal, Folds};
use ci_inference::models::{Multipliers, Solution};
use ci_inference::{
    Bootstrap, Estimator, Hessian, Level, Linear, Logistic, Model, Observations, Quantile,
    Sandwich, Units,
};
use ci_models::{Loss, Predict};
use rayon::prelude::*;

pub use crate::data::{Data, Response};
pub use crate::frames::{Shape, frame};

const REPLICATES: usize = 1000;
const FIVE: &[f64] = &[0.05, 0.15, 0.5, 0.85, 0.95];

/// What a workload does, from a matrix in memory to intervals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// A logistic fit with 1,000 replicates.
    LogisticBootstrap,
    /// A linear fit with 1,000 replicates.
    LinearBootstrap,
    /// A logistic fit with Hessian intervals.
    LogisticFit,
    /// A linear fit with HC3 intervals.
    LinearHc3,
    /// Exact fits at these quantiles.
    QuantileFit(&'static [f64]),
    /// Those, with 1,000 replicates each.
    QuantileBootstrap(&'static [f64]),
    /// CV+ bands, trained on half the rows, for the other half.
    CvPlus,
}

/// One speed target.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// A short name.
    pub name: &'static str,
    /// The work.
    pub task: Task,
    /// Makes its data.
    pub data: fn() -> Data,
    /// The fastest peer's time over ours that we aim for.
    pub target: f64,
}

/// The targets that are met through the library.
pub const WORKLOADS: [Workload; 10] = {
    use Response::*;
    use Task::*;
    const fn of(name: &'static str, task: Task, data: fn() -> Data, target: f64) -> Workload {
        Workload { name, task, data, target }
    }
    [
        of(
            "logistic bootstrap, affairs",
            LogisticBootstrap,
            || Data::file("fair.csv", "affairs > 0 ~ ."),
            50.0,
        ),
        of(
            "logistic bootstrap, 100,000 x 20",
            LogisticBootstrap,
            || Data::simulated(100_000, 20, Binary),
            30.0,
        ),
        of(
            "logistic bootstrap, 20,000 x 200",
            LogisticBootstrap,
            || Data::simulated(20_000, 200, Binary),
            40.0,
        ),
        of(
            "logistic with Hessian, 1,000,000 x 20",
            LogisticFit,
            || Data::simulated(1_000_000, 20, Binary),
            4.0,
        ),
        of(
            "linear with HC3, 1,000,000 x 20",
            LinearHc3,
            || Data::simulated(1_000_000, 20, Continuous),
            3.0,
        ),
        of(
            "five quantiles, 1,000,000 x 20",
            QuantileFit(FIVE),
            || Data::simulated(1_000_000, 20, Continuous),
            8.0,
        ),
        of(
            "median bootstrap, 100,000 x 20",
            QuantileBootstrap(&[0.5]),
            || Data::simulated(100_000, 20, Continuous),
            10.0,
        ),
        of("five-quantile bootstrap, marketing", QuantileBootstrap(FIVE), Data::marketing, 3.0),
        of(
            "CV+ bands, 10,000 + 10,000 x 20",
            CvPlus,
            || Data::simulated(20_000, 20, Continuous),
            100.0,
        ),
        of(
            "linear bootstrap, 100,000 x 20",
            LinearBootstrap,
            || Data::simulated(100_000, 20, Continuous),
            20.0,
        ),
    ]
};

type Result<T> = ci_inference::Result<T>;

fn bootstrap(fit: &impl Estimator<Fitted = Solution>) -> Result<(Multipliers, Solution)> {
    let replicates = Bootstrap::poisson(REPLICATES).run(fit)?;
    std::hint::black_box(replicates.intervals(Level::default())?);
    Ok((replicates.weights(0), replicates.solutions()[0].clone()))
}

/// What a peer must agree with.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// For a bootstrap, the first replicate's weights; for CV+, each row's fold.
    pub given: Vec<f64>,
    /// Coefficients, standard errors or bounds; or one fit for each quantile.
    values: Vec<Vec<f64>>,
}

impl Task {
    /// The quantiles, for a quantile task.
    pub fn quantiles(self) -> &'static [f64] {
        if let Self::QuantileFit(taus) | Self::QuantileBootstrap(taus) = self { taus } else { &[] }
    }

    /// Does the work that is timed.
    pub fn run(self, data: &Data) -> Result<Answer> {
        let (x, y, level) = (data.x.as_ref(), &data.y[..], Level::default());
        let plain = |values: Vec<f64>| Answer { given: Vec::new(), values: vec![values] };
        let first = |(weights, solution): (Multipliers, Solution)| Answer {
            given: weights.to_vec(),
            ..plain(solution.values().into())
        };
        Ok(match self {
            Self::LogisticBootstrap => first(bootstrap(&Logistic.fit(x, y)?)?),
            Self::LinearBootstrap => first(bootstrap(&Linear.fit(x, y)?)?),
            Self::LogisticFit => plain(
                Hessian::of(&Logistic.fit(x, y)?)
                    .intervals(level)
                    .iter()
                    .filter_map(|i| i.estimate)
                    .collect(),
            ),
            Self::LinearHc3 => {
                let intervals = Sandwich::default().of(&Linear.fit(x, y)?)?.intervals(level);
                plain(intervals.iter().filter_map(|interval| interval.std_error).collect())
            }
            Self::QuantileFit(taus) | Self::QuantileBootstrap(taus) => {
                let data = Observations::new(x, y).prepare()?;
                let at = |&tau: &f64| {
                    let fit = Quantile::new(tau)?.fit_to(&data)?;
                    Ok(if self == Self::QuantileFit(taus) {
                        plain(fit.solution().values().into())
                    } else {
                        first(bootstrap(&fit)?)
                    })
                };
                let answers = taus.par_iter().map(at).collect::<Result<Vec<Answer>>>()?;
                Answer {
                    given: answers[0].given.clone(),
                    values: answers.into_iter().flat_map(|answer| answer.values).collect(),
                }
            }
            Self::CvPlus => {
                let half = y.len() / 2;
                let (known, new) = x.split_at_row(half);
                let band = Conformal::cv_plus(10).around(
                    &Linear.fit(known, &y[..half])?,
                    known,
                    &y[..half],
                )?;
                let bounds = band.bounds(new, Level::new(0.9)?);
                let (folds, mut given) =
                    (Folds::new(10, half, &Units::Rows, None, 0)?, vec![0.0; half]);
                (0..10).for_each(|k| {
                    folds.get(k).held_out.iter().for_each(|&(row, _)| given[row] = k as f64)
                });
                Answer {
                    given,
                    ..plain(
                        bounds[..10].iter().flat_map(|&(lower, upper)| [lower, upper]).collect(),
                    )
                }
            }
        })
    }

    /// The numbers to compare with a peer's. Quantile fits give objectives, as optima may be many.
    pub fn comparable(self, data: &Data, answer: &Answer) -> Result<Vec<f64>> {
        let objective = |(&tau, values): (&f64, &Vec<f64>)| {
            let mut losses = Solution::from(values.clone()).predict(data.x.as_ref());
            Quantile::new(tau)?.value(&data.y, &mut losses);
            Ok(losses
                .iter()
                .enumerate()
                .map(|(i, loss)| loss * answer.given.get(i).unwrap_or(&1.0))
                .sum())
        };
        match self.quantiles() {
            [] => Ok(answer.values.concat()),
            taus => taus.iter().zip(&answer.values).map(objective).collect(),
        }
    }
}
