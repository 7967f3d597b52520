//! `cargo xtask`: the experiments, their data, and the benchmarks.

mod affairs;
mod bench;
mod coverage;
mod exhibit;
mod fetch;
mod marketing;

use std::path::{Path, PathBuf};

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, ValueEnum};

/// Reproduces confint's experiments and benchmarks
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run experiments, print their tables, and write a page under target/reproduce
    Reproduce {
        #[arg(default_value = "experiments")]
        which: Experiment,
        /// The real marketing file [default: datasets/mktmix.csv, or else simulated data]
        #[arg(long, value_name = "PATH")]
        marketing_data: Option<PathBuf>,
        #[command(flatten)]
        study: coverage::Settings,
    },
    /// Download the real marketing file to datasets/mktmix.csv
    FetchData,
    /// Print the simulated marketing file
    SimulateMarketing,
    /// Time confint beside its peers, after checking that their answers agree
    Bench(bench::Settings),
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Experiment {
    /// Affairs and marketing
    Experiments,
    /// Hessian and bootstrap intervals for a logistic model
    Affairs,
    /// Quantile regression and prediction bands for weekly sales
    Marketing,
    /// The simulation study of every method's coverage; it takes about half an hour on two cores
    Coverage,
}

/// A path from the top of the workspace.
fn workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// A path in the build folder.
fn target(path: &str) -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or(workspace("target"), PathBuf::from).join(path)
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    match Task::parse() {
        Task::Reproduce { which: Experiment::Coverage, study, .. } => coverage::run(&study),
        Task::Reproduce { which, marketing_data, .. } => {
            let mut exhibits = Vec::new();
            if which != Experiment::Marketing {
                exhibits.push(affairs::run()?);
            }
            if which != Experiment::Affairs {
                exhibits.push(marketing::run(marketing_data)?);
            }
            let name = which.to_possible_value().expect("every experiment has a name");
            exhibit::publish(name.get_name(), exhibits)
        }
        Task::FetchData => fetch::marketing(),
        Task::SimulateMarketing => exhibit::print(&marketing::simulated()),
        Task::Bench(settings) => bench::run(&settings),
    }
}
