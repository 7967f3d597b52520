//! How often each method's interval holds the true coefficient.

use std::time::Instant;

use anyhow::Result;
use ci_inference::models::{Error, Solution};
use ci_inference::{
    Bootstrap, Coefficient, Estimator, Hessian, Interval, IntervalKind, Level, Linear, Logistic,
    Model, Poisson, Profile, Quantile, Sandwich, Status, Target,
};
use rayon::prelude::*;

use super::scenario::{Data, Kind, Scenario};

pub const METHODS: [&str; 6] = ["default", "percentile", "bca", "hessian", "sandwich", "profile"];
pub const HESSIAN: usize = 3;

/// One method's interval in one run, and the seconds that it took.
type Outcome = Option<(Interval, f64)>;

/// One method in one scenario.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// The runs that gave an `ok` interval.
    pub given: usize,
    pub withheld: f64,
    pub coverage: f64,
    /// The median, since a bound may be infinite.
    pub width: f64,
    pub seconds: f64,
}

pub fn measure(scenario: Scenario, runs: u64) -> Result<[Option<Record>; 6]> {
    // A pool of one thread for each task, so that a run's time is its own.
    let alone =
        || rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can be started");
    let threads = rayon::current_num_threads() as u64;
    let outcomes = std::thread::scope(|scope| {
        let share = |k: u64| {
            move || {
                alone().install(|| {
                    (k..runs)
                        .step_by(threads as usize)
                        .map(|run| one_run(scenario, run))
                        .collect::<Result<Vec<_>>>()
                })
            }
        };
        let tasks: Vec<_> = (0..threads).map(|k| scope.spawn(share(k))).collect();
        tasks
            .into_iter()
            .map(|task| task.join().expect("a run does not panic"))
            .collect::<Result<Vec<_>>>()
    })?
    .concat();
    let truth = scenario.truth().1;
    Ok(std::array::from_fn(|method| {
        let tried: Vec<(Interval, f64)> = outcomes.iter().filter_map(|run| run[method]).collect();
        let given: Vec<(f64, f64)> = tried
            .iter()
            .filter(|(i, _)| i.status == Status::Ok)
            .filter_map(|(i, _)| i.bounds())
            .collect();
        let mut widths: Vec<f64> = given.iter().map(|(lower, upper)| upper - lower).collect();
        widths.par_sort_by(f64::total_cmp);
        (!tried.is_empty()).then(|| Record {
            given: given.len(),
            withheld: 1.0 - given.len() as f64 / runs as f64,
            coverage: given
                .iter()
                .filter(|&&(lower, upper)| lower <= truth && truth <= upper)
                .count() as f64
                / given.len() as f64,
            width: widths.get(widths.len() / 2).copied().unwrap_or(f64::NAN),
            seconds: tried.iter().map(|(_, seconds)| seconds).sum::<f64>() / tried.len() as f64,
        })
    }))
}

fn timed(
    work: impl FnOnce() -> ci_inference::Result<Vec<Interval>>,
    before: f64,
) -> Result<Outcome> {
    let start = Instant::now();
    Ok(Some((work()?[0], before + start.elapsed().as_secs_f64())))
}

fn one_run(scenario: Scenario, run: u64) -> Result<[Outcome; 6]> {
    let Data { x, y, units } = scenario.simulate(run);
    let (target, level): (&[&dyn Target], _) =
        (&[&Coefficient(scenario.truth().0)], Level::default());
    let (bootstrap, sandwich) =
        (Bootstrap::poisson(1000).seed(run).units(units.clone()), Sandwich::new(units));
    if let Some(tau) = scenario.kind.quantile() {
        let fit = Quantile::new(tau)?.fit(x.as_ref(), &y)?;
        let [default, percentile, bca] = resampled(&bootstrap, &fit, target)?;
        return Ok([
            default,
            percentile,
            bca,
            None,
            timed(|| Ok(sandwich.of_quantile(&fit)?.intervals_for(target, level)), 0.0)?,
            None,
        ]);
    }
    let fit = match scenario.kind {
        Kind::Logistic | Kind::RareEvents => Logistic.fit(x.as_ref(), &y),
        Kind::Overdispersed => Poisson.fit(x.as_ref(), &y),
        _ => Linear.fit(x.as_ref(), &y),
    };
    let fit = match fit {
        Err(Error::OneClass(_)) => return Ok([None; 6]),
        other => other?,
    };
    let [default, percentile, bca] = resampled(&bootstrap, &fit, target)?;
    Ok([
        default,
        percentile,
        bca,
        timed(|| Ok(Hessian::of(&fit).intervals_for(target, level)), 0.0)?,
        timed(|| Ok(sandwich.of(&fit)?.intervals_for(target, level)), 0.0)?,
        timed(|| Profile::of(&fit).intervals_for(target, level), 0.0)?,
    ])
}

/// The default, percentile and BCa intervals, from one set of replicates.
fn resampled(
    bootstrap: &Bootstrap,
    fit: &impl Estimator<Fitted = Solution>,
    target: &[&dyn Target],
) -> Result<[Outcome; 3]> {
    let start = Instant::now();
    let mut replicates = bootstrap.run(fit)?;
    let (seconds, mut outcomes) = (start.elapsed().as_secs_f64(), [None; 3]);
    for (outcome, kind) in
        outcomes.iter_mut().zip([replicates.kind(), IntervalKind::Percentile, IntervalKind::Bca])
    {
        replicates = replicates.with_kind(kind);
        *outcome = timed(|| replicates.intervals_for(target, Level::default()), seconds)?;
    }
    Ok(outcomes)
}
