//! Times confint beside its peers.

mod peers;

use std::time::Instant;

use anyhow::Result;
use ci_report::Table;
use confint_benches::{Task, WORKLOADS, Workload};

use crate::exhibit::print;

#[derive(clap::Args)]
pub struct Settings {
    /// Only the work whose name has this text
    #[arg(default_value = "", hide_default_value = true)]
    only: String,
    /// Time confint alone, which needs neither Python nor R
    #[arg(long)]
    no_peers: bool,
}

/// The least time of at least three runs, and the last result.
fn best_of<T>(mut work: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let (start, mut best) = (Instant::now(), f64::INFINITY);
    for run in 1.. {
        let this = Instant::now();
        let result = work()?;
        best = best.min(this.elapsed().as_secs_f64());
        if run >= 3 && start.elapsed().as_secs_f64() > 1.0 {
            return Ok((best, result));
        }
    }
    unreachable!("time passes")
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.*}", usize::from(seconds < 0.1), 1e3 * seconds)
}

pub fn run(settings: &Settings) -> Result<()> {
    let mut table = Table::new(
        "Speed targets",
        &["work", "confint, ms", "fastest peer", "its ms", "ratio", "target"],
    );
    for workload in WORKLOADS.iter().filter(|workload| workload.name.contains(&settings.only)) {
        eprintln!("{}", workload.name);
        table = table.row(compare(workload, settings)?);
    }
    print(&table.to_string())
}

fn compare(
    &Workload { name, task, data, target }: &Workload,
    settings: &Settings,
) -> Result<Vec<String>> {
    let data = data();
    let (seconds, answer) = best_of(|| Ok(task.run(&data)?))?;
    if settings.no_peers {
        return Ok(vec![name.into(), milliseconds(seconds)]);
    }
    let folder = tempfile::tempdir()?;
    let x: Vec<f64> = (0..data.x.ncols()).flat_map(|j| data.x.col_as_slice(j)).copied().collect();
    for (name, values) in [("x", &x), ("y", &data.y), ("w", &answer.given)] {
        std::fs::write(
            folder.path().join(name),
            values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>(),
        )?;
    }
    // The tolerances are those to which the peers' own solvers are run.
    let (mut command, job, tolerance) = match task {
        Task::LogisticBootstrap => (peers::python("peers.py")?, "logistic_bootstrap", 1e-3),
        Task::LogisticFit => (peers::python("peers.py")?, "logistic_fit", 1e-3),
        Task::LinearBootstrap => (peers::python("peers.py")?, "linear_bootstrap", 1e-6),
        Task::LinearHc3 => (peers::python("peers.py")?, "linear_hc3", 1e-6),
        Task::CvPlus => (peers::python("peers.py")?, "cv_plus", 1e-6),
        Task::QuantileFit(_) => (peers::r("peers.R")?, "quantile_fit", 1e-6),
        Task::QuantileBootstrap(_) => (peers::r("peers.R")?, "quantile_bootstrap", 1e-6),
    };
    command.arg(job).arg(folder.path()).args(task.quantiles().iter().map(f64::to_string));
    let peer = peers::fastest(
        peers::timings(&mut command)?,
        &task.comparable(&data, &answer)?,
        tolerance,
    )?;
    let scaled = peer
        .timed
        .filter(|&timed| timed < 1000)
        .map_or(String::new(), |timed| format!(" (scaled from {timed})"));
    let ratio = format!("{:.1}", peer.seconds / seconds);
    Ok(vec![
        name.into(),
        milliseconds(seconds),
        peer.peer + &scaled,
        milliseconds(peer.seconds),
        ratio,
        target.to_string(),
    ])
}
